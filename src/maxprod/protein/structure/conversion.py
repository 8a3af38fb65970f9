"""To and from `gemmi.Structure`, and through it from one format to the other."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count, groupby, product
from string import ascii_lowercase, ascii_uppercase, digits

import gemmi
import numpy as np

from maxprod.errors import InputError
from maxprod.protein.residues import AMINO_ACIDS, KIND
from maxprod.protein.structure.cif_reader import block_of_atoms, parse_header
from maxprod.protein.structure.cif_writer import quoted, write_cif
from maxprod.protein.structure.columns import Column, decode, is_first, starts_run, tabulate
from maxprod.protein.structure.document import (
    ATOM,
    FARTHEST_COORDINATE,
    Atoms,
    Document,
    check_size,
    describe,
)
from maxprod.protein.structure.names import STANDARD_KINDS, Family, classify_residue, element_of
from maxprod.protein.structure.pdb_writer import check_fits

_NO_ATOMS = gemmi.MmcifOutputGroups(True, atoms=False)


@contextmanager
def gemmi_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise InputError(" ".join(str(error).split())) from None


def convert(document: Document) -> tuple[Document, list[str]]:
    """The document in the other format, and what that changed."""
    notes: list[str] = []
    if document.format == "mmcif":
        for atoms in document.models:
            check_fits(atoms, is_extended=False)
        with gemmi_errors():
            header = to_gemmi(replace(document, atoms=document.models[0])).make_pdb_headers()
        converted = Document("pdb", document.atoms, header.encode(), anisotropy=document.anisotropy)
    else:
        atoms, notes = _name_chains(document.atoms)
        converted = from_gemmi(to_gemmi(replace(document, atoms=atoms), document.atoms), "mmcif")
    if (document.before + document.after).count(b"\n") > 2 or document.bonds is not None:
        notes.append(
            "the header was converted: the cell, sequences, links, secondary structure and assemblies"
            " carry over, but remarks, CONECT records and score tables may not"
        )
    return converted, notes


def to_gemmi(document: Document, as_read: Atoms | None = None) -> gemmi.Structure:
    """`as_read` holds the same atoms under the chain names that the header uses, if those differ."""
    with gemmi_errors():
        if document.format == "mmcif":
            block = parse_header(write_cif(document))[block_of_atoms(document.before)]
            return gemmi.make_structure_from_block(block)
        if as_read is None:
            as_read, document = document.atoms, replace(document, atoms=_name_chains(document.atoms)[0])
        is_old = document.before[72:76] == document.before[62:66] != b""  # the entry's id ends every line
        structure = gemmi.read_pdb_string(decode(document.before), max_line_length=72 if is_old else 0)
        del structure[:]
        for model in _models(document):
            structure.add_model(model)
        if (blank := np.flatnonzero(as_read["chain"] == b"")).size:
            _rename_in_header(structure, decode(document.atoms["chain"][blank[0]]))
        structure.add_entity_types(overwrite=False)
        structure.assign_subchains(force=True)
        structure.setup_entities()
        return structure


def _models(document: Document) -> Iterator[gemmi.Model]:
    """A PDB file's atoms, with their segments, and with force fields' names known as polymer or water."""
    atoms, pieces = document.atoms, document.atoms.copy()
    # gemmi searches a whole chain for each residue that it reads, which takes minutes in a box of water.
    residues = np.cumsum(starts_run(atoms["number"], atoms["insertion"]))
    pieces["chain"] = np.cumsum(starts_run(atoms["chain"], residues // 64)).astype("S8")
    chains: list[bytes] = atoms["chain"].tolist()
    segments = atoms["segment"]
    types = tabulate(_entity_type, object, atoms["residue"], atoms["element"], atoms["hetero"])
    for read in to_gemmi(Document("mmcif", pieces, b"data_atoms\n", anisotropy=document.anisotropy)):
        model = gemmi.Model(read.num)
        for name, parts in groupby(read, lambda part: decode(chains[part[0][0].serial - 1])):
            chain = gemmi.Chain(name)
            for residue in (residue for part in parts for residue in part):
                row = residue[0].serial - 1
                residue.segment, residue.entity_type, residue.subchain = decode(segments[row]), types[row], ""
                chain.add_residue(residue)
            model.add_chain(chain)
        yield model


def _entity_type(residue: bytes, first_element: bytes, hetero: bool) -> gemmi.EntityType:
    family = classify_residue(residue)[0]
    if family == Family.SOLVENT and first_element in (b"O", b"H"):
        return gemmi.EntityType.Water
    return gemmi.EntityType.Polymer if family == Family.STANDARD and not hetero else gemmi.EntityType.Unknown


def _rename_in_header(structure: gemmi.Structure, name: str) -> None:
    structure.rename_chain("", name)
    for entity in structure.entities:
        entity.name = entity.name or name
    for generator in (generator for assembly in structure.assemblies for generator in assembly.generators):
        generator.chains = [chain.replace("NULL", name) or name for chain in generator.chains]


def _name_chains(atoms: Atoms) -> tuple[Atoms, list[str]]:
    """Name blank chains, and those that only a segment id or a TER record tells from their namesakes."""
    starts = starts_run(*(atoms[key] for key in ("model", "part", "chain", "segment", "number", "insertion")))
    heads, residue = atoms[starts], np.cumsum(starts) - 1
    is_unique = is_first(*(heads[key] for key in ("model", "chain", "number", "insertion")))
    if is_unique.all() and (heads["chain"] != b"").all():
        return atoms, []
    pieces = starts_run(heads["model"], heads["part"], heads["chain"], heads["segment"])
    pieces[1:] |= ~is_unique[1:] & (heads["number"][1:] < heads["number"][:-1])
    names, renamed, stated = heads["chain"].copy(), {}, set(heads["chain"].tolist())
    for piece in np.split(np.arange(len(heads)), np.flatnonzero(pieces)[1:]):
        first = heads[piece[0]]
        if piece[0] == 0 or first["model"] != heads["model"][piece[0] - 1]:
            current: dict[tuple[bytes, bytes], bytes] = {}
            used: defaultdict[bytes, set[tuple[int, bytes]]] = defaultdict(set)
            free = (name for name in _chain_names() if name not in stated and name not in used)
        chain, segment = first["chain"], first["segment"]
        places = set(heads[["number", "insertion"]][piece].tolist())
        name = current.get((chain, segment), chain)
        if not name or not places.isdisjoint(used[name]):
            name = segment if segment and segment not in stated and segment not in used else next(free)
            renamed[name] = f"{decode(name)} from {describe(first)}"
        names[piece] = current[chain, segment] = name
        used[name] |= places
    atoms = atoms.copy()
    atoms["chain"] = names[residue]
    listed = ", ".join(list(renamed.values())[:8]) + (", ..." if len(renamed) > 8 else "")
    return atoms, [f"named chains that mmCIF could not tell apart: {listed}"] if renamed else []


def _chain_names() -> Iterator[bytes]:
    letters = ascii_uppercase + ascii_lowercase + digits
    return ("".join(name).encode() for size in count(1) for name in product(letters, repeat=size))


def from_gemmi(structure: gemmi.Structure, format: str | None = None) -> Document:
    """The structure is not changed. It takes the PDB format only if it has blank chains or segment ids."""
    check_size(sum(model.count_atom_sites() for model in structure))
    with gemmi_errors():
        structure = structure.clone()
        structure.setup_entities()
        residues = [residue for model in structure for chain in model for residue in chain if len(residue)]
        if not residues:
            raise InputError("the structure has no atoms")
        atoms = _flatten(structure)
        sizes = np.array([len(residue) for residue in residues])
        for residue in residues:  # or force fields' names would not align with the declared sequence
            if (
                residue.name not in KIND
                and (kind := STANDARD_KINDS.get(residue.name.encode()))
                and "CA" in residue
            ):
                residue.name = AMINO_ACIDS[kind]
        structure.assign_label_seq_id(force=all(residue.label_seq is None for residue in residues))

        def spread(values: list[str]) -> Column:
            return np.repeat(np.array([value.encode() for value in values]), sizes)

        atoms["segment"] = spread([residue.segment for residue in residues])
        is_polymer = np.repeat(
            [residue.entity_type == gemmi.EntityType.Polymer for residue in residues], sizes
        )
        subchains = spread([residue.subchain for residue in residues]).astype("S8")
        atoms["part"], atoms["terminated"] = np.cumsum(starts_run(subchains, atoms["chain"])), is_polymer
        anisotropy = _anisotropy(residues, sizes)
        if not format and ((atoms["segment"] != b"") | (atoms["chain"] == b"")).any():
            return Document("pdb", atoms, structure.make_pdb_headers().encode(), anisotropy=anisotropy)
        entities = {subchain: entity.name for entity in structure.entities for subchain in entity.subchains}
        columns = {
            "label_asym_id": quoted(subchains, b"."),
            "label_entity_id": quoted(spread([entities.get(each.subchain, "") for each in residues]), b"."),
            "label_seq_id": spread([str(residue.label_seq or ".") for residue in residues]),
        }
        header = structure.make_mmcif_document(_NO_ATOMS).as_string().encode()
        return Document("mmcif", atoms, header, anisotropy=anisotropy, columns=columns)


def _flatten(structure: gemmi.Structure) -> Atoms:
    flat = gemmi.FlatStructure(structure)
    flat.strings_as_numbers = False
    atoms = np.zeros(len(flat), ATOM)
    atoms["xyz"], atoms["number"], atoms["model"] = flat.pos, flat.resnums, flat.model_num
    atoms["occupancy"], atoms["b_factor"] = (
        np.round(values.astype(float), 4) for values in (flat.occ, flat.b_iso)
    )
    atoms["name"], atoms["residue"], atoms["chain"] = flat.atom_names, flat.residue_names, flat.chain_ids
    atoms["altloc"], atoms["insertion"] = flat.altlocs.view("S1"), np.strings.strip(flat.icodes.view("S1"))
    atoms["element"] = tabulate(
        element_of, "S2", atoms["residue"], atoms["name"], np.asarray(flat.element_names)
    )
    atoms["charge"], atoms["hetero"] = flat.charge, flat.het_flags == ord("H")
    atoms["row"], atoms["serial"] = np.arange(len(atoms)), -1
    is_usable = (np.abs(atoms["xyz"]) < FARTHEST_COORDINATE).all(axis=1)
    if not (is_usable := is_usable & np.isfinite(atoms["occupancy"] + atoms["b_factor"])).all():
        atom = atoms[is_usable.argmin()]
        raise InputError(
            f"{describe(atom)}: {decode(atom['name'])} has a value that is not finite, or out of range"
        )
    return atoms


def _anisotropy(residues: list[gemmi.Residue], sizes: Column) -> Column | None:
    has_any = np.array([residue[0].aniso.nonzero() for residue in residues])
    if not has_any.any():
        return None
    anisotropy = np.zeros((sizes.sum(), 6), np.float32)
    chosen = (residue for residue, flag in zip(residues, has_any, strict=True) if flag)
    anisotropy[np.repeat(has_any, sizes)] = [
        atom.aniso.elements_pdb() for residue in chosen for atom in residue
    ]
    anisotropy[~anisotropy.any(axis=1)] = np.nan
    return anisotropy
