"""Awkward residues: alternates, modifications, force fields' names, and bonds that hold side chains."""

import numpy as np
import pytest
from structure_text import (
    BACKBONE,
    atoms_of,
    entry,
    hetero,
    moved_residues,
    name_of,
    number_of,
    placed,
    positions_of,
    put,
    shifted,
    structure_of,
    with_status,
    xyz_of,
)

import maxprod
from maxprod.protein.structure import read_protein


def atom(lines, number, name):
    (line,) = (line for line in lines if (number_of(line), name_of(line)) == (number, name))
    return line


def beyond(lines, number, parent, name, length):
    """A point on the line from one atom through another."""
    start, end = (xyz_of(atom(lines, number, each)) for each in (parent, name))
    return end + length * (end - start) / np.linalg.norm(end - start)


def replaced(lines, number, change):
    """With one residue's lines changed."""
    own = [line for line in lines if number_of(line) == number]
    start = lines.index(own[0])
    return lines[:start] + change(own) + lines[start + len(own) :]


def conformer(lines, label, occupancy):
    return [put(put(line, 17, label), 55, f"{occupancy:6.2f}") for line in lines]


def test_the_best_occupied_conformation_is_packed_and_kept_residues_keep_all(protein, save):
    path = save(
        replaced(protein, 6, lambda own: conformer(shifted(own, 0.2), "A", 0.3) + conformer(own, "B", 0.7))
    )
    packed = maxprod.pack(path)
    assert packed.text() == maxprod.pack(save(protein)).text()
    assert "dropped all but one alternate conformation: LYS A:6" in packed.warnings
    assert len(structure_of(maxprod.pack(path, keep="6").text())[0][0][5]) == 18


def test_alternates_of_different_amino_acids_share_their_backbone(protein, save):
    def serine_or_threonine(own):
        serine = [put(line, 18, "SER") for line in (*own[:5], put(own[5], 13, " OG "))]
        return serine[:4] + conformer(serine[4:], "A", 0.4) + conformer(own[4:], "B", 0.6)

    packed = maxprod.pack(save(replaced(protein, 7, serine_or_threonine)))
    assert packed.text() == maxprod.pack(save(protein)).text()


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda lines: replaced(lines, 6, lambda own: own + own[4:]),
        lambda lines: sorted(lines, key=lambda line: name_of(line) not in (*BACKBONE, "OXT")),
        lambda lines: [put(line, 13, name_of(line).ljust(4))[:66] for line in lines],
        lambda lines: [put(line, 77, "CA") if name_of(line) == "CA" else line for line in lines],
    ],
    ids=["repeated atoms", "side chains at the end", "no elements", "alpha carbons called calcium"],
)
def test_untidy_atom_records_give_the_tidy_result(protein, save, rewrite):
    tidy, found = (atoms_of(maxprod.pack(save(lines)).text()) for lines in (protein, rewrite(protein)))
    assert {key: (atom.pos.tolist(), atom.element) for key, atom in found.items()} == {
        key: (atom.pos.tolist(), atom.element) for key, atom in tidy.items()
    }


def test_neighbours_with_one_number_stay_apart(protein, save):
    packed = maxprod.pack(save(replaced(protein, 38, lambda own: [put(line, 23, "  37") for line in own])))
    assert packed.counts == {"packed": 76, "kept": 0, "skipped": 0}
    assert packed.text().count("\nATOM") + 1 == len(protein)


def test_force_field_names_are_packed_and_kept(protein, save):
    def charmm(line):
        line = put(line, 18, {68: "HSD ", 21: "ASPP", 6: "LYN "}.get(number_of(line), line[17:21]))
        atoms = {("ILE", "CD1"): " CD ", (76, "O"): " OT1", (76, "OXT"): " OT2"}
        name = atoms.get((line[17:20], name_of(line))) or atoms.get((number_of(line), name_of(line)))
        return put(line, 13, name or line[12:16])

    packed = maxprod.pack(save([*map(charmm, protein)]))
    assert packed.warnings == ()
    expected = [charmm(line) for line in maxprod.pack(save(protein)).text().splitlines()[: len(protein)]]
    assert packed.text().splitlines()[: len(protein)] == expected
    assert structure_of(packed.text("mmcif"))[0]["A"][20].name == "ASPP"


