"""Discrete factor graphs, their solvers and their file formats."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from maxprod.inference.belief_propagation import Beliefs as Beliefs
    from maxprod.inference.belief_propagation import max_product as max_product
    from maxprod.inference.belief_propagation import sum_product as sum_product
    from maxprod.inference.graph import FactorGraph as FactorGraph
    from maxprod.inference.results import Marginals as Marginals
    from maxprod.inference.results import Solution as Solution
    from maxprod.inference.solvers import ALGORITHMS as ALGORITHMS
    from maxprod.inference.solvers import solve as solve

# Names load on first use, so that a caller pays only for the solvers that it runs.
_HOMES = {
    "ALGORITHMS": "solvers",
    "Beliefs": "belief_propagation",
    "FactorGraph": "graph",
    "Marginals": "results",
    "Solution": "results",
    "max_product": "belief_propagation",
    "solve": "solvers",
    "sum_product": "belief_propagation",
}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
