import gemmi
import numpy as np
import pytest

from maxprod.protein import geometry
from maxprod.protein.residues import AMINO_ACIDS, ATOM_COUNTS, HAS_CHI, KIND, PARENT_ATOMS, SIDE_CHAIN_ATOMS
from maxprod.protein.structure import read_protein

BACKBONE = np.array([[-0.525, 1.363, 0], [0, 0, 0], [1.526, 0, 0], [2.15, -1.06, 0]], np.float32)
RING_CLOSURES = {
    "HIS": [("CE1", "NE2", 1.32)],
    "PHE": [("CE2", "CZ", 1.39)],
    "TYR": [("CE2", "CZ", 1.38)],
    "TRP": [("NE1", "CE2", 1.37), ("CZ3", "CH2", 1.40)],
    "PRO": [("CD", "N", 1.47)],
}
PLANES = {
    "HIS": "CB CG ND1 CD2 CE1 NE2",
    "PHE": "CB CG CD1 CD2 CE1 CE2 CZ",
    "TYR": "CB CG CD1 CD2 CE1 CE2 CZ OH",
    "TRP": "CB CG CD1 CD2 NE1 CE2 CE3 CZ2 CZ3 CH2",
    "ARG": "CD NE CZ NH1 NH2",
    "ASP": "CB CG OD1 OD2",
    "ASN": "CB CG OD1 ND2",
    "GLU": "CG CD OE1 OE2",
    "GLN": "CG CD OE1 NE2",
}


def build(name, joints):
    kinds = np.array([KIND[name]], np.int32)
    xyz = geometry.build_side_chains(kinds, BACKBONE[None], np.array([joints], np.float32))[0]
    return dict(zip(("N", "CA", "C", "O", *SIDE_CHAIN_ATOMS[name]), [*BACKBONE, *xyz], strict=False))


def handedness(centre, a, b, c):
    return np.sign(np.dot(a - centre, np.cross(b - centre, c - centre)))


@pytest.mark.parametrize("name", AMINO_ACIDS)
def test_bonds_angles_planes_and_chirality(name):
    atoms = build(name, [0.5, -0.6] if name == "PRO" else [-1.1, 2.9, 1.0, -1.6])
    parents = {"CA": "N", **PARENT_ATOMS[name]}
    for atom, parent in PARENT_ATOMS[name].items():
        low, high = (1.78, 1.83) if "S" in atom[0] + parent[0] else (1.22, 1.55)
        assert low < np.linalg.norm(atoms[atom] - atoms[parent]) < high
        angle = gemmi.calculate_angle(*(gemmi.Position(*atoms[a]) for a in (atom, parent, parents[parent])))
        assert 99 < np.degrees(angle) < 135
    for first, second, length in RING_CLOSURES.get(name, []):
        assert np.linalg.norm(atoms[first] - atoms[second]) == pytest.approx(length, abs=0.025)
    if name in PLANES:
        points = np.array([atoms[atom] for atom in PLANES[name].split()])
        assert np.linalg.svd(points - points.mean(0))[1][2] < 0.01
    # Signs of the chiral volumes in the CCP4 monomer library.
    if name != "GLY":
        assert handedness(*(atoms[a] for a in ("CA", "N", "CB", "C"))) == -1
    branches = {
        "THR": ("CB CA OG1 CG2", 1),
        "ILE": ("CB CA CG1 CG2", 1),
        "VAL": ("CB CA CG1 CG2", -1),
        "LEU": ("CG CB CD1 CD2", -1),
    }
    if name in branches:
        assert handedness(*(atoms[a] for a in branches[name][0].split())) == branches[name][1]


def test_a_crystal_structure_is_rebuilt_from_its_own_chi_angles(examples):
    protein = read_protein(examples / "6wqa.cif.gz")
    chis = geometry.measure_chis(protein.kinds, protein.backbone, protein.side_chains)
    whole = (~np.isnan(chis) == HAS_CHI[protein.kinds]).all(1)
    built = geometry.build_side_chains(protein.kinds, protein.backbone, np.nan_to_num(chis))
    assert np.nanmean(np.linalg.norm(built - protein.side_chains, axis=2)[whole]) < 0.2
    open_chains = whole & (protein.kinds != KIND["PRO"])
    errors = geometry.wrap(geometry.measure_chis(protein.kinds, protein.backbone, built) - chis)
    assert np.nanmax(np.abs(errors[open_chains])) < 1e-3


def test_dihedrals_agree_with_gemmi():
    points = np.random.default_rng(0).normal(size=(50, 4, 3)).astype(np.float32)
    expected = [gemmi.calculate_dihedral(*(gemmi.Position(*p) for p in four)) for four in points]
    assert geometry.dihedrals(*points.transpose(1, 0, 2)) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["ARG", "ILE", "TRP", "THR"])
@pytest.mark.parametrize("joint", range(geometry.JOINTS))
def test_levers_are_the_derivatives_of_positions(name, joint):
    kinds, backbone = np.array([KIND[name]], np.int32), BACKBONE[None]
    joints = np.array([[-1.1, 2.9, 1.0, -1.6, 0.02, -0.03, 0.04]], np.float32)
    nudge = np.eye(geometry.JOINTS, dtype=np.float32)[joint] * 0.01
    before, here, after = (
        geometry.build_side_chains(kinds, backbone, joints + k * nudge) for k in (-1, 0, 1)
    )
    frames, levers = geometry.frames_and_levers(kinds, backbone, here)
    expected = ((after - before) / 0.02)[0, 1 : ATOM_COUNTS[KIND[name]]]
    assert np.einsum("ak,akx->ax", levers[:, joint], frames) == pytest.approx(expected, abs=2e-3)