@pytest.mark.parametrize("parted_by", ["segment", "TER", "nothing"])
def test_blank_chains_stay_apart(backbone, save, parted_by):
    lines = []
    for index, segment in enumerate(("PROA", "PROB")):
        copy = [put(line, 22, " ") for line in shifted(backbone, [60 * index, 0, 0])]
        lines += [put(line, 73, segment if parted_by == "segment" else "    ") for line in copy]
        lines += ["TER"] * (parted_by == "TER")
    packed = maxprod.pack(save(lines))
    assert packed.counts["packed"] == 152
    assert {line[21] for line in packed.text().splitlines() if line.startswith("ATOM")} == {" "}
    notes = packed.write(path := save("", ".cif"))
    assert [len(chain) for chain in structure_of(path)[0]] == [76, 76]
    assert "named chains" in notes[0]
    if parted_by == "segment":
        assert maxprod.pack(save(lines), only="PROB:1-5").counts["packed"] == 5


def selenium(own):
    renamed = [put(put(line, 13, "SE  "), 77, "SE") if name_of(line) == "SD" else line for line in own]
    return [put(put(line, 1, "HETATM"), 18, "MSE") for line in renamed]


def test_modified_residues_stay_in_the_chain_as_they_are(protein, save):
    phosphorus = put(
        placed(put(atom(protein, 65, "OG"), 13, " P  "), beyond(protein, 65, "CB", "OG", 1.6)), 77, " P"
    )
    lines = replaced(replaced(protein, 1, selenium), 65, lambda own: [*own, phosphorus])
    lines = replaced(lines, 59, lambda own: [put(line, 18, "ZZZ") for line in own])
    packed = maxprod.pack(path := save(lines))
    assert with_status(packed, "kept") == {("A", "1"), ("A", "59"), ("A", "65")}
    assert not moved_residues(path, packed.text()) & with_status(packed, "kept")
    assert packed.sites.previous.tolist() == list(range(-1, 75))
    assert 15 in packed.sites.obstacle_elements


def test_a_truncated_selenomethionine_is_completed(backbone, save):
    atoms = atoms_of(maxprod.pack(save(replaced(backbone, 1, selenium))).text())
    assert atoms["A", "1", "SE"].element.name == "Se"
    for neighbour in ("CG", "CE"):
        assert atoms["A", "1", "SE"].pos.dist(atoms["A", "1", neighbour].pos) == pytest.approx(1.95, abs=0.01)


def test_d_residues_with_l_names_are_kept(protein, save):
    path = save([placed(line, -xyz_of(line)) for line in protein])
    packed = maxprod.pack(path)
    assert entry(packed, 3)["reason"] == "D amino acid"
    assert not moved_residues(path, packed.text())


def test_atoms_left_by_a_renamed_residue_are_dropped_with_a_note(protein, save):
    packed = maxprod.pack(save(replaced(protein, 45, lambda own: [put(line, 18, "SER") for line in own])))
    assert [atom.name for atom in structure_of(packed.text())[0][0][44]] == [*BACKBONE, "CB", "OG"]
    assert packed.warnings == ("dropped atoms that the residue type lacks: SER A:45",)


def test_a_missing_oxygen_is_placed_and_a_missing_carbon_skips_its_residue(protein, save):
    absent = {(10, "O"), (76, "O"), (30, "C")}
    path = save([line for line in protein if (number_of(line), name_of(line)) not in absent])
    packed = maxprod.pack(path)
    for number in (10, 76):
        found = positions_of(packed.text())["A", str(number), "O"]
        assert np.linalg.norm(found - xyz_of(atom(protein, number, "O"))) < 0.25
    assert with_status(packed, "skipped") == {("A", "30")}
    assert ("A", "30") not in moved_residues(path, packed.text())
    assert len(packed.warnings) == 2


def test_chain_breaks_and_ring_closures_go_by_distance(backbone, save):
    gapped = [line for line in backbone if number_of(line) != 20]
    renumbered = [put(line, 23, f"{number_of(line) * 3:4}") for line in gapped]
    assert np.flatnonzero(read_protein(save(renumbered)).following < 0).tolist() == [18, 74]
    out_of_order = read_protein(save(backbone[40:] + backbone[:40]))
    assert (out_of_order.following[75], out_of_order.previous[0], out_of_order.previous[66]) == (0, 75, -1)


