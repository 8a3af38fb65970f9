"""What packing changed beyond side chains: notes for the user, and edits for the header."""

from dataclasses import dataclass, replace

import numpy as np

from maxprod.protein.contacts import NeighbourSearch
from maxprod.protein.geometry import lengths
from maxprod.protein.residues import BACKBONE_ATOMS
from maxprod.protein.sites import Floats, Indices
from maxprod.protein.structure.bonds import id_columns
from maxprod.protein.structure.columns import Column, find, flags_at
from maxprod.protein.structure.document import AtomId, Atoms, Document, Link, Note
from maxprod.protein.structure.names import HYDROGEN, STRAY, Family, O
from maxprod.protein.structure.plan import Plan, Reason
from maxprod.protein.structure.rebuilding import residue_names

_SOLVENT_CLASH = 2.2
_BACKBONE = {name.encode() for name in (*BACKBONE_ATOMS, "OXT")}


@dataclass(frozen=True)
class Edits:
    """Changes to a header.

    Attributes
    ----------
    sequence
        An atom of each amino acid, with its name as it was.
    new_names
        For each of those, its new name if it is mutated, else empty.
    stale
        The links that no longer hold.
    bridges, bridge_lengths : (k, 2), (k,)
        An atom of each cysteine of the disulfides to declare.
    """

    sequence: Atoms
    new_names: Column
    stale: list[Link]
    bridges: Atoms
    bridge_lengths: Floats


def update_header(
    document: Document, links: list[Link], plan: Plan, side_chains: Floats, disulfides: Indices
) -> tuple[Document, list[Note]]:
    """Bring the sequence and link records into line with a packing of the first model."""
    if not (links or len(disulfides) or plan.mutated.any()):
        return document, []
    protein, heads = plan.protein, plan.protein.heads
    table = tuple(heads[field] for field in AtomId._fields[:3])
    sites = find(table, id_columns([end for link in links for end in link.ends])[:3]).reshape(-1, 2)
    in_side_chain = np.array([[end.name not in _BACKBONE for end in link.ends] for link in links], bool)
    is_touched = (np.append(plan.sites.movable, False)[sites] & in_side_chain.reshape(-1, 2)).any(axis=1)
    declared, formed = (tuple(np.sort(pairs, axis=1).T) for pairs in (sites, disulfides))
    is_stale = is_touched & (find(formed, declared) < 0)
    undeclared = disulfides[find(declared, formed) < 0]
    if not (is_stale.any() or len(undeclared) or plan.mutated.any()):
        return document, []

    sulfurs = np.where(
        plan.sites.movable[undeclared, None], side_chains[undeclared, 1], plan.sites.kept[undeclared, 1]
    )
    new_names = np.where(protein.per_residue(plan.mutated), residue_names(plan), b"")
    edits = Edits(
        protein.layout.heads.take(protein.amino_acids),
        new_names[protein.amino_acids],
        [link for link, stale in zip(links, is_stale, strict=True) if stale],
        heads[undeclared],
        lengths(sulfurs[:, 0] - sulfurs[:, 1]),
    )
    if document.format == "pdb":
        from maxprod.protein.structure.pdb_header import edit_pdb_header

        document = replace(document, before=edit_pdb_header(document.before, edits))
    else:
        from maxprod.protein.structure.cif_header import edit_cif_header

        document = edit_cif_header(document, edits)
    unlinked = flags_at(sites[is_stale], len(heads) + 1)[:-1] & plan.sites.movable
    return document, [
        Note("removed link records that no longer hold", heads[unlinked])
    ] if unlinked.any() else []


def notes_on(plan: Plan, side_chains: Floats) -> list[Note]:
    """Everything in one model that was left alone, dropped, added or renamed without the user's asking."""
    protein, layout = plan.protein, plan.protein.layout
    is_rebuilt, is_mutated = protein.per_residue(plan.sites.movable), protein.per_residue(plan.mutated)
    is_skipped = flags_at(protein.amino_acids, len(layout.heads))
    is_skipped[protein.residues] = False
    is_stray = (layout.slots >= STRAY) & layout.chosen
    is_renamed = (residue_names(plan) != layout.heads["residue"]) & ~is_mutated
    findings = {
        "skipped residues without a usable N, CA and C": is_skipped,
        "kept modified and D amino acids as they were": protein.per_residue(plan.reasons >= Reason.MODIFIED),
        "dropped all but one alternate conformation": is_rebuilt
        & layout.residues_with(~layout.chosen & ~layout.repeated),
        "dropped repeated atoms": layout.residues_with(layout.repeated),
        "dropped atoms that the residue type lacks": is_rebuilt
        & ~is_mutated
        & layout.residues_with(is_stray),
        "added the missing backbone O": is_rebuilt & (layout.rows[:, O] < 0),
        "gave a full set of hydrogens to completed side chains": is_rebuilt
        & protein.per_residue(protein.truncated)
        & layout.residues_with(layout.slots == HYDROGEN),
        "lost their disulfide partner to a mutation": protein.per_residue(plan.freed),
        "renamed CYS": is_renamed,
        "solvent that now clashes with a side chain": _clashing_solvent(plan, side_chains),
    }
    notes = [Note(message, layout.heads[found]) for message, found in findings.items() if found.any()]
    if not plan.sites.movable.any():
        notes.append(Note("nothing was packed, as every side chain is kept", protein.heads))
    return notes


def _clashing_solvent(plan: Plan, side_chains: Floats) -> Column:
    layout = plan.protein.layout
    rows = np.flatnonzero(layout.is_heavy & (layout.families == Family.SOLVENT)[layout.residue])
    if len(rows):
        built = side_chains[~np.isnan(side_chains[..., 0])]
        rows = rows[np.diff(NeighbourSearch(built, _SOLVENT_CLASH).around(layout.xyz[rows]).starts) > 0]
    return flags_at(layout.residue[rows], len(layout.heads))
