"""The last step: turning the chosen side chains just enough to clear the atoms that they overlap.

It minimises the squared overlaps plus each joint's squared move, weighed by how sure the network was of it.
"""

from typing import NamedTuple

import numpy as np

from maxprod.protein.candidates import Atoms, Candidates
from maxprod.protein.contacts import NeighbourSearch
from maxprod.protein.geometry import JOINTS, frames_and_levers, lengths, unit
from maxprod.protein.learned.architecture import MOST_BEND
from maxprod.protein.learned.atom_types import CLOSEST_APPROACH, TYPES
from maxprod.protein.potentials import RELATIONS
from maxprod.protein.residues import KIND, MAX_CHIS
from maxprod.protein.sites import Floats, Indices, Sites

STIFFNESS = 150.0  # of an overlap, in nats per square angstrom
CLEARANCE = 0.08
BEND_PRECISION = 600.0
STEPS = 3
MOST_PASSES = 4
_DEEP = 0.6  # an overlap that earns another pass, and beyond which the force grows no more
_WATCHED = 0.45  # pairs that are this near to touching may touch after a move
_LONGEST_STEP = 0.3
_IDENTITY = np.eye(JOINTS, dtype=np.float32)


class _Pairs(NamedTuple):
    """Turning atoms, the atoms that they nearly touch, and how close each pair may come."""

    mine: Indices
    theirs: Indices
    closest: Floats


def relieve(sites: Sites, fixed: Atoms, chosen: Candidates, precisions: Floats) -> Floats:
    """New joints for `chosen`, which has a candidate for each variable. `precisions` (v, 4) hold its chis."""
    relief = _Relief(sites, fixed, chosen, precisions)
    for _ in range(MOST_PASSES):
        pairs = relief.near_pairs()
        deepest = [relief.step(pairs) for _ in range(STEPS)]
        if deepest[-1] < _DEEP:
            break
    return relief.joints


class _Relief:
    def __init__(self, sites: Sites, fixed: Atoms, chosen: Candidates, precisions: Floats) -> None:
        self._sites, self._start = sites, chosen
        self._atoms = chosen.atoms + fixed  # a copy, whose turning atoms are moved in place
        self._stiffness = np.full((len(precisions), JOINTS), BEND_PRECISION, np.float32)
        self._stiffness[:, :MAX_CHIS] = precisions
        self._stiffness[chosen.kinds == KIND["PRO"]] *= 10  # its ring, not its joints, decides where CD goes
        self.joints, self._xyz = chosen.joints.copy(), chosen.xyz.copy()

    def near_pairs(self) -> _Pairs:
        atoms, starts = self._atoms, self._start.atom_starts
        reach = float(CLOSEST_APPROACH.max()) + CLEARANCE + _WATCHED
        contacts = NeighbourSearch(atoms.xyz, reach).around(atoms.xyz[: starts[-1]], starts)
        mine = contacts.points
        apart = np.flatnonzero(atoms.sites.take(mine) != atoms.sites.take(contacts.others))
        mine, theirs = mine.take(apart), contacts.others.take(apart)
        follows = atoms.sites.take(theirs) == self._sites.previous.take(atoms.sites.take(mine))
        their_types = TYPES[RELATIONS.index("previous") * follows, atoms.labels.take(theirs)]
        closest = CLOSEST_APPROACH[TYPES[0].take(atoms.labels.take(mine)), their_types] + CLEARANCE
        near = np.flatnonzero(contacts.distances.take(apart) < closest + _WATCHED)
        return _Pairs(mine[near], theirs[near], closest[near])

    def step(self, pairs: _Pairs) -> float:
        """One Gauss-Newton step for each side chain that overlaps something. Returns the deepest overlap."""
        start, owners, positions = self._start, self._start.atoms.candidates, self._atoms.xyz
        apart = positions.take(pairs.mine, axis=0) - positions.take(pairs.theirs, axis=0)
        overlaps = pairs.closest - lengths(apart)
        touching = np.flatnonzero(overlaps > 0)
        if not len(touching):
            return 0.0
        mine, overlaps = pairs.mine[touching], overlaps[touching]
        counts = np.bincount(owners[mine], minlength=len(self.joints))
        moved, moved_atoms = counts.nonzero()[0], counts.take(owners).nonzero()[0]
        firsts, homes = owners[mine].searchsorted(moved), start.variable_sites[moved]
        frames, levers = frames_and_levers(start.kinds[moved], self._sites.backbone[homes], self._xyz[moved])
        rows = moved_atoms.searchsorted(mine)
        slopes = levers[rows] @ (frames[rows] @ unit(apart[touching])[..., None])
        # Both sides of an overlap move at once, so each counts on the other to do nearly half.
        sharing = np.where(pairs.theirs[touching] < len(owners), np.float32(1.6), np.float32(1))
        forces = STIFFNESS * np.add.reduceat(slopes * np.minimum(overlaps, _DEEP)[:, None, None], firsts)
        forces[..., 0] -= self._stiffness[moved] * (self.joints[moved] - start.joints[moved])
        products = slopes * (slopes[..., 0] * sharing[:, None])[:, None]
        curvatures = STIFFNESS * np.add.reduceat(products, firsts) + self._stiffness[moved, None] * _IDENTITY
        moves = np.linalg.solve(curvatures, forces)[..., 0].clip(-_LONGEST_STEP, _LONGEST_STEP)
        joints = self.joints[moved] + moves
        joints[:, MAX_CHIS:] = joints[:, MAX_CHIS:].clip(-MOST_BEND, MOST_BEND)
        rebuilt = Candidates.build(self._sites, homes, np.arange(len(moved) + 1, dtype=np.int32), joints)
        self.joints[moved], self._xyz[moved], positions[moved_atoms] = joints, rebuilt.xyz, rebuilt.atoms.xyz
        return float(overlaps.max())
