"""The part of a structure that a packing can feel, so that a local repack costs in proportion to it."""

from dataclasses import dataclass

import numpy as np

from maxprod.protein.contacts import NeighbourSearch
from maxprod.protein.sites import Flags, Floats, Indices, Sites

_LONGEST_SIDE_CHAIN, _LONGEST_INTERACTION = 7.7, 6.5
OBSTACLE_REACH = _LONGEST_SIDE_CHAIN + _LONGEST_INTERACTION
SITE_REACH = OBSTACLE_REACH + _LONGEST_SIDE_CHAIN
"""Both from a movable site's CA."""
_CENTRES_AT_ONCE = 256


@dataclass(frozen=True, eq=False, repr=False)
class Shell:
    """`sites` are the `members` of a whole of `whole_count` sites, with `origin` moved to zero."""

    sites: Sites
    members: Indices
    whole_count: int
    origin: Floats

    @classmethod
    def of(cls, whole: Sites) -> "Shell":
        centres = whole.backbone[whole.movable, 1]
        count = len(whole.kinds)
        if 2 * len(centres) < count:
            members = np.flatnonzero(_within(SITE_REACH, whole.backbone[:, 1], centres)).astype(np.int32)
            obstacles = _within(OBSTACLE_REACH, whole.obstacles, centres)
        else:
            members, obstacles = np.arange(count, dtype=np.int32), np.ones(len(whole.obstacles), bool)
        places = np.full(count + 1, -1, np.int32)  # the last entry maps "no neighbour" to itself
        places[members] = np.arange(len(members))
        # Single precision is finest near zero. A whole-number origin adds no rounding of its own.
        origin = np.rint(centres.sum(0) / max(len(centres), 1))
        sites = Sites(
            whole.kinds[members],
            whole.backbone[members] - origin,
            places[whole.previous[members]],
            places[whole.following[members]],
            whole.movable[members],
            whole.kept[members] - origin,
            whole.obstacles[obstacles] - origin,
            whole.obstacle_elements[obstacles],
        )
        return cls(sites, members, count, origin)

    def spread(self, values: Floats) -> Floats:
        """Values by site of the shell as values by site of the whole, NaN for those that are not movable."""
        whole = np.full((self.whole_count, *values.shape[1:]), np.nan, np.float32)
        whole[self.members[self.sites.movable]] = values[self.sites.movable]
        return whole


def _within(reach: float, xyz: Floats, centres: Floats) -> Flags:
    search = NeighbourSearch(xyz, reach)
    near = np.zeros(len(xyz), bool)
    for first in range(0, len(centres), _CENTRES_AT_ONCE):
        near[search.around(centres[first : first + _CENTRES_AT_ONCE]).others] = True
    return near
