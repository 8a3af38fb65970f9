"""Every solver by name."""

from typing import Any

from maxprod import inference
from maxprod.errors import InputError
from maxprod.inference.budget import Budget
from maxprod.inference.graph import FactorGraph
from maxprod.inference.ragged import argmin_rows
from maxprod.inference.results import Solution

ALGORITHMS = ("exact", "max-product", "sum-product", "gbp", "mean-field", "junction-tree", "dee", "scwrl")


def solve(
    graph: FactorGraph,
    algorithm: str = "exact",
    *,
    time_limit: float | None = None,
    work_limit: float | None = None,
    **options: Any,
) -> Solution:
    """The configuration of lowest energy that `algorithm` finds."""
    budget = Budget(time_limit, work_limit)
    if algorithm == "max-product":
        return inference.max_product(graph, budget=budget, **options)
    if algorithm == "sum-product":
        beliefs = inference.sum_product(graph, budget=budget, **options)
        assignment = argmin_rows(-beliefs.marginals, graph.state_starts)
        return Solution(assignment, graph.energy(assignment), algorithm, beliefs.converged)
    raise InputError(f"unknown algorithm {algorithm!r}; choose from {', '.join(ALGORITHMS)}")
