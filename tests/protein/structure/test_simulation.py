"""OpenMM as the judge: packed structures match its force field's templates and geometry, and minimise."""

import io
import random
import re

import numpy as np
import pytest
from structure_text import ALL_TWENTY, atoms_of, hetero, is_atom, name_of, positions_of, put, structure_of

import maxprod

openmm = pytest.importorskip("openmm")
app, unit = pytest.importorskip("openmm.app"), pytest.importorskip("openmm.unit")


@pytest.fixture(scope="module")
def force_field():
    return app.ForceField("amber14/protein.ff14SB.xml")


def protonated(text, force_field, variants=None):
    loaded = app.PDBFile(io.StringIO(text))
    model = app.Modeller(loaded.topology, loaded.positions)
    model.deleteWater()
    random.seed(0)
    model.addHydrogens(force_field, variants=variants, platform=openmm.Platform.getPlatformByName("CPU"))
    app.PDBFile.writeFile(model.topology, model.positions, written := io.StringIO(), keepIds=True)
    return written.getvalue()


@pytest.fixture(scope="module")
def peptide(ubiquitin_file, force_field):
    """A hairpin with all twenty amino acids, and hydrogens from OpenMM."""
    structure = structure_of(ubiquitin_file)
    del structure[0][0][20:]
    structure.connections.clear()
    text = maxprod.pack(structure, sequence="ARNDCQEGHILKMFSTWYPV").text()
    return protonated(with_terminal_oxygen(text), force_field)


def with_terminal_oxygen(text):
    structure = structure_of(text)
    last = structure[0][0][-1]
    ca, c, o = (np.array(last[name][0].pos.tolist()) for name in ("CA", "C", "O"))
    axis = (c - ca) / np.linalg.norm(c - ca)
    oxygen = last["O"][0].clone()
    oxygen.name = "OXT"
    oxygen.pos.fromlist(c + 2 * axis * (axis @ (o - c)) - (o - c))
    last.add_atom(oxygen)
    return structure.make_pdb_string()


def assert_sound(text, force_field):
    """Every residue has a template, and bonds and angles to side chains and hydrogens are near its values."""
    loaded = app.PDBFile(io.StringIO(text))
    system = force_field.createSystem(loaded.topology)
    xyz, atoms = loaded.getPositions(asNumpy=True) / unit.angstrom, list(loaded.topology.atoms())
    forces = {type(force).__name__: force for force in system.getForces()}
    bonds, angles = forces["HarmonicBondForce"], forces["HarmonicAngleForce"]
    for a, b, length, _ in map(bonds.getBondParameters, range(bonds.getNumBonds())):
        error = np.linalg.norm(xyz[a] - xyz[b]) - length / unit.angstrom
        assert abs(error) < 0.12, (atoms[a], atoms[b])
    for a, b, c, angle, _ in map(angles.getAngleParameters, range(angles.getNumAngles())):
        arms = xyz[[a, c]] - xyz[b]
        found = np.degrees(np.arccos(arms[0] @ arms[1] / np.linalg.norm(arms, axis=1).prod()))
        assert abs(found - angle.value_in_unit(unit.degree)) < 18, (atoms[a], atoms[b], atoms[c])
    return loaded, system


def test_hydrogens_are_rebuilt_with_their_names_and_order(peptide, force_field, save):
    written = maxprod.pack(
        save(peptide), frame=save([hetero(" C", "LIG", 1, positions_of(peptide)["A", "12", "NZ"])])
    ).text()
    assert list(atoms_of(written)) == list(atoms_of(peptide))
    before, after = positions_of(peptide), positions_of(written)
    assert all(before[key] == after[key] for key in before if key[2] in ("H", "HA", "H2", "H3"))
    assert before["A", "12", "HZ1"] != after["A", "12", "HZ1"]
    assert_sound(written, force_field)


@pytest.mark.parametrize("shift", [7, 14, 16])
def test_mutants_get_the_hydrogens_of_their_new_type(peptide, force_field, save, shift):
    letters = (ALL_TWENTY * 2)[shift : shift + 20]  # Pro lands where phi allows it: at 8, 1 and 19
    assert_sound(maxprod.pack(save(peptide), sequence=letters).text(), force_field)


def test_protonation_states_survive(peptide, force_field, save):
    states = {3: "ASH", 6: "GLH", 8: "HIP", 11: "LYN"}
    given = protonated(peptide, force_field, [states.get(index) for index in range(20)])
    written = maxprod.pack(save(given)).text()
    assert {("A", "4", "HD2"), ("A", "9", "HD1"), ("A", "9", "HE2")} <= atoms_of(written).keys()
    assert_sound(written, force_field)


def test_unnamed_hydrogens_are_replaced_by_a_named_set(peptide, force_field, save):
    lines = [
        put(line, 13, " H  ") if is_atom(line) and name_of(line)[:2] in ("HB", "HG") else line
        for line in peptide.splitlines()
    ]
    packed = maxprod.pack(save(lines))
    assert packed.warnings[0].startswith("added, removed or renamed hydrogens: ALA A:1")
    assert_sound(packed.text(), force_field)


def test_a_file_with_polar_hydrogens_gets_no_others(peptide, save):
    polar = [line for line in peptide.splitlines() if is_atom(line) and not re.match("H.", name_of(line))]
    residue = structure_of(maxprod.pack(save(polar), mutate="A:P19N").text())[0][0][18]
    assert [atom.name for atom in residue if atom.is_hydrogen()] == ["H", "HD21", "HD22"]


def test_a_cysteine_that_loses_its_partner_gains_a_hydrogen(urokinase, force_field, save):
    structure = structure_of(urokinase)
    structure.remove_waters()
    structure[0].remove_chain("U")
    for residue in structure[0][0]:
        residue.remove_atom("OXT", "*") if "OXT" in residue else None
    given = protonated(with_terminal_oxygen(structure.make_pdb_string()), force_field)
    written = maxprod.pack(save(given), mutate="P:C1A").text()
    assert ("P", "10", "HG") in atoms_of(written).keys() - atoms_of(given).keys()
    assert_sound(written, force_field)


def test_a_packed_protein_minimises(peptide, force_field, save):
    loaded, system = assert_sound(maxprod.pack(save(peptide)).text(), force_field)
    context = openmm.Context(
        system, openmm.VerletIntegrator(0.001), openmm.Platform.getPlatformByName("Reference")
    )
    context.setPositions(loaded.positions)
    openmm.LocalEnergyMinimizer.minimize(context, maxIterations=100)
    assert context.getState(getEnergy=True).getPotentialEnergy() < 0 * unit.kilojoule_per_mole
