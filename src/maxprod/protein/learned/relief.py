"""The last step: turning the chosen side chains just enough to clear the atoms that they overlap.

It minimises the squared overlaps plus each joint's squared move, weighed by how sure the network was of it.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maxprod.protein.candidates import Atoms, Candidates
from maxprod.protein.contacts import NeighbourSearch
from maxprod.protein.geometry import JOINTS, frames_and_levers, lengths
from maxprod.protein.learned.architecture import MOST_BEND
from maxprod.protein.learned.atom_types import CLOSEST_APPROACH, TYPES
from maxprod.protein.potentials import RELATIONS
from maxprod.protein.residues import KIND, MAX_CHIS
from maxprod.protein.sites import Floats, Indices, Sites

STIFFNESS = 150.0  # of an overlap, in nats per square angstrom
CLEARANCE = 0.08
BEND_PRECISION = 600.0
STEPS = 4
_WATCHED = 0.45  # pairs that are this near to touching may touch after a move
_LONGEST_STEP = 0.3


class _Pairs(NamedTuple):
    """Turning atoms, the atoms that they nearly touch, and how close each pair may come."""

    mine: Indices
    theirs: Indices
    closest: Floats


def relieve(sites: Sites, fixed: Atoms, chosen: Candidates, precisions: Floats) -> Candidates:
    """`chosen` has one candidate for each variable, and `precisions` (v, 4) say how stiff its chis are."""
    pairs = _near_pairs(sites, chosen, chosen.atoms + fixed)
    stiffness = np.full((len(precisions), JOINTS), BEND_PRECISION, np.float32)
    stiffness[:, :MAX_CHIS] = precisions
    stiffness[chosen.kinds == KIND["PRO"]] *= 10  # its ring, not its joints, decides where CD goes
    joints, xyz = chosen.joints.copy(), chosen.xyz.copy()
    positions = np.concatenate([chosen.atoms.xyz, fixed.xyz])
    owners = chosen.atoms.candidates
    for _ in range(STEPS):
        apart = positions.take(pairs.mine, axis=0) - positions.take(pairs.theirs, axis=0)
        distances = lengths(apart)
        touching = np.flatnonzero(distances < pairs.closest)
        if not len(touching):
            break
        mine = pairs.mine[touching]
        moved, firsts = np.unique(owners[mine], return_index=True)
        is_moved = np.zeros(len(joints), bool)
        is_moved[moved] = True
        moved_atoms = np.flatnonzero(is_moved[owners])
        homes = chosen.variable_sites[moved]
        frames, levers = frames_and_levers(chosen.kinds[moved], sites.backbone[homes], xyz[moved])
        rows = np.searchsorted(moved_atoms, mine)
        directions = apart[touching] / np.maximum(distances[touching], 1e-3)[:, None]
        slopes = (levers[rows] @ (frames[rows] @ directions[..., None]))[..., 0]
        # Both sides of an overlap move at once, so each counts on the other to do half.
        sharing = np.where(pairs.theirs[touching] < len(owners), np.float32(1.6), np.float32(1))
        overlaps = (pairs.closest - distances)[touching]
        forces = STIFFNESS * np.add.reduceat(slopes * np.minimum(overlaps, 0.6)[:, None], firsts)
        forces -= stiffness[moved] * (joints[moved] - chosen.joints[moved])
        curvatures = STIFFNESS * np.add.reduceat(
            slopes[:, None] * (slopes * sharing[:, None])[..., None], firsts
        )
        curvatures += stiffness[moved, None] * np.eye(JOINTS, dtype=np.float32)
        joints[moved] += np.linalg.solve(curvatures, forces[..., None])[..., 0].clip(
            -_LONGEST_STEP, _LONGEST_STEP
        )
        joints[:, MAX_CHIS:] = joints[:, MAX_CHIS:].clip(-MOST_BEND, MOST_BEND)
        rebuilt = Candidates.build(sites, homes, np.arange(len(moved) + 1, dtype=np.int32), joints[moved])
        xyz[moved], positions[moved_atoms] = rebuilt.xyz, rebuilt.atoms.xyz
    return replace(chosen, joints=joints, xyz=xyz)


def _near_pairs(sites: Sites, chosen: Candidates, everything: Atoms) -> _Pairs:
    atoms = chosen.atoms
    reach = float(CLOSEST_APPROACH.max()) + CLEARANCE + _WATCHED
    contacts = NeighbourSearch(everything.xyz, reach).around(atoms.xyz, chosen.atom_starts)
    mine, theirs = contacts.points, contacts.others
    my_sites, their_sites = atoms.sites.take(mine), everything.sites.take(theirs)
    apart = np.flatnonzero(my_sites != their_sites)
    mine, theirs, distances = mine.take(apart), theirs.take(apart), contacts.distances.take(apart)
    follows = (their_sites == sites.previous.take(my_sites)).take(apart) & (their_sites.take(apart) >= 0)
    relations = RELATIONS.index("previous") * follows
    closest = (
        CLOSEST_APPROACH[TYPES[0, atoms.labels[mine]], TYPES[relations, everything.labels[theirs]]]
        + CLEARANCE
    )
    near = np.flatnonzero(distances < closest + _WATCHED)
    return _Pairs(mine[near], theirs[near], closest[near])
