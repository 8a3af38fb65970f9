"""The reference models: a folder with `reference.tsv`, by default $MAXPROD_SHARED/data/models."""

import argparse
import csv
import lzma
import os
import re
from dataclasses import dataclass
from pathlib import Path

from maxprod.inference import read_evidence, read_model


@dataclass(frozen=True)
class Model:
    path: Path
    reference: dict

    @property
    def family(self):
        return self.path.parent.name

    @property
    def name(self):
        return self.path.name.removesuffix(".xz")

    def beside(self, suffix):
        """The model's evidence or answer file, if it has one."""
        path = self.path.with_name(self.name + suffix)
        return path if path.exists() else None

    def graph(self, path=None):
        graph, evidence = read_model(path or self.path), self.beside(".evid")
        return graph.observe(read_evidence(evidence, graph)) if evidence else graph

    def unpack(self, folder):
        """Write the model as plain text, with its evidence beside it, so that no timing includes xz."""
        path = Path(folder, self.name)
        path.write_bytes(lzma.decompress(self.path.read_bytes()))
        if evidence := self.beside(".evid"):
            Path(folder, evidence.name).write_bytes(evidence.read_bytes())
        return path


def arguments(description, select=""):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--models", type=Path, default=Path(os.environ.get("MAXPROD_SHARED", ""), "data/models")
    )
    parser.add_argument("--select", default=select, help="a regular expression for FAMILY/NAME")
    return parser


def selected(options):
    with (options.models / "reference.tsv").open() as stream:
        rows = list(csv.DictReader(stream, delimiter="\t"))
    return [
        Model(options.models / row["model"], row) for row in rows if re.search(options.select, row["model"])
    ]


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*titles):
    print_row(*titles)
    print_row(*["---"] * len(titles))
