"""Inputs for the packing benchmarks: structures stripped of everything that could give the answer away."""

import zlib
from pathlib import Path

import gemmi
import numpy as np

from maxprod.protein.residues import BACKBONE_ATOMS, KIND


def strip(native: Path, *, noise: float = 0.0, ligands: bool = False) -> gemmi.Structure:
    """The first model's N, CA, C and O, with `noise` angstroms on each coordinate, and any `ligands`."""
    structure = gemmi.read_structure(str(native))
    del structure[1:]
    structure.remove_alternative_conformations()
    structure.remove_hydrogens()
    structure.remove_waters()
    structure.connections.clear()
    random = np.random.default_rng(zlib.crc32(native.name.encode()))
    for chain in structure[0]:
        for index, residue in reversed(list(enumerate(chain))):
            has_backbone = all(name in residue for name in BACKBONE_ATOMS)
            if residue.name in KIND and has_backbone:
                for place, atom in reversed(list(enumerate(residue))):
                    if atom.name in BACKBONE_ATOMS:
                        atom.pos += gemmi.Position(*random.normal(0, noise, 3))
                    else:
                        del residue[place]
            elif residue.name in KIND or has_backbone or not ligands:
                del chain[index]
    structure.remove_empty_chains()
    return structure


def strip_folder(natives: Path, folder: Path, *, noise: float = 0.0, ligands: bool = False) -> Path:
    folder.mkdir(parents=True)
    for native in sorted(natives.iterdir()):
        structure = strip(native, noise=noise, ligands=ligands)
        structure.write_pdb(
            str(folder / f"{native.name.split('.')[0]}.pdb"), gemmi.PdbWriteOptions(minimal=True)
        )
    return folder
