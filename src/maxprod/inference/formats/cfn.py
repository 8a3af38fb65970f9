"""toulbar2's cost function networks, as plain JSON with dense or sparse tables. Costs are energies."""

import json
import math
from typing import Any

import numpy as np

from maxprod.errors import InputError, LimitError
from maxprod.inference.formats.source import MAX_SPARSE_CELLS, Source
from maxprod.inference.graph import FactorGraph
from maxprod.inference.ragged import Floats

_MAX_UNNAMED_STATES = 10**6


def parse(source: Source) -> FactorGraph:
    try:
        model = json.loads(source.content)
    except (ValueError, RecursionError) as error:
        raise InputError(f"is not JSON: {error}") from error
    place = "`problem`"
    try:
        bound = model["problem"]["mustbe"]
        if not bound.startswith("<"):
            raise InputError(f"{place}: only minimisation (`mustbe` with <) is read")
        forbidden = float(bound[1:])
        place = "`variables`"
        variables = _by_name(model["variables"])
        counts = {name: given if isinstance(given, int) else len(given) for name, given in variables.items()}
        if sum(map(abs, counts.values())) > _MAX_UNNAMED_STATES + len(source.content):
            raise LimitError(f"{place}: declares more states than the file could hold costs for")
        names, factors, room = list(variables), [], MAX_SPARSE_CELLS
        place = "`functions`"
        for name, function in _by_name(model["functions"]).items():
            place = f"function {name!r}"
            if set(function) - {"defaultcost"} != {"scope", "costs"} or not isinstance(
                function["costs"], list
            ):
                raise InputError(f"{place}: only tables, with `scope` and a list of `costs`, are read")
            scope = [
                names[item] if isinstance(item, int) and item >= 0 else item for item in function["scope"]
            ]
            shape = [counts[member] for member in scope]
            room -= math.prod(shape)
            if room < 0:
                raise LimitError(f"{place}: the tables pass the limit of {MAX_SPARSE_CELLS:,} cells")
            if "defaultcost" in function:
                costs = _sparse_table(function, shape, [variables[member] for member in scope])
            else:
                costs = np.array(function["costs"], np.float64).reshape(shape)
            factors.append((scope, np.where(costs >= forbidden, np.inf, costs)))
        place = "`variables`"
        return FactorGraph.from_factors(variables, factors)
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{place}: a field is missing or malformed ({error})") from error


def _sparse_table(function: dict[str, Any], shape: list[int], domains: list[Any]) -> Floats:
    """`costs` holds a state (a name or a number) of each variable and then a cost, over and over."""
    table, entries, step = np.full(shape, float(function["defaultcost"])), function["costs"], len(shape) + 1
    for start in range(0, len(entries), step):
        *states, cost = entries[start : start + step]
        cell = [
            domain.index(state) if isinstance(state, str) else state
            for state, domain in zip(states, domains, strict=True)
        ]
        table.flat[np.ravel_multi_index(cell, shape)] = float(cost)
    return table


def _by_name(items: Any) -> dict[str, Any]:
    return items if isinstance(items, dict) else {str(number): item for number, item in enumerate(items)}
