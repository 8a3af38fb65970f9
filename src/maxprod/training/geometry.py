"""Ideal bond lengths, angles and dihedrals: the medians over a corpus."""

import json
from pathlib import Path

import numpy as np

from maxprod.errors import InputError
from maxprod.files import write_atomically
from maxprod.protein.geometry import (
    REFERENCES,
    TURNED_BY,
    bond_angles,
    dihedrals,
    lengths,
    measure_chis,
    wrap,
)
from maxprod.protein.residues import ATOM_COUNTS, KIND, MAX_CHIS, SIDE_CHAIN_ATOMS
from maxprod.protein.sites import Floats, Indices

FORMAT_VERSION = 1
PLANAR_TOLERANCE = np.radians(8)


def write_ideal_geometry(path: Path, kinds: Indices, backbone: Floats, side_chains: Floats) -> None:
    """Derive the geometry of every side chain from the complete residues given, and write it as JSON."""
    residues, closure = {}, 0.0
    for name, atom_names in SIDE_CHAIN_ATOMS.items():
        kind = KIND[name]
        if not atom_names:
            continue
        rows = np.flatnonzero(kinds == kind)
        rows = rows[~np.isnan(side_chains[rows, : ATOM_COUNTS[kind]]).any(axis=(1, 2))]
        if not len(rows):
            raise InputError(f"the structures hold no complete {name}")
        atoms = np.concatenate([backbone[rows, :3], side_chains[rows]], axis=1)
        chis = measure_chis(kinds[rows], backbone[rows], side_chains[rows])
        residues[name] = {atom: _internals(kind, slot, atoms, chis) for slot, atom in enumerate(atom_names)}
        if name == "PRO":
            closure = round(float(np.median(lengths(atoms[:, 5] - atoms[:, 0]))), 3)
    lines = ",\n".join(f"  {json.dumps(name)}: {json.dumps(atoms)}" for name, atoms in residues.items())
    header = f'"format_version": {FORMAT_VERSION}, "proline_ring_closure": {closure}'
    write_atomically(path, f'{{{header}, "residues": {{\n{lines}\n}}}}\n'.encode())


def _internals(kind: int, slot: int, atoms: Floats, chis: Floats) -> list[float]:
    """The bond length, the angle in degrees, and the dihedral in degrees beyond any chi that turns it."""
    a, b, c = (atoms[:, reference] for reference in REFERENCES[kind, slot])
    atom = atoms[:, 3 + slot]
    offsets = dihedrals(a, b, c, atom)
    if 0 <= TURNED_BY[kind, slot] < MAX_CHIS:
        offsets = offsets - chis[:, TURNED_BY[kind, slot]]
    centre = np.arctan2(np.sin(offsets).mean(), np.cos(offsets).mean())
    offset = centre + np.median(wrap(offsets - centre))
    if abs(np.sin(offset)) < PLANAR_TOLERANCE:
        offset = 0 if np.cos(offset) > 0 else np.pi
    angle = np.median(bond_angles(b, c, atom))
    length = np.median(lengths(atom - c))
    return [round(float(length), 3), round(float(np.degrees(angle)), 1), round(float(np.degrees(offset)), 1)]
