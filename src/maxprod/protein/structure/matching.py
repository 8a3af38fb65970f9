"""Finding the residues that selections, mutations and sequences mean."""

import numpy as np

from maxprod.errors import InputError
from maxprod.protein.geometry import ideal_beta_carbons
from maxprod.protein.residues import AMINO_ACIDS, KIND, ONE_LETTER
from maxprod.protein.selections import Span, parse_mutations, parse_selection
from maxprod.protein.sequences import clean_letters
from maxprod.protein.sites import Flags, Indices
from maxprod.protein.structure.columns import Column, decode, flags_at, is_first
from maxprod.protein.structure.document import Atoms, describe
from maxprod.protein.structure.names import Family
from maxprod.protein.structure.protein import Protein
from maxprod.protein.structure.proximity import is_within


def select(protein: Protein, text: str) -> Flags:
    """The layout's residues that a selection names. Solvent counts only where nothing else matches."""
    layout = protein.layout
    selected = np.zeros(len(layout.heads), bool)
    for span in parse_selection(text):
        found = _match(layout.heads, span)
        solute = found & (layout.families != Family.SOLVENT)
        selected |= solute if solute.any() else found
    return selected


def _match(heads: Atoms, span: Span) -> Flags:
    in_chain = np.ones(len(heads), bool) if span.chain is None else heads["chain"] == span.chain
    if span.chain and not in_chain.any():
        in_chain = heads["segment"] == span.chain
    if not in_chain.any():
        names = np.where(heads["chain"] == b"", heads["segment"], heads["chain"])
        listed = ", ".join(decode(name) or "(blank)" for name in names[is_first(names)][:20])
        raise InputError(f"{span.text} matches nothing: the chains are {listed}")
    numbers, (first, first_code), (last, last_code) = heads["number"], span.first, span.last
    found: Flags = in_chain & (numbers >= first) & (numbers <= last)
    near, codes = (
        numbers[found],
        np.array([code.upper() for code in heads["insertion"][found].tolist()], "S1"),
    )
    found[found] = ((near > first) | (codes >= first_code)) & ((near < last) | (codes <= last_code))
    if not found.any():
        ends = f"{numbers[in_chain].min()} to {numbers[in_chain].max()}"
        raise InputError(f"{span.text} matches nothing: no such residue among those numbered {ends}")
    return found


def _letters(protein: Protein, residues: Column) -> Column:
    """One-letter codes, with X for a modified residue that has no parent."""
    kinds, families = protein.layout.kinds[residues], protein.layout.families[residues]
    letters = np.frombuffer(ONE_LETTER.encode(), "S1")[kinds]
    return np.where((kinds == KIND["GLY"]) & (families != Family.STANDARD), b"X", letters)


def apply_mutations(protein: Protein, text: str) -> Indices:
    """The kind that each site is to have, or -1 where no mutation names it."""
    heads, kinds = protein.layout.heads.take(protein.amino_acids), np.full(len(protein.kinds), -1, np.int32)
    site_of = protein.per_residue(np.arange(len(kinds)), -1)
    for place, wild_type, kind in parse_mutations(text):
        found = np.flatnonzero(_match(heads, place))
        if len(found) > 1:
            listed = ", ".join(map(describe, heads[found[:4]]))
            raise InputError(f"{place.text} could mean {listed}: name one chain or segment")
        residue, head = protein.amino_acids[found[0]], heads[found[0]]
        letter = decode(_letters(protein, residue[None])[0])
        parent = AMINO_ACIDS[protein.layout.kinds[residue]] if letter != "X" else letter
        if wild_type not in (letter, parent, decode(head["residue"])):
            raise InputError(
                f"{place.text} has the wrong wild type: the residue is {describe(head)} ({letter})"
            )
        if site_of[residue] < 0:
            raise InputError(f"{place.text} cannot be built: {describe(head)} has no usable N, CA and C")
        if kinds[site_of[residue]] not in (-1, kind):
            raise InputError(f"{describe(head)} is mutated twice, to different amino acids")
        kinds[site_of[residue]] = kind
    return kinds


def apply_sequence(protein: Protein, text: str) -> tuple[Indices, Flags]:
    """The kind that each site changes to (or -1), and whether its letter is in lower case."""
    written, residues = _line_up(protein, clean_letters(text))
    letters, own = np.frombuffer(written.upper().encode(), "S1"), _letters(protein, residues)
    is_lower = np.frombuffer(written.encode(), "S1") != letters
    is_standard = protein.layout.families[residues] == Family.STANDARD
    differs = (letters != own) & (is_standard | (letters != b"X"))
    is_site = flags_at(protein.residues, len(protein.layout.heads))[residues]
    for fault, cause in (
        (letters == b"X", "X stands only for a modified residue or a gap"),
        (is_lower, "lower case keeps a residue"),
        (~is_site, "it has no usable backbone"),
    ):
        if (differs & fault).any():
            at = int((differs & fault).argmax())
            found = describe(protein.layout.heads[residues[at]])
            raise InputError(
                f"letter {at + 1} of the sequence is {written[at]}, but the residue is {found}, and {cause}"
            )
    kinds = np.full(len(protein.layout.heads), -1, np.int32)
    kinds[residues[differs]] = [ONE_LETTER.index(letter) for letter in decode(letters[differs].tobytes())]
    return kinds[protein.residues], flags_at(residues[is_lower], len(kinds))[protein.residues]


def _line_up(protein: Protein, letters: str) -> tuple[str, Column]:
    """The letters and their residues. Other programs leave some residues out, or fill gaps with X."""
    is_standard = protein.layout.families[protein.residues] == Family.STANDARD
    for written in (letters, letters.replace("X", "").replace("x", "")):
        for residues in (protein.amino_acids, protein.residues, protein.residues[is_standard]):
            if len(written) == len(residues):
                return written, residues
    raise InputError(
        f"the sequence has {len(letters)} letters and the structure {len(protein.amino_acids)} amino acids:"
        " give one letter for each, all chains together in file order"
    )


def shell(protein: Protein, centre: Flags, radius: float) -> Flags:
    """The sites with a heavy atom within `radius` of one in the layout's residues `centre`."""
    layout = protein.layout
    # A side chain that is not there yet counts by its CB.
    bare = np.flatnonzero(np.isnan(protein.side_chains[:, 0, 0]) & (protein.kinds != KIND["GLY"]))
    xyz = np.concatenate([layout.xyz[layout.is_heavy], ideal_beta_carbons(protein.backbone[bare])])
    owners = np.append(layout.residue[layout.is_heavy], protein.residues[bare])
    inner = xyz[centre[owners]]
    near = centre.copy()
    if len(inner):
        in_box = ((xyz >= inner.min(axis=0) - radius) & (xyz <= inner.max(axis=0) + radius)).all(axis=1)
        outer = np.flatnonzero(in_box & ~centre[owners])
        near[owners[outer[is_within(xyz[outer], inner, radius)]]] = True
    return near[protein.residues]
