"""Bayesian networks in the Interchange Format (BIF 0.15). Probabilities are never renormalised."""

import math
import re
from contextlib import AbstractContextManager

import numpy as np

from maxprod.errors import InputError, LimitError
from maxprod.inference.formats.source import MAX_SPARSE_CELLS, Source, prefixing_errors
from maxprod.inference.graph import FactorGraph
from maxprod.inference.ragged import Floats

_IGNORED = re.compile(
    rb'//[^\r\n]*|/\*.*?(?:\*/|\Z)|(?<=[{;])\s*+property\s(?:"[^"]*"|[^;"])*+;?|("[^"]*")', re.S
)
_BLOCK = re.compile(rb"\s*+(network|variable|probability)\b([^{}]*+)\{((?:[^{}]++|\{[^{}]*+\})*+)\}", re.I)
_TYPE = re.compile(rb"\s*type\s+discrete\s*\[\s*(\d{1,9})\s*\]\s*\{([^}]*)\}\s*;\s*", re.I)
_ROW = re.compile(rb"\s*+(?:\(([^)]*+)\)|(table|default)\b)([^;]*+);", re.I)
_WORD = re.compile(r'"([^"]*)"|([^\s,|()"]+)')

States = dict[str, list[str]]


def parse(source: Source) -> FactorGraph:
    text = _IGNORED.sub(lambda match: match[1] or re.sub(rb"[^\r\n]", b" ", match[0]), source.content)
    variables: States = {}
    blocks, position = [], 0
    while block := _BLOCK.match(text, position):
        position = block.end()
        if block[1].lower() == b"probability":
            blocks.append(block)
        elif block[1].lower() == b"variable":
            with _at(source, block.start(1)):
                _declare(variables, _words(block[2]), block[3])
    if text[position:].strip() or not variables:
        with _at(source, len(text) - len(text[position:].lstrip())):
            raise InputError("expected a whole network, variable or probability block")
    factors, room = {}, MAX_SPARSE_CELLS
    for block in blocks:
        scope = _words(block[2])
        with _at(source, block.start(1)):
            if not scope or not all(name in variables for name in scope) or len(set(scope)) < len(scope):
                raise InputError(f"{scope} must be distinct, declared variables")
            if scope[0] in factors:
                raise InputError(f"{scope[0]!r} has a second probability block")
            room -= math.prod(len(variables[name]) for name in scope)
            if room < 0 or len(scope) > 32:
                raise LimitError(f"the tables pass the limit of {MAX_SPARSE_CELLS:,} cells or 32 variables")
        factors[scope[0]] = scope, _energies(_table(source, block, [variables[name] for name in scope]))
    if missing := [name for name in variables if name not in factors]:
        raise InputError(
            f"{source.line(len(text))}: the file ends with no probability block for {missing[0]!r}"
        )
    return FactorGraph.from_factors(variables, factors.values())


def _energies(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return 0 - np.log(probabilities)


def _at(source: Source, offset: int) -> AbstractContextManager[None]:
    return prefixing_errors(lambda: source.line(offset))


def _words(text: bytes) -> list[str]:
    return [quoted or bare for quoted, bare in _WORD.findall(text.decode(errors="replace"))]


def _declare(variables: States, names: list[str], body: bytes) -> None:
    if len(names) != 1 or not (declaration := _TYPE.fullmatch(body)):
        raise InputError("expected `variable NAME { type discrete [ COUNT ] { STATE, ... }; }`")
    states = _words(declaration[2])
    if names[0] in variables:
        raise InputError(f"{names[0]!r} is declared twice")
    if not 0 < int(declaration[1]) == len(states) == len(set(states)):
        raise InputError(f"{names[0]!r} declares {int(declaration[1])} states and names {len(set(states))}")
    variables[names[0]] = states


def _table(source: Source, block: re.Match[bytes], axes: list[list[str]]) -> Floats:
    """The child is the first axis, as in a `table` entry."""
    table = np.full([len(states) for states in axes], np.nan)
    numbers = [{state: number for number, state in enumerate(states)} for states in axes[1:]]
    position, default = block.start(3), None
    while row := _ROW.match(block.string, position, block.end(3)):
        position = row.end()
        with _at(source, row.start(3)):
            if row[1] is not None:
                column = table.T[tuple(_parent_states(_words(row[1]), numbers)[::-1])]
                if not math.isnan(column[0]):
                    raise InputError("this row repeats an earlier one")
                column[:] = _probabilities(row[3], len(table))
            elif row[2].lower() == b"table":
                table.flat[:] = _probabilities(row[3], table.size)
            else:
                default = _probabilities(row[3], len(table))
    if default is not None:
        np.copyto(table.T, default, where=np.isnan(table.T))
    with _at(source, position):
        if block.string[position : block.end(3)].strip():
            raise InputError("expected `(STATES) NUMBERS;`, `table NUMBERS;` or `default NUMBERS;` next")
        if np.isnan(table).any():
            raise InputError("this block lacks a row for some states of the parents")
    return table


def _parent_states(names: list[str], numbers: list[dict[str, int]]) -> list[int]:
    try:
        return [known[name] for name, known in zip(names, numbers, strict=True)]
    except (KeyError, ValueError) as error:
        raise InputError(f"{names} are not states of the block's {len(numbers)} parents") from error


def _probabilities(text: bytes, count: int) -> list[float]:
    try:
        values = [float(word) for word in text.replace(b",", b" ").split()]
    except ValueError as error:
        raise InputError(str(error)[:100]) from error
    if len(values) != count or not all(0 <= value < math.inf for value in values):
        raise InputError(f"expected {count} finite probabilities, none negative; found {len(values)} numbers")
    return values
