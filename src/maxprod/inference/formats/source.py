"""A file's bytes, and errors that say where in it they arose."""

from __future__ import annotations

import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from maxprod.errors import InputError, LimitError
from maxprod.inference.ragged import Floats, Ints, Mask
from maxprod.inference.tokens_kernel import read_numbers

MAX_BYTES = 2**31
MAX_SPARSE_CELLS = 2**27  # where a format has defaults, a few bytes can declare a huge table
COMPRESSORS: dict[str, ModuleType] = {".gz": gzip, ".xz": lzma}
_CHUNK = 2**26


def format_suffix(path: Path) -> str:
    return (path.with_suffix("") if path.suffix.lower() in COMPRESSORS else path).suffix.lower()


@dataclass(frozen=True)
class Source:
    path: Path
    content: bytes

    @classmethod
    def read(cls, path: Path) -> Source:
        compressor, chunks = COMPRESSORS.get(path.suffix.lower()), []
        with compressor.open(path) if compressor else path.open("rb") as stream:
            try:
                while chunk := stream.read(_CHUNK):
                    chunks.append(chunk)
                    if sum(map(len, chunks)) > MAX_BYTES:
                        raise LimitError(
                            f"{path}: holds more than the limit of {MAX_BYTES >> 30} GiB of text"
                        )
            except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
                raise InputError(f"{path}: cannot be decompressed: {error}") from error
        return cls(path, b"".join(chunks).removeprefix(codecs.BOM_UTF8))

    def line(self, offset: int) -> str:
        breaks = max(self.content.count(end, 0, offset) for end in (b"\n", b"\r"))
        return f"line {breaks + 1}"


@contextmanager
def prefixing_errors(place: str | Callable[[], str]) -> Iterator[None]:
    """Put `place` before the message of any `InputError`. A function is called only if there is one."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{place() if callable(place) else place}: {error}") from error


class Numbers:
    """The numbers of a file that holds nothing else from `start` on, and a position among them."""

    def __init__(self, source: Source, start: int = 0) -> None:
        self._source, self._start = source, start
        self.position = 0
        self.values: Floats
        self.values, self._extremes, end = read_numbers(source.content, start, len(source.content))
        if end < len(source.content):
            word = source.content[end : end + 30].split()[0].decode(errors="replace")
            raise InputError(f"{source.line(end)}: {word!r} is not a number")

    def place(self, position: int) -> str:
        last = max(min(position, len(self.values) - 1), 0)
        return self._source.line(read_numbers(self._source.content, self._start, last)[2])

    def error(self, position: int, cause: str) -> InputError:
        return InputError(f"{self.place(position)}: {cause}")

    def skip(self, count: int, what: str) -> int:
        """Move past `count` numbers, and return the position of the first."""
        first = self.position
        self.position += count
        if self.position > len(self.values):
            raise self.error(self.position, f"the file ends before the end of {what} ({count:,} numbers)")
        return first

    def count(self, what: str) -> int:
        position = self.skip(1, what)
        value: float = self.values.item(position)
        if not (0 <= value < 2**53 and value.is_integer()):
            raise self.error(position, f"{what} must be a whole number, not {value:g}")
        return int(value)

    def integers(self, positions: Ints, lowest: int, highest: Any, what: str) -> Ints:
        values = self.values[positions]
        valid = (values >= lowest) & (values <= highest) & (values == np.floor(values))
        self.require(valid, positions, f"is not a valid {what}")
        return values.astype(np.intp)

    def require(self, valid: Mask, positions: Ints, complaint: str) -> None:
        if not valid.all():
            position = positions[valid.argmin()]
            raise self.error(position, f"{self.values[position]:g} {complaint}")

    def energies(self, selection: Mask) -> Floats:
        """-ln of the selected numbers, which must be weights."""
        weights = self.values[selection]
        if not (weights.min(initial=0) >= 0 and weights.max(initial=0) < np.inf):
            complaint = "is no weight (a UAI file of logs must be named .LG)"
            self.require((weights >= 0) & (weights < np.inf), selection.nonzero()[0], complaint)
        energies, positions = energies_of(weights), self._extremes[:, 0].astype(np.intp)
        if (selected := selection[positions]).any():
            energies[selection.cumsum()[positions[selected]] - 1] = -self._extremes[selected, 1]
        return energies

    def finish(self) -> None:
        if self.position < len(self.values):
            raise self.error(self.position, "numbers go on after all that the file declares")


def energies_of(weights: Floats) -> Floats:
    """-ln, in place."""
    with np.errstate(divide="ignore"):
        return np.subtract(0.0, np.log(weights, out=weights), out=weights)
