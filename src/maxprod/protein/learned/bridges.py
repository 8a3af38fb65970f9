"""Which cysteines the network has bonded: it learns to bring their sulfurs together, but not exactly."""

import numpy as np

from maxprod.protein.candidates import SIDE_CHAIN_LABELS, Atoms
from maxprod.protein.contacts import NeighbourSearch, within
from maxprod.protein.learned.atom_types import FAMILIES, FAMILY_OF_TYPE, TYPES
from maxprod.protein.sites import Indices

BRIDGED_WITHIN = 3.1
_TAKEN_WITHIN = 2.6
_SULFUR = SIDE_CHAIN_LABELS["CYS", "SG"]
_IS_METAL = FAMILY_OF_TYPE[TYPES[0]] == FAMILIES.index("metal")


def bridged_sulfurs(atoms: Atoms) -> Indices:
    """Pairs (k, 2) of `atoms`, of which the first is a candidate's. The closest pairs win."""
    sulfurs = np.flatnonzero(atoms.labels == _SULFUR).astype(np.int32)
    if len(sulfurs) < 2:
        return np.empty((0, 2), np.int32)
    xyz, kept = atoms.xyz[sulfurs], atoms.candidates[sulfurs] < 0
    contacts = NeighbourSearch(xyz, BRIDGED_WITHIN).around(xyz)
    pairs = np.column_stack([contacts.points, contacts.others])[np.argsort(contacts.distances, kind="stable")]
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    taken = np.zeros(len(sulfurs), bool)
    if len(pairs) and len(obstacles := np.flatnonzero(atoms.sites < 0)):
        metals = obstacles[_IS_METAL[atoms.labels[obstacles]]]
        taken = within(BRIDGED_WITHIN, xyz, atoms.xyz[metals])
        taken[kept] |= within(_TAKEN_WITHIN, xyz[kept], atoms.xyz[obstacles])
    taken[pairs[kept[pairs].all(1)]] = True
    winners = []
    for index, (first, second) in enumerate(pairs.tolist()):
        if not (taken[first] or taken[second]):
            taken[first] = taken[second] = True
            winners.append(index)
    return sulfurs[pairs[winners]]
