"""Sequence files: plain letters as SCWRL4 and FASPR read them, or FASTA with one design in each record."""

import re
from pathlib import Path
from typing import NamedTuple

from maxprod.errors import InputError


class Design(NamedTuple):
    """A sequence, and the text of its FASTA header."""

    name: str
    letters: str


def clean_letters(text: str) -> str:
    """The letters alone, without spacing, position numbers or the marks between chains. A gap becomes X."""
    letters = re.sub(r"[\s\d/:*,;|]", "", text).replace("-", "X")
    if stray := re.search(r"(?i)[^ACDEFGHIKLMNPQRSTVWYX]", letters, re.ASCII):
        raise InputError(f"position {stray.start() + 1} of the sequence is {stray[0]!r}, not an amino acid")
    if not letters:
        raise InputError("the sequence is empty")
    return letters


def read_sequences(path: str | Path) -> list[Design]:
    from maxprod.protein.structure.formats import naming, read_text

    with naming(path):
        text = re.sub(r"(?m)^[;#].*", "", read_text(Path(path)).decode(errors="replace"))
        plain, *records = re.split(r"(?m)^[ \t]*>", text)
        if not records:
            return [Design(Path(path).stem, clean_letters(plain))]
        if plain.strip():
            raise InputError("there is text before the first FASTA header (a line that starts with >)")
        designs = []
        for number, record in enumerate(records, 1):
            header, _, letters = record.partition("\n")
            with naming(f"record {number}"):
                designs.append(Design(header.strip(), clean_letters(letters)))
        return designs
