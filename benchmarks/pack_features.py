"""The CPU time of each feature of `pack` on one thread, as a whole process and as a Python call.

The inputs are one copy of examples/4zhl.cif.gz and ten touching copies.
Each figure is the least of a few runs.
"""

import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import click
import gemmi
import processes
from growth import RESIDUES_PER_COPY, write_crystal
from threadpoolctl import threadpool_limits

import maxprod
from maxprod.inference import write_model

COPIES = (1, 10)
MODELS = 10
# What is read, what is written, and the keywords, which the command takes as options of the same names.
FEATURES = {
    "mmCIF in and out": ("in.cif", "out.cif", {}),
    "PDB in and out": ("in.pdb", "out.pdb", {}),
    "gzipped PDB to gzipped mmCIF": ("in.pdb.gz", "out.cif.gz", {}),
    f"an ensemble of {MODELS} models": ("ensemble.pdb", "out.pdb", {}),
    **{
        label: ("in.pdb", "out.pdb", keywords)
        for label, keywords in {
            "`--energy scwrl`": {"energy": "scwrl"},
            "`--effort high`": {"effort": "high"},
            "`--mutate`, `--within 8`": {"mutate": "A:W215F", "within": 8},
            "`--trust-input`": {"trust_input": True},
            "`--solver exact`": {"solver": "exact"},
            "`--best 10`": {"best": 10},
            "`--samples 10`": {"samples": 10},
            "`--report`": {"report": "out.json"},
            "`--html`": {"html": "out.html"},
            "`--graph`": {"graph": "out.uai"},
        }.items()
    },
}
WRITERS = {
    "report": lambda packed, path: packed.write_report(path),
    "html": lambda packed, path: maxprod.write_page(packed, path),
    "graph": lambda packed, path: write_model(packed.packing.graph, path),
}


def write_inputs(copies):
    write_crystal("unit.cif", copies)
    structure = gemmi.read_structure("unit.cif")
    structure.transform_to_assembly("1", gemmi.HowToNameCopiedChain.AddNumber)
    for chain, letter in zip([chain.name for chain in structure[0]], "ABCDEFGHIJKLMNOPQRST", strict=False):
        structure.rename_chain(chain, letter)
    structure.make_mmcif_document().write_file("in.cif")
    structure.write_pdb("in.pdb")
    maxprod.pack("in.pdb").write("in.pdb.gz")
    for _ in range(MODELS - 1):
        structure.add_model(structure[0].clone())
    structure.renumber_models()
    structure.write_pdb("ensemble.pdb")


def command_seconds(source, output, keywords):
    command = [sys.executable, "-m", "maxprod", "pack", source, "-o", output, "--threads", 1]
    for name, value in keywords.items():
        command += [f"--{name.replace('_', '-')}", *([] if value is True else [value])]
    return processes.run([command]).cpu_seconds


def call_seconds(source, output, keywords):
    start = time.process_time()
    packed = maxprod.pack(source, **{name: value for name, value in keywords.items() if name not in WRITERS})
    packed.write(output)
    for name in WRITERS.keys() & keywords.keys():
        WRITERS[name](packed, Path(keywords[name]))
    return time.process_time() - start


@click.command(help=__doc__)
@click.option("--repeats", default=3, show_default=True)
def main(repeats):
    columns = {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        for copies in COPIES:
            write_inputs(copies)
            for way, seconds in {"Command": command_seconds, "Python": call_seconds}.items():
                columns[f"{way}, {copies * RESIDUES_PER_COPY:,} residues"] = [
                    min(seconds(*feature) for _ in range(repeats)) for feature in FEATURES.values()
                ]
    print("| CPU ms |", " | ".join(columns), "|\n| --- |" + " ---: |" * len(columns))
    for label, *row in zip(FEATURES, *columns.values(), strict=True):
        print(f"| {label} |", " | ".join(f"{1000 * seconds:,.0f}" for seconds in row), "|")


if __name__ == "__main__":
    main()
