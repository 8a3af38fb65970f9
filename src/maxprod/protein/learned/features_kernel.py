# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
"""What the network sees of each site's nearest neighbours."""

from typing import Any

import cython

NEIGHBOURS = cython.declare(cython.int, 20)
FIRST_OFFSET = cython.declare(cython.int, 40)
FIRST_KIND = cython.declare(cython.int, 48)


def keep_nearest(contacts: Any, starts: cython.int[::1], neighbours: cython.int[::1]) -> None:
    """List each site's nearest contacts but itself, as many as `starts` has room for."""
    contact_starts: cython.const[cython.int][::1] = contacts.starts
    others: cython.const[cython.int][::1] = contacts.others
    distances: cython.const[cython.float][::1] = contacts.distances
    site: cython.int
    k: cython.int
    rival: cython.int
    with cython.nogil:
        for site in range(starts.shape[0] - 1):
            first: cython.int = contact_starts[site]
            end: cython.int = contact_starts[site + 1]
            place: cython.int = starts[site]
            for k in range(first, end):
                nearer: cython.int = 0
                for rival in range(first, end):
                    nearer += distances[rival] < distances[k]
                if others[k] != site and nearer <= NEIGHBOURS and place < starts[site + 1]:
                    neighbours[place] = others[k]
                    place += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _closeness(a: cython.p_const_float, b: cython.p_const_float) -> cython.float:
    """Falls smoothly from 3 to 0, and is halfway at 4.5 angstroms."""
    square: cython.float = (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])
    square += (a[2] - b[2]) * (a[2] - b[2])
    half: cython.float = 410
    return 3 * half / (half + square * square)


@cython.final
@cython.cclass
class EdgeDescriber:
    points: cython.const[cython.float][:, :, ::1]
    frames: cython.const[cython.float][:, :, ::1]
    kinds: cython.const[cython.int][::1]
    chain_neighbours: cython.const[cython.int][:, ::1]

    def __init__(self, points: Any, frames: Any, kinds: Any, chain_neighbours: Any) -> None:
        self.points, self.frames, self.kinds, self.chain_neighbours = points, frames, kinds, chain_neighbours

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _describe(self, site: cython.int, other: cython.int, row: cython.p_float) -> cython.void:
        mine: cython.p_const_float = cython.address(self.points[site, 0, 0])
        theirs: cython.p_const_float = cython.address(self.points[other, 0, 0])
        atom: cython.int
        axis: cython.int
        k: cython.int
        for atom in range(5):
            # Their CA is placed from ours, and their other atoms from their CA.
            origin: cython.p_const_float = mine + 3 if atom == 1 else theirs + 3
            scale: cython.float = 0.25 if atom == 1 else 0.8
            for axis in range(3):
                along: cython.float = 0
                for k in range(3):
                    along += self.frames[site, axis, k] * (theirs[3 * atom + k] - origin[k])
                row[3 * atom + axis] = scale * along
            row[15 + atom] = _closeness(mine + 12, theirs + 3 * atom)
        for k in range(3):
            for atom in range(6):
                row[20 + 6 * k + atom] = _closeness(mine + 18 + 3 * k, theirs + 3 * atom)
        row[38], row[39] = _closeness(mine, theirs + 9), _closeness(mine + 9, theirs)
        for k in range(FIRST_KIND - FIRST_OFFSET):
            row[FIRST_OFFSET + k] = 2 * (self.chain_neighbours[site, k] == other)
        row[FIRST_KIND + self.kinds[other]] = 2

    def describe(
        self,
        sites: cython.const[cython.int][::1],
        others: cython.const[cython.int][::1],
        rows: cython.float[:, ::1],
    ) -> None:
        """Fill `rows`, which come zeroed."""
        edge: cython.Py_ssize_t
        with cython.nogil:
            for edge in range(sites.shape[0]):
                self._describe(sites[edge], others[edge], cython.address(rows[edge, 0]))
