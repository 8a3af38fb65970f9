"""Awkward files from other projects, if MAXPROD_SHARED has them."""

import gzip

import numpy as np
import pytest
from structure_text import is_atom, structure_of, xyz_of

import maxprod
from maxprod.errors import InputError

# How many residues are packed, kept and skipped.
EXPECTED = {
    "altloc_every_residue_4i39.cif": (124, 1, 0),
    "altloc_icode_1orc.pdb": (64, 0, 0),
    "blank_chain_trimer.pdb": (381, 0, 0),
    "boltz2_ligand.cif": (321, 4, 0),
    "charmm_adk.pdb": (214, 0, 0),
    "charmm_four_letter_resnames.pdb": (121, 8, 0),
    "cyclic_5vav.pdb": (12, 2, 0),
    "d_amino_named_as_l_1grm.pdb": (18, 12, 0),
    "disulfide_insulin_3i40.pdb": (45, 6, 0),
    "duplicate_atoms_1pdoA.pdb.gz": (129, 0, 0),
    "glycan_1eve.pdb": (524, 10, 0),
    "gromacs_oc1_galectin.pdb": (137, 0, 0),
    "heme_2q8q.pdb": (256, 2, 0),
    "icode_ligandmpnn_backbone_2gfb.pdb": (219, 0, 0),
    "icode_trypsin_1gbt.cif": (208, 15, 0),
    "ligand_like_residue_3mht.pdb": (327, 0, 0),
    "maestro_caps.pdb": (14, 0, 0),
    "microhet_crambin_1ejg.pdb": (40, 6, 0),
    "missing_backbone_1mr1D.pdb.gz": (95, 0, 1),
    "missing_o_1ggr.pdb": (150, 0, 0),
    "mse_1a8o.pdb": (64, 6, 0),
    "multiletter_chain_6ydw.cif": (217, 0, 0),
    "nmr_21_models_1a1p.pdb": (11, 2, 0),
    "nmr_dna_1lcd.pdb": (51, 0, 0),
    "ptr_2src.pdb": (449, 1, 0),
    "rfdiffusion_polygly.pdb": (222, 0, 0),
    "rosetta_model_record_clash.pdb": (206, 0, 0),
    "rosetta_score_table.pdb": (146, 4, 0),
    "zinc_finger_haddock.pdb": (44, 8, 0),
}


def fixed_positions(path):
    """Of the atoms without alternates: where the alpha carbons and hetero atoms are, and the count."""
    if ".cif" in path.suffixes:
        atoms = [
            (found.atom.name == "CA" or found.residue.het_flag == "H", found.atom.pos.tolist())
            for model in structure_of(path)
            for found in model.all()
            if not found.atom.has_altloc()
        ]
    else:
        text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
        lines = [line for line in text.splitlines() if is_atom(line) and line[16] == " "]
        atoms = [(line[12:16].strip() == "CA" or line[0] == "H", xyz_of(line)) for line in lines]
    return {tuple(xyz) for is_fixed, xyz in atoms if is_fixed}, len({tuple(xyz) for _, xyz in atoms})


@pytest.mark.parametrize("name", EXPECTED)
def test_nothing_is_lost_and_nothing_floats(shared, tmp_path, name):
    path = shared / "data" / "wild" / name
    packed = maxprod.pack(path)
    assert tuple(packed.counts.values()) == EXPECTED[name]
    packed.write(tmp_path / name)
    (fixed, count), (fixed_after, count_after) = fixed_positions(path), fixed_positions(tmp_path / name)
    assert fixed <= fixed_after
    assert count_after >= count

    converted = structure_of(packed.text("mmcif"))
    assert sum(model.count_atom_sites() for model in converted) == len(packed.document.atoms)
    for residue in (residue for chain in converted[-1] for residue in chain if residue.het_flag == "A"):
        xyz = np.array([atom.pos.tolist() for atom in residue])
        gaps = np.sort(np.linalg.norm(xyz[:, None] - xyz, axis=2), axis=1)[:, 1]
        limits = [1.4 if atom.is_hydrogen() else 1.9 for atom in residue]
        assert (gaps < limits).all(), residue
        assert {atom.element.name for atom in residue} <= {"H", "C", "N", "O", "P", "S"}


@pytest.mark.parametrize("name", ["ca_only_1ubi.pdb", "old_format_ca_only_1gdr.ent"])
def test_alpha_carbon_traces_say_why_they_cannot_be_packed(shared, name):
    with pytest.raises(InputError, match="only CA atoms"):
        maxprod.pack(shared / "data" / "wild" / name)


def test_a_head_to_tail_peptide_has_no_ends(shared):
    assert (maxprod.pack(shared / "data" / "wild" / "cyclic_5vav.pdb").sites.following >= 0).all()
