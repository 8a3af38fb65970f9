"""toulbar2's cost function networks, where they are plain JSON with dense tables. Costs are energies."""

import json
from typing import Any

import numpy as np

from maxprod.errors import InputError, LimitError
from maxprod.inference.formats.source import Source
from maxprod.inference.graph import FactorGraph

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
        names, factors = list(variables), []
        place = "`functions`"
        for name, function in _by_name(model["functions"]).items():
            place = f"function {name!r}"
            if set(function) != {"scope", "costs"}:
                raise InputError(f"{place}: only dense tables, with just `scope` and `costs`, are read")
            scope = [
                names[item] if isinstance(item, int) and item >= 0 else item for item in function["scope"]
            ]
            costs = np.array(function["costs"], np.float64).reshape([counts[member] for member in scope])
            factors.append((scope, np.where(costs >= forbidden, np.inf, costs)))
        place = "`variables`"
        return FactorGraph.from_factors(variables, factors)
    except InputError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{place}: a field is missing or malformed ({error})") from error


def _by_name(items: Any) -> dict[str, Any]:
    return items if isinstance(items, dict) else {str(number): item for number, item in enumerate(items)}
