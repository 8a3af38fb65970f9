"""Searches for nearby atoms, in time and memory that stay linear."""

import numpy as np

from maxprod.errors import LimitError
from maxprod.protein.contacts import NeighbourSearch
from maxprod.protein.sites import Flags, Floats
from maxprod.protein.structure.columns import Column, first_equal

CROWDING_CELL = 4.0
MOST_ATOMS_PER_CELL = 24  # real structures reach about 10

_CELL_LIST_RADIUS = 12.0
_SEARCH_BLOCK = 8192


def check_crowding(xyz: Floats) -> None:
    """Refuse collapsed or superimposed atoms, whose contacts would grow as the square of their number."""
    if len(xyz) <= MOST_ATOMS_PER_CELL:
        return
    cells = np.floor(xyz / CROWDING_CELL).astype(np.int64)
    counts = np.bincount(first_equal(cells @ np.array([1, 1 << 20, 1 << 40])))
    if counts.max() > MOST_ATOMS_PER_CELL:
        x, y, z = xyz[counts.argmax()]
        raise LimitError(
            f"{counts.max()} atoms lie in one {CROWDING_CELL:g} A cube near ({x:.1f}, {y:.1f}, {z:.1f}), over"
            f" the limit of {MOST_ATOMS_PER_CELL}: the coordinates are collapsed, or copies are superimposed"
        )


def close_pairs(points: Floats, others: Floats, radius: float) -> tuple[Column, Column, Floats]:
    """Pairs of a point and another within `radius`, and their distances, the closest first."""
    if not len(points) or not len(others):
        return np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.float32)
    contacts = NeighbourSearch(others, radius).around(points)
    order = np.argsort(contacts.distances, kind="stable")
    return contacts.points[order], contacts.others[order], contacts.distances[order]


def is_within(points: Floats, others: Floats, radius: float) -> Flags:
    """Which points have one of `others` within `radius`."""
    found = np.zeros(len(points), bool)
    if len(points) and len(others) and radius > _CELL_LIST_RADIUS:
        from scipy.spatial import KDTree  # listing every contact of so wide a shell would not fit in memory

        found[:] = KDTree(others).query(points, distance_upper_bound=radius)[0] <= radius
    elif len(points) and len(others):
        search = NeighbourSearch(others, radius)
        for start in range(0, len(points), _SEARCH_BLOCK):
            block = slice(start, start + _SEARCH_BLOCK)
            found[block] = np.diff(search.around(points[block]).starts) > 0
    return found
