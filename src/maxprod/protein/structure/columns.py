"""Whole-column operations on integers and short byte strings, so that nothing loops over atoms in Python."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from maxprod.protein.sites import Flags, Indices
from maxprod.protein.structure.columns_kernel import find_first_equal, read_decimals, write_decimals

Column = NDArray[Any]


def first_equal(*columns: Column) -> Indices:
    """For each row, the first row with the same values. Strings count up to their eighth byte."""
    count = len(columns[0])
    keys = np.empty((len(columns), count), np.uint64)
    for key, column in zip(keys, columns, strict=True):
        key.view("S8" if column.dtype.kind == "S" else np.int64)[:] = column
    firsts = np.empty(count, np.int32)
    find_first_equal(keys, np.full(1 << (2 * count).bit_length(), -1, np.int32), firsts)
    return firsts


def is_first(*columns: Column) -> Flags:
    """Whether no earlier row has the same values."""
    firsts: Flags = first_equal(*columns) == np.arange(len(columns[0]))
    return firsts


def find(table: tuple[Column, ...], queries: tuple[Column, ...]) -> Indices:
    """For each query, the first row of `table` with its values, or -1."""
    size = len(table[0])
    firsts = first_equal(*map(np.concatenate, zip(table, queries, strict=True)))[size:]
    return np.where(firsts < size, firsts, -1)


def tabulate(function: Callable[..., Any], dtype: DTypeLike, *columns: Column) -> Column:
    """`function` of each row's values, called once for each distinct row."""
    firsts = first_equal(*columns)
    distinct = firsts == np.arange(len(firsts))
    results = np.array(list(map(function, *(column[distinct].tolist() for column in columns))), dtype)
    spread: Column = results.take((np.cumsum(distinct) - 1)[firsts], axis=0)
    return spread


def starts_run(*columns: Column) -> Flags:
    """Whether each row differs from the one before."""
    starts = np.zeros(len(columns[0]), bool)
    starts[:1] = True
    for column in columns:
        values = column.view(f"u{column.itemsize}") if column.dtype.kind == "S" else column
        starts[1:] |= values[1:] != values[:-1]
    return starts


def flags_at(indices: Column, size: int) -> Flags:
    flags = np.zeros(size, bool)
    flags[indices] = True
    return flags


def as_bytes(strings: Column) -> NDArray[np.uint8]:
    """A view of byte strings as one row of bytes each."""
    return strings[:, None].view(np.uint8)


def read_numbers(strings: Column, unusual: Callable[[bytes], float]) -> NDArray[np.float64]:
    """Strings as numbers. `unusual` reads any that is no plain decimal; its `ValueError` gives NaN."""

    def read(text: bytes) -> float:
        try:
            return unusual(text.strip())
        except ValueError:
            return np.nan

    values = np.empty(len(strings))
    read_decimals(as_bytes(strings), values)
    if (unread := np.isnan(values)).any():
        values[unread] = list(map(read, strings[unread].tolist()))
    return values


def write_numbers(values: Column, decimals: int, strings: Column) -> int:
    """Right-justify numbers in `strings`. Returns the first that does not fit, or -1."""
    misfit: int = write_decimals(values.astype(np.float64, copy=False), decimals, as_bytes(strings))
    return misfit


def as_lines(rows: Column) -> bytes:
    """Fixed-width rows as lines of text. Padding becomes spaces, and each row's last byte its line end."""
    text = as_bytes(rows)
    np.maximum(text, ord(" "), out=text)
    text[:, -1] = ord("\n")
    return text.tobytes()


def decode(text: bytes) -> str:
    return text.decode(errors="replace")
