"""The amino-acid residues of one model, as flat arrays."""

from dataclasses import dataclass
from pathlib import Path

import gemmi
import numpy as np
from numpy.typing import NDArray
from scipy.spatial import cKDTree

from maxprod.protein.residues import BACKBONE_ATOMS, KIND, ONE_LETTER, SIDE_CHAIN_ATOMS
from maxprod.protein.sites import Flags, Floats, Indices


@dataclass(frozen=True)
class Protein:
    kinds: Indices
    backbone: Floats
    previous: Indices
    following: Indices
    obstacles: Floats
    obstacle_elements: Indices
    side_chains: Floats
    standard: Flags
    linked: Flags
    chains: NDArray[np.str_]
    numbers: Indices
    insertion_codes: NDArray[np.str_]
    names: NDArray[np.str_]


def _kind(name: str) -> int:
    letter = gemmi.find_tabulated_residue(name).one_letter_code.upper()
    return KIND.get(name, ONE_LETTER.index(letter) if letter in ONE_LETTER else KIND["GLY"])


def read_protein(path: str | Path) -> Protein:
    """The first model of a PDB or mmCIF file."""
    structure = gemmi.read_structure(str(path))
    del structure[1:]
    structure.remove_alternative_conformations()
    structure.remove_hydrogens()
    structure.remove_waters()
    flat = gemmi.FlatStructure(structure)
    flat.strings_as_numbers = False
    xyz, elements = flat.pos.astype(np.float32), flat.elements.astype(np.int32)
    new = np.ones(len(xyz), bool)
    new[1:] = np.any([f[1:] != f[:-1] for f in (flat.chain_ids, flat.resnums, flat.icodes)], axis=0)
    residue, first = np.cumsum(new) - 1, np.flatnonzero(new)
    names = flat.residue_names[first].astype(str)
    unique, inverse = np.unique(names, return_inverse=True)
    kinds = np.array([_kind(str(name)) for name in unique], np.int32)[inverse]
    standard = np.isin(names, list(KIND))
    atom_names, codes = np.unique(flat.atom_names, return_inverse=True)
    rows = [BACKBONE_ATOMS + atoms for atoms in SIDE_CHAIN_ATOMS.values()]
    spelt = ["SD" if name == "SE" else name for name in atom_names.astype(str)]
    slot = np.array([[row.index(a) if a in row else -1 for a in spelt] for row in rows])[
        kinds[residue], codes
    ]
    table = np.full((len(first), 14, 3), np.nan, np.float32)
    table[residue[slot >= 0], slot[slot >= 0]] = xyz[slot >= 0]
    whole = np.isfinite(table[:, :3]).all(axis=(1, 2))
    bonded = (np.linalg.norm(table[:-1, 2] - table[1:, 0], axis=1) < 2) & whole[:-1] & whole[1:]
    to_next, to_last = np.append(bonded, False), np.append(False, bonded)
    is_site = whole & (to_next | to_last | (standard & (flat.het_flags[first] != ord("H"))))
    ca, c = table[:, 1], table[:, 2]
    standard &= ~(np.sum(np.cross(table[:, 0] - ca, c - ca) * (table[:, 4] - ca), axis=1) < -1)
    away = np.where(to_next[:, None], c - np.roll(table[:, 0], -1, axis=0), table[:, 0] - ca)
    away = away / np.linalg.norm(away, axis=1)[:, None] + (c - ca) / 1.52
    table[:, 3] = np.where(
        np.isnan(table[:, 3]), c + 1.23 * away / np.linalg.norm(away, axis=1)[:, None], table[:, 3]
    )
    obstacle = ~is_site[residue] | ((slot < 0) & (flat.atom_names != b"OXT"))
    donors = np.flatnonzero(is_site[residue] & (slot > 4) & (elements != 6))
    others = np.flatnonzero(obstacle | (flat.atom_names == b"SG"))
    pairs = cKDTree(xyz[donors]).sparse_distance_matrix(cKDTree(xyz[others]), 2.8, output_type="ndarray")
    i, j = donors[pairs["i"]], others[pairs["j"]]
    metal = np.array([gemmi.Element(z).is_metal for z in range(119)])[elements[j]]
    sulfurs = (elements[i] == 16).astype(int) + (elements[j] == 16)
    bond = (residue[i] != residue[j]) & (metal | (pairs["v"] < 1.75 + 0.375 * sulfurs))
    linked = np.zeros(len(first), bool)
    linked[residue[i[bond]]] = True
    index = np.arange(is_site.sum(), dtype=np.int32)
    first = first[is_site]
    return Protein(
        kinds[is_site],
        table[is_site, :4].copy(),
        np.where(to_last[is_site], index - 1, -1),
        np.where(to_next[is_site], index + 1, -1),
        xyz[obstacle],
        elements[obstacle],
        table[is_site, 4:].copy(),
        standard[is_site],
        linked[is_site],
        flat.chain_ids[first].astype(str),
        flat.resnums[first],
        np.strings.strip(flat.icodes[first].view("S1").astype(str)),
        names[is_site],
    )
