"""Ragged arrays: rows of unequal length, stored end to end beside the offset at which each starts."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.intp]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


def starts_of(lengths: NDArray[Any]) -> Ints:
    """The offset of each row, and then the total length."""
    starts = np.zeros(len(lengths) + 1, np.intp)
    lengths.cumsum(out=starts[1:])
    return starts


def lengths_of(starts: Ints) -> Ints:
    return starts[1:] - starts[:-1]


def spans(firsts: Ints, lengths: Ints) -> Ints:
    """``range(first, first + length)`` for each pair, concatenated."""
    starts = starts_of(lengths)
    places: Ints = np.arange(starts[-1]) + (firsts - starts[:-1]).repeat(lengths)
    return places


def reduce_rows(operation: np.ufunc, values: NDArray[Any], starts: Ints) -> NDArray[Any]:
    """One value for each row. No row may be empty."""
    return operation.reduceat(values, starts[:-1])


def above_minimum(energies: Floats, starts: Ints) -> Floats:
    """Each energy less its row's lowest. A row of infinities stays as it is."""
    lowest = reduce_rows(np.minimum, energies, starts)
    lowest[lowest == np.inf] = 0
    excess: Floats = energies - lowest.repeat(lengths_of(starts))
    return excess


def probabilities(energies: Floats, starts: Ints) -> Floats:
    """Boltzmann weights that sum to one in each row, or to zero in a row of infinities."""
    weights = np.exp(-above_minimum(energies, starts))
    totals = np.maximum(reduce_rows(np.add, weights, starts), 1)
    weights /= totals.repeat(lengths_of(starts))
    return weights


def argmin_rows(values: Floats, starts: Ints) -> Ints:
    """The position within each row of its first lowest value."""
    lowest = reduce_rows(np.minimum, values, starts)
    hits = np.flatnonzero(values == lowest.repeat(lengths_of(starts)))
    return hits[hits.searchsorted(starts[:-1])] - starts[:-1]
