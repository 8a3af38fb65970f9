"""The syntax of selections ("A:10-20,B") and mutations ("A:Y42W")."""

import re
from typing import NamedTuple

from maxprod.errors import InputError
from maxprod.protein.residues import KIND, ONE_LETTER

_POSITION = r"(-?\d{1,9})([A-Za-z]?)"
_LAST_CODE = b"\xff"


class Span(NamedTuple):
    """Residues from `first` to `last`, each a number and an insertion code, in one chain or (None) in any."""

    text: str
    chain: bytes | None
    first: tuple[int, bytes] = (-(2**31), b"")
    last: tuple[int, bytes] = (2**31 - 1, _LAST_CODE)


class Mutation(NamedTuple):
    place: Span
    wild_type: str
    kind: int


def _items(text: str, what: str) -> list[tuple[str, bytes | None, str]]:
    """Each item of a list, the chain that it names, and what follows the chain."""
    items = re.findall(r"[^\s,;]+", re.sub(r"\s+-\s+|(?<=:)\s+", lambda gap: gap[0].strip(), text))
    if not items:
        raise InputError(f"the {what} is empty")
    parts = (item.rpartition(":") for item in items)
    return [(chain + colon + rest, chain.encode() if colon else None, rest) for chain, colon, rest in parts]


def parse_selection(text: str) -> list[Span]:
    """Chains (`A`), residues (`A:42`, `H:82A`) and ranges (`A:-3-20`). A number continues the last chain."""
    spans, current = [], None
    for item, chain, rest in _items(text, "selection"):
        match = re.fullmatch(f"{_POSITION}(?:-{_POSITION})?", rest)
        if match:
            current = current if chain is None else chain
            first = last = int(match[1]), match[2].upper().encode()
            if match[3]:
                last = int(match[3]), match[4].upper().encode() or _LAST_CODE
            if last < first:
                raise InputError(f"the range {item!r} ends before it starts")
            spans.append(Span(item, current, first, last))
        elif chain is None or not rest:
            current = rest.encode() if chain is None else chain
            spans.append(Span(item, current))
        else:
            raise InputError(f"cannot read the selection {item!r}: write A, A:42, H:82A or A:10-20")
    return spans


def parse_mutations(text: str) -> list[Mutation]:
    """`A:Y42W`, `H:S82AW` or `A:TYR42TRP`. The chain may be left out where the number is unique."""
    mutations = []
    for item, chain, rest in _items(text, "list of mutations"):
        match = re.fullmatch(f"([A-Z]{{3}}|[A-Z]){_POSITION}([A-Z]{{3}}|[A-Z])", rest.upper())
        if not match:
            raise InputError(f"cannot read the mutation {item!r}: write A:Y42W, or H:S82AW for residue 82A")
        wild_type, number, code, new = match.groups()
        kind = KIND.get(new, ONE_LETTER.find(new) if len(new) == 1 else -1)
        if kind < 0:
            raise InputError(f"the mutation {item!r} asks for {new}, which is not one of the 20 amino acids")
        position = int(number), code.encode()
        mutations.append(Mutation(Span(item, chain, position, position), wild_type, kind))
    return mutations
