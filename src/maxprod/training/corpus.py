"""Reads a folder of structure files for training."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

from tqdm import tqdm

from maxprod.protein.sites import Flags, Floats, Indices
from maxprod.protein.structure import read_protein


@dataclass(frozen=True)
class Entry:
    """A structure of the corpus. The fields are those of `read_protein`."""

    kinds: Indices
    backbone: Floats
    previous: Indices
    following: Indices
    obstacles: Floats
    obstacle_elements: Indices
    side_chains: Floats
    standard: Flags
    linked: Flags


def read_corpus(paths: Sequence[Path]) -> list[Entry]:
    proteins = map(read_protein, tqdm(paths, "reading", unit="file", disable=None))
    return [Entry(*(getattr(protein, field.name) for field in fields(Entry))) for protein in proteins]
