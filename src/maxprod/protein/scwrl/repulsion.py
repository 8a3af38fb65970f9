"""The paper's equation 1, a linear ramp of repulsion between atoms, as a table by pair of atom labels."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from maxprod.protein.candidates import (
    BACKBONE_LABELS,
    FIRST_BACKBONE_LABEL,
    FIRST_OBSTACLE_LABEL,
    LABELS,
    SIDE_CHAIN_LABELS,
)
from maxprod.protein.potentials import RELATIONS, Potential
from maxprod.protein.sites import Floats

HIGHEST_ENERGY = 10.0
RAMP_START = 0.8254
RADII = {"C": 1.6, "N": 1.3, "O": 1.3, "S": 1.7}
# The paper has only those four. Other non-metals take a like one's radius; a metal's lets ligands bind.
_OBSTACLE_RADII = {5: 1.6, 6: 1.6, 7: 1.3, 8: 1.3, 9: 1.3} | dict.fromkeys(
    (14, 15, 16, 17, 33, 34, 35, 53), 1.7
)
_METAL_RADIUS = 0.8

_OWN_SIDE_CHAIN = "own side chain"
_PROLINE_RING = {"CG": ("own N",), "CD": ("own N", "own CA", "previous C")}


class _Mover(NamedTuple):
    radius: float
    ignores: tuple[str, ...]
    """The roles of the atoms in its own rotamer, or one or two bonds away."""


class _Partner(NamedTuple):
    radius: float
    role: str


def _mover(residue: str, atom: str) -> _Mover:
    gamma = ("own CA",) if atom[1] == "G" else ()
    ring = _PROLINE_RING.get(atom, ()) if residue == "PRO" else ()
    return _Mover(RADII[atom[0]], (_OWN_SIDE_CHAIN, *gamma, *ring))


def _partners(relation: str) -> list[_Partner]:
    """What each label is to a candidate's atom."""
    partners = [_Partner(_METAL_RADIUS, "obstacle")] * LABELS
    for (_, atom), label in SIDE_CHAIN_LABELS.items():
        partners[label] = _Partner(RADII[atom[0]], _OWN_SIDE_CHAIN if relation == "own" else "side chain")
    for label, atom in enumerate(BACKBONE_LABELS[:4], FIRST_BACKBONE_LABEL):
        partners[label] = _Partner(RADII[atom[0]], f"{relation} {atom}")
    for element, radius in _OBSTACLE_RADII.items():
        partners[FIRST_OBSTACLE_LABEL + element] = _Partner(radius, "obstacle")
    return partners


@lru_cache(maxsize=16)
def repulsion(temperature: float, pair_divisor: float) -> tuple[Potential, Floats]:
    """The table's shape and values: over T against backbone and obstacles, over T R against side chains."""
    movers: dict[_Mover, int] = {}
    partners: dict[_Partner, int] = {}
    rows = np.zeros(LABELS, np.int32)
    for atom, label in SIDE_CHAIN_LABELS.items():
        rows[label] = movers.setdefault(_mover(*atom), len(movers))
    columns = [
        [partners.setdefault(one, len(partners)) for one in _partners(relation)] for relation in RELATIONS
    ]
    contact = np.add.outer([mover.radius for mover in movers], [partner.radius for partner in partners])
    ramps = np.stack([RAMP_START * contact, 1 / ((1 - RAMP_START) * contact)], axis=2, dtype=np.float32)
    counted = np.array([[partner.role not in mover.ignores for partner in partners] for mover in movers])
    divisors = temperature * np.array([pair_divisor if one.role == "side chain" else 1 for one in partners])
    # Look-ups stop just short of the last knot, so a third one makes the energy exactly zero beyond contact.
    values = np.zeros((*contact.shape, 3), np.float32)
    values[..., 0] = HIGHEST_ENERGY * counted / divisors
    return Potential(rows, np.array(columns, np.int32), ramps, 3, float(contact.max())), values
