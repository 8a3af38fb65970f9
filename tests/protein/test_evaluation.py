import json
import runpy
import shutil

import gemmi
import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

from maxprod import InputError, evaluate
from maxprod.cli.main import maxprod
from maxprod.protein.clashes import ATOM_NAMES, find_clashes
from maxprod.protein.residues import KIND


@pytest.fixture
def native(examples):
    return examples / "1ubi.pdb"


@pytest.fixture
def edited(native, tmp_path):
    def save(change):
        structure = gemmi.read_structure(str(native))
        change(structure[0][0])
        structure.write_pdb(str(tmp_path / "edited.pdb"))
        return tmp_path / "edited.pdb"

    return save


def turn(residue, axis, atoms, degrees):
    start, end = (np.array(residue[name][0].pos.tolist()) for name in axis)
    rotation = Rotation.from_rotvec((end - start) / np.linalg.norm(end - start) * degrees, degrees=True)
    for name in atoms:
        residue[name][0].pos = gemmi.Position(*(rotation.apply(residue[name][0].pos.tolist() - end) + end))


def test_a_moved_and_renamed_copy_is_perfect(native, edited):
    def move(chain):
        chain.name = "Q"
        for atom in (atom for residue in chain for atom in residue):
            atom.pos = gemmi.Position(atom.pos.y, atom.pos.z, atom.pos.x + 7)

    result = evaluate(native, edited(move))
    assert (result.pooled.residues, result.pooled.chi1, result.pooled.recovery) == (68, 100, 100)
    assert result.pooled.rmsd < 1e-3
    assert result.buried.residues + result.exposed.residues == 68 > result.exposed.residues > 30


def test_known_errors_are_measured(native, edited):
    def spoil(chain):
        turn(chain[19], ("CA", "CB"), ["OG"], 30)
        turn(chain[56], ("CA", "CB"), ["OG"], -120)
        turn(chain[3], ("CB", "CG"), ["CD1", "CD2", "CE1", "CE2", "CZ"], 180)
        turn(chain[24], ("CB", "CG"), ["OD1", "ND2"], 180)

    result = evaluate(native, edited(spoil))
    serine = result.by_residue["SER"]
    assert (serine.residues, serine.chi12) == (3, None)
    assert (serine.chi1, serine.recovery, serine.chi_errors[0]) == pytest.approx(
        (200 / 3, 100 / 3, 50), abs=0.05
    )
    assert (result.by_residue["PHE"].recovery, result.by_residue["ASN"].recovery) == (100, 50)
    assert (result.pooled.recovery, result.per_target.recovery) == pytest.approx((6500 / 68, 6600 / 68))


@pytest.mark.parametrize(
    ("first", "second", "limit"),
    [
        ("LEU CD1", "LEU CD2", 3.015),
        ("SER OG", "ASP OD1", 2.091),
        ("ASP OD1", "ASP OD2", 2.691),
        ("CYS SG", "CYS SG", 0),
    ],
)
def test_clash_distances(first, second, limit):
    for distance in (max(limit - 0.01, 0.01), limit + 0.01):
        kinds, atoms = np.int32([KIND[first[:3]], KIND[second[:3]]]), np.full((2, 14, 3), np.nan, np.float32)
        atoms[0, ATOM_NAMES[kinds[0]] == first[4:]] = 0
        atoms[1, ATOM_NAMES[kinds[1]] == second[4:]] = distance, 0, 0
        assert len(find_clashes(kinds, atoms)) == (distance < limit)


def test_predictions_that_would_flatter_are_refused(native, edited, examples, tmp_path):
    with pytest.raises(InputError, match="PHE A:4 lacks side-chain atoms"):
        evaluate(native, edited(lambda chain: chain[3].trim_to_alanine()))
    with pytest.raises(InputError, match=r"only \d+ of the 76 residues"):
        evaluate(native, examples / "6wqa.cif.gz")
    with pytest.raises(InputError, match=r"no prediction for .*1ubi"):
        evaluate(examples, tmp_path)


def test_the_command_pairs_folders_by_name(native, tmp_path):
    for folder in ("native", "predicted"):
        (tmp_path / folder).mkdir()
    shutil.copy(native, tmp_path / "native" / "one.v2.PDB")
    (tmp_path / "native" / "notes.txt").write_text("not a structure")
    gemmi.read_structure(str(native)).make_mmcif_document().write_file(
        str(tmp_path / "predicted" / "one.v2.cif")
    )
    arguments = ["evaluate", str(tmp_path / "native"), str(tmp_path / "predicted")]
    assert (
        json.loads(CliRunner().invoke(maxprod, [*arguments, "--json"]).stdout)["targets"]["one.v2"]["chi1"]
        == 100
    )
    table = CliRunner().invoke(maxprod, arguments).stdout.splitlines()
    assert table[1].split()[:6] == ["pooled", "68", "100.0", "100.0", "100.0", "0.000"]


def test_agrees_with_the_reference_scorer(shared):
    folders = shared / "data/casp/casp15", shared / "data/casp/casp15_alphafold"
    expected = runpy.run_path(str(shared / "tools/score.py"))["score"](*folders)
    result = evaluate(*folders)
    figures = {name: getattr(result.pooled, name) for name in ("chi1", "chi12", "recovery", "rmsd")}
    figures |= {"target_rmsd": result.per_target.rmsd, "target_recovery": result.per_target.recovery}
    figures |= {"target_chi1_error": result.per_target.chi_errors[0], "clashes": result.clashes}
    assert figures == pytest.approx(expected, rel=1e-4)