def test_a_free_amino_acid_is_a_ligand(protein, save):
    ligand = [put(put(line, 1, "HETATM"), 23, " 300") for line in shifted(protein[:8], [40, 0, 0])]
    packed = maxprod.pack(path := save(protein + ligand))
    assert len(packed.report()["residues"]) == 76
    assert len(packed.sites.obstacles) == 8
    assert ("A", "300") not in moved_residues(path, packed.text())


@pytest.mark.parametrize(
    ("name", "residue", "distance", "is_held"),
    [
        ("ZN+2", "ZN2", 2.1, True),
        ("CA", "CA", 2.4, True),
        ("ZN", "ZN", 3.4, False),
        (" C1", "LIG", 1.45, True),
        (" C1", "LIG", 2.3, False),
        (" O", "HOH", 1.45, False),
        ("SOD", "SOD", 2.4, False),
    ],
)
def test_side_chains_bound_to_metals_and_ligands_stay(protein, save, name, residue, distance, is_held):
    path = save([*protein, hetero(name, residue, 200, beyond(protein, 68, "CG", "NE2", distance))])
    packed = maxprod.pack(path)
    assert with_status(packed, "kept") == ({("A", "68")} if is_held else set())
    assert (("A", "68") in moved_residues(path, packed.text())) != is_held


def test_a_declared_link_holds_a_side_chain_only_if_it_can_be_true(protein, save):
    link = "LINK         NE2 HIS A  68                 K     K A 200     1555   {}555  3.20"
    for distance, image, is_held in ((3.2, 1, True), (9, 1, False), (9, 2, True)):
        ion = hetero(" K", "K", 200, beyond(protein, 68, "CG", "NE2", distance), "K")
        packed = maxprod.pack(save([link.format(image), *protein, ion]))
        assert (entry(packed, 68)["status"] == "kept") == ("LINK" in packed.text()) == is_held


def test_an_undeclared_isopeptide_bond_holds_its_lysine(protein, save):
    donor = [put(line, 22, "B") for line in protein if number_of(line) == 76 and name_of(line) != "OXT"]
    donor = shifted(donor, beyond(protein, 48, "CE", "NZ", 1.33) - xyz_of(atom(donor, 76, "C")))
    assert entry(maxprod.pack(save(protein + donor)), 48)["reason"] == "bonded to GLY B:76"


def test_undeclared_disulfides_are_kept(examples):
    assert read_protein(examples / "6wqa.cif.gz").linked.sum() == 8


@pytest.mark.parametrize("format", ["pdb", "mmcif"])
def test_disulfides_found_from_a_backbone_are_declared(urokinase, save, format):
    structure = structure_of(urokinase)
    known = {frozenset(map(str, (link.partner1, link.partner2))) for link in structure.connections}
    structure.connections.clear()
    for residue in (residue for chain in structure[0] for residue in chain):
        del residue[4:]
    text = structure.make_pdb_string() if format == "pdb" else structure.make_mmcif_document().as_string()
    written = structure_of(maxprod.pack(save(text)).text(format))
    declared = {frozenset(map(str, (link.partner1, link.partner2))) for link in written.connections}
    assert len(declared & known) >= 3
    for link in written.connections:
        first, second = (written[0].find_cra(end).atom for end in (link.partner1, link.partner2))
        assert first.pos.dist(second.pos) == pytest.approx(link.reported_distance, abs=0.01)


def test_ligands_that_share_a_force_fields_name_are_ligands(protein, save):
    cyanide = [hetero(" C", "CYN", 200, [0, 0, 0]), hetero(" N", "CYN", 200, [1.2, 0, 0])]
    chlorophyll = [hetero("MG", "CLA", 201, [5, 0, 0]), hetero(" CHA", "CLA", 201, [8, 0, 0])]
    solvent = [hetero("CLA", "CLA", 202, [12, 0, 0]), hetero(" MW", "SOL", 203, [15, 0, 0])]
    packed = maxprod.pack(save(protein + cyanide + chlorophyll + solvent))
    assert packed.sites.obstacle_elements.tolist() == [6, 7, 12, 6]
    assert packed.counts["skipped"] == 0
