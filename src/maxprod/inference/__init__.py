"""Discrete factor graphs, their solvers and their file formats."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from maxprod.inference.belief_propagation import Beliefs as Beliefs
    from maxprod.inference.belief_propagation import max_product as max_product
    from maxprod.inference.belief_propagation import sum_product as sum_product
    from maxprod.inference.budget import Budget as Budget
    from maxprod.inference.budget import TooWideError as TooWideError
    from maxprod.inference.dead_ends import eliminate_dead_ends as eliminate_dead_ends
    from maxprod.inference.formats import read_model as read_model
    from maxprod.inference.formats.uai import read_evidence as read_evidence
    from maxprod.inference.formats.uai import read_result as read_result
    from maxprod.inference.formats.uai import write_model as write_model
    from maxprod.inference.graph import FactorGraph as FactorGraph
    from maxprod.inference.junction_tree import max_marginals as max_marginals
    from maxprod.inference.optima import Optima as Optima
    from maxprod.inference.optima import Subnetwork as Subnetwork
    from maxprod.inference.ranking import m_best as m_best
    from maxprod.inference.results import LogPartition as LogPartition
    from maxprod.inference.results import Marginals as Marginals
    from maxprod.inference.results import Samples as Samples
    from maxprod.inference.results import Solution as Solution
    from maxprod.inference.sampling import sample as sample
    from maxprod.inference.solvers import ALGORITHMS as ALGORITHMS
    from maxprod.inference.solvers import log_partition as log_partition
    from maxprod.inference.solvers import marginals as marginals
    from maxprod.inference.solvers import solve as solve
    from maxprod.inference.summary import Summary as Summary
    from maxprod.inference.summary import summarise as summarise
    from maxprod.inference.ties import tied_optima as tied_optima

# Names load on first use, so that a caller pays only for the solvers that it runs.
_HOMES = {
    "ALGORITHMS": "solvers",
    "Beliefs": "belief_propagation",
    "Budget": "budget",
    "FactorGraph": "graph",
    "LogPartition": "results",
    "Marginals": "results",
    "Optima": "optima",
    "Samples": "results",
    "Solution": "results",
    "Subnetwork": "optima",
    "Summary": "summary",
    "TooWideError": "budget",
    "eliminate_dead_ends": "dead_ends",
    "log_partition": "solvers",
    "m_best": "ranking",
    "marginals": "solvers",
    "max_marginals": "junction_tree",
    "max_product": "belief_propagation",
    "read_evidence": "formats.uai",
    "read_model": "formats",
    "read_result": "formats.uai",
    "sample": "sampling",
    "solve": "solvers",
    "sum_product": "belief_propagation",
    "summarise": "summary",
    "tied_optima": "ties",
    "write_model": "formats.uai",
}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
