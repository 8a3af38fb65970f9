"""Places for genes: signals run from left to right, through columns ordered to limit crossings."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean

import numpy as np

BOX_HEIGHT = 22
_ROW, _CELL = 40, 4  # pixels
_ROUNDS = 6
_BOWS = _ROW * np.array([0, 0.4, -0.4, 0.8, -0.8, 1.2, -1.2, 1.8, -1.8, 2.5, -2.5])
_ARCH = 1 - np.linspace(-1, 1, 66)[1:-1] ** 2


def _depths(routes: Sequence[Sequence[str]]) -> dict[str, int]:
    """Longest-path layers, after dropping the links that run against the genes' mean place on the routes."""
    places = defaultdict(list)
    for route in routes:
        for step, gene in enumerate(route):
            places[gene].append(step / (len(route) - 1))
    order = {gene: (fmean(own), gene) for gene, own in places.items()}
    links = {tuple(sorted(link, key=order.__getitem__)) for route in routes for link in pairwise(route)}
    depth = dict.fromkeys(sorted(order, key=order.__getitem__), 0)
    for before, after in sorted(links, key=lambda link: order[link[0]]):
        depth[after] = max(depth[after], depth[before] + 1)
    # Then each gene moves up to its nearest successor, which shortens the links.
    successors = defaultdict(list)
    for before, after in links:
        successors[before].append(after)
    for before in reversed(depth):
        depth[before] = min((depth[after] - 1 for after in successors[before]), default=depth[before])
    return depth


def _place(routes: Sequence[Sequence[str]]) -> dict[str, tuple[int, float]]:
    """Each gene's column and row, given the genes along each path."""
    depth = _depths(routes)
    neighbours = defaultdict(set)
    for route in routes:
        for before, after in pairwise(route):
            neighbours[before].add(after)
            neighbours[after].add(before)
    columns = [[gene for gene in depth if depth[gene] == column] for column in range(max(depth.values()) + 1)]
    height = max(map(len, columns))
    row = dict.fromkeys(depth, 0.0)
    for _ in range(_ROUNDS):
        for column in columns:
            column.sort(key=lambda gene: (fmean(row[other] for other in neighbours[gene]), gene))
            row |= {gene: (rank + 0.5) * height / len(column) for rank, gene in enumerate(column)}
    return {gene: (depth[gene], row[gene]) for gene in depth}


class Canvas:
    """The genes' boxes on the page, and curves between them that keep clear of the others where they can.

    Points are complex numbers.
    """

    def __init__(self, routes: Sequence[Sequence[str]], box_width: float, corner: complex) -> None:
        grid = _place(routes)
        rows = max(row for _, row in grid.values()) + 0.5
        self.box_width = box_width
        stride = box_width + min(60 + 4 * rows, 400)
        self.spots = {
            gene: corner + complex(box_width / 2 + column * stride, row * _ROW)
            for gene, (column, row) in grid.items()
        }
        self.width = max(spot.real for spot in self.spots.values()) + box_width / 2
        self.height = corner.imag + (rows + 1) * _ROW
        self._taken = np.zeros((int(self.width / _CELL) + 1, int(self.height / _CELL) + 1), dtype=np.bool_)
        self._taken[:, : int(corner.imag / _CELL) - 1] = self._taken[:, -1] = True
        half = complex(box_width, BOX_HEIGHT + _CELL) / 2
        for spot in self.spots.values():
            first, last = (spot - half) / _CELL, (spot + half) / _CELL
            self._taken[int(first.real) : int(last.real) + 1, int(first.imag) : int(last.imag) + 1] = True
        self._bows: defaultdict[frozenset[str], list[int]] = defaultdict(list)

    def curve(self, source: str, target: str) -> tuple[complex, complex, complex]:
        """A quadratic curve's start, control point and end. Edges of the same two genes bow differently."""
        start, end = self.spots[source], self.spots[target]
        # Ends fan out along a box's side, so that their heads stay apart.
        inset = complex(
            math.copysign(self.box_width / 2 + 2, (end - start).real),
            9 * math.tanh((end - start).imag / (3 * _ROW)),
        )
        start, end = start + inset, end - inset
        straight = np.linspace(start, end, len(_ARCH) + 2)[1:-1] / _CELL
        heights = (straight.imag + np.outer(_BOWS, _ARCH) / _CELL).clip(0, self._taken.shape[1] - 1)
        clear_of_ends = (
            np.abs(straight.real * _CELL - (start + end).real / 2) < abs((end - start).real) / 2 - 2 * _CELL
        )
        hits = self._taken[straight.real.astype(int), heights.astype(int)].sum(axis=1, where=clear_of_ends)
        earlier = self._bows[frozenset((source, target))]
        hits[earlier] = len(_ARCH) + 1
        earlier.append(int(hits.argmin()))
        return start, (start + end) / 2 + 2j * _BOWS[earlier[-1]], end
