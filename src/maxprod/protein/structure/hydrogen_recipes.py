"""Where each amino acid's hydrogens go, by standard bond lengths and angles."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from maxprod.protein.residues import AMINO_ACIDS, BACKBONE_ATOMS, KIND, PARENT_ATOMS
from maxprod.protein.structure.columns import decode
from maxprod.protein.structure.names import ATOM_SLOTS

_LENGTHS = {"C": 1.09, "N": 1.01, "O": 0.96, "S": 1.34}
_RING_CLOSURES = {"HIS": "CE1 NE2", "PHE": "CE2 CZ", "TYR": "CE2 CZ", "TRP": "NE1 CE2 CZ3 CH2", "PRO": "CD N"}
_AROMATIC = ("HIS", "PHE", "TYR", "TRP")
_FIVE_RINGS = {"HIS": ("ND1", "CD2", "CE1", "NE2"), "TRP": ("CD1", "NE1")}
_METHINE_TORSIONS = {"CA": 119, "ILE": 119, "THR": 119, "VAL": -119, "LEU": -119}
_ONLY_IF_GIVEN = {"PRO": ("N",), "HIS": ("ND1",), "ASP": ("OD1", "OD2"), "GLU": ("OE1", "OE2")}
_BARE = {"ASN": "OD1", "GLN": "OE1", "MET": "SD"}


class Recipe(NamedTuple):
    """A hydrogen at `length` from its parent, at `angle` to the atom `near` and `torsion` to the atom `far`.

    `turns` is how many evenly spaced torsions it may take. A hydrogen that is not `usual` is
    placed only if the input had it.
    """

    name: str
    far: int
    near: int
    length: float
    angle: float
    torsion: float
    turns: int
    usual: bool


def _bonded_atoms(residue: str) -> dict[str, list[str]]:
    """Each atom's heavy neighbours, the one on the way to N first."""
    bonded = {"CA": ["N", "C"], "N": ["CA"]} | {
        atom: [parent] for atom, parent in PARENT_ATOMS[residue].items()
    }
    for atom, parent in PARENT_ATOMS[residue].items():
        bonded[parent].append(atom)
    ends = _RING_CLOSURES.get(residue, "").split()
    for first, second in zip(ends[::2], ends[1::2], strict=True):
        bonded[first].append(second)
        bonded[second].append(first)
    return bonded


def _shape(residue: str, atom: str, neighbours: int) -> tuple[float, dict[str, float]]:
    """The bond angle, and the torsion of each hydrogen by the last character of its name."""
    is_flat = residue in _AROMATIC and atom not in ("CA", "CB", "OH")
    if atom == _BARE.get(residue) or (neighbours == 3 and (is_flat or atom == "CZ")):
        return 0, {}
    if neighbours == 3:
        torsion = _METHINE_TORSIONS.get(atom) or _METHINE_TORSIONS.get(residue)
        return 108.5, {"": torsion} if torsion else {}
    if neighbours == 2 and (is_flat or atom == "NE"):
        return (126 if atom in _FIVE_RINGS.get(residue, ()) else 119), {"": 180}
    if neighbours == 2:
        return 109, {"2": 121, "3": -121}
    if atom[0] in "OS":
        return (96 if atom == "SG" else 109.5), {"": 180}
    if atom[0] == "C" or atom == "NZ":
        return 109.5, {"1": 180, "2": -60, "3": 60}
    return 120, {"1": 0, "2": 180} if residue == "ARG" else {"1": 180, "2": 0}


def _recipes(residue: str) -> dict[int, list[Recipe]]:
    names, bonded = [*BACKBONE_ATOMS, *PARENT_ATOMS[residue]], _bonded_atoms(residue)
    recipes = {}
    for atom in ("CA", *PARENT_ATOMS[residue], *["N"] * (residue == "PRO")):
        near = names.index(bonded[atom][0])
        far = names.index(bonded[atom][1] if len(bonded[atom]) > 1 else bonded[names[near]][0])
        angle, torsions = _shape(residue, atom, len(bonded[atom]))
        turns = {"OG": 3, "OG1": 3, "SG": 3, "OH": 2}.get(atom, 1)
        usual = atom not in _ONLY_IF_GIVEN.get(residue, ())
        recipes[names.index(atom)] = [
            Recipe(
                f"H{atom[1:]}{end}",
                far,
                near,
                _LENGTHS[atom[0]],
                angle,
                torsion,
                turns,
                usual,
            )
            for end, torsion in torsions.items()
        ]
    return recipes


def _table() -> np.ndarray:
    types = ("S8", int, int, np.float32, np.float32, np.float32, int, bool)
    table = np.zeros((len(AMINO_ACIDS), ATOM_SLOTS, 4), list(zip(Recipe._fields, types, strict=True)))
    for kind, residue in enumerate(AMINO_ACIDS):
        for parent, recipes in _recipes(residue).items():
            table[kind, parent, : len(recipes)] = recipes
    return table


RECIPES = _table()
"""By kind, parent's slot, and rank among that parent's hydrogens. The name is empty where there is none."""


@lru_cache(4096)
def read_name(kind: int, name: bytes) -> tuple[int, int]:
    """The slot of the side-chain atom that a hydrogen's name points to (or -1), and its number there.

    It reads HB2, 1HB, HG12 and 2HG1, and CHARMM's HD1 to HD3 on isoleucine.
    """
    text = decode(name).upper()
    place = (text[1:] + text[0] if text[:1].isdigit() else text)[1:]
    atoms = {atom[1:]: slot for slot, atom in enumerate(PARENT_ATOMS[AMINO_ACIDS[kind]], len(BACKBONE_ATOMS))}
    if kind == KIND["ILE"]:
        atoms["D"] = atoms["D1"]
    number = int(place[-1]) if place[-1:].isdecimal() else 0
    return atoms.get(place[:2], atoms.get(place[:1], -1)), number
