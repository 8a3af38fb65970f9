"""Cutting a very large structure into overlapping tiles, so that the network's memory stays in bounds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from maxprod.protein.contacts import within
from maxprod.protein.geometry import lengths
from maxprod.protein.sites import Flags, Floats, Indices, Sites

HALO = 15.0  # between CA atoms
OBSTACLE_HALO = 10.0  # beyond the halo's
_SMALLEST_CORE = 100


class Tile(NamedTuple):
    """`sites` are the `members` of the whole. Only those in the `core` have all their surroundings."""

    sites: Sites
    members: Indices
    core: Flags


def tiles(sites: Sites, most_sites: int) -> Iterator[Tile]:
    """Halve the structure until each part, with its halo, has at most `most_sites`."""
    ca = sites.backbone[:, 1]
    everything = np.arange(len(ca), dtype=np.int32)
    parts = [(everything, everything)]
    while parts:
        core, members = parts.pop()
        if len(members) <= most_sites or len(core) <= _SMALLEST_CORE:
            obstacles = within(OBSTACLE_HALO, sites.obstacles, ca[members])
            yield Tile(sites.subset(members, obstacles), members, np.isin(members, core))
        else:
            parts += [
                (half, members[within(HALO, ca[members], ca[half])]) for half in _halves(core, ca[core])
            ]


def _halves(core: Indices, points: Floats) -> list[Indices]:
    """Across the line between two distant points, which turns with the structure as no fixed axis would."""
    one_end = points[lengths(points - points[0]).argmax()]
    other_end = points[lengths(points - one_end).argmax()]
    order = np.argsort((points - one_end) @ (other_end - one_end), kind="stable")
    return [np.sort(half) for half in np.array_split(core[order], 2)]
