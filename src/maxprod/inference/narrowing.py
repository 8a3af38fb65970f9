"""Shrinking a graph around a known optimum, while keeping every configuration that comes close to it."""

import numpy as np

from maxprod.inference.budget import STEP_WORK, Budget
from maxprod.inference.dead_ends import eliminate_dead_ends
from maxprod.inference.dual import Dual
from maxprod.inference.exact import Outcome, Search, Tuning
from maxprod.inference.graph import FactorGraph
from maxprod.inference.ragged import Ints, Mask
from maxprod.inference.reduction import Reduction

_ROUNDS = 15


def narrow(graph: FactorGraph, optimum: Ints, window: float, budget: Budget) -> Reduction:
    """Remove states that are in no configuration less than `window` above `optimum`."""
    reduction = eliminate_dead_ends(graph, margin=window, budget=budget)
    ceiling = graph.energy(optimum) + window
    while reduction.graph.factor_count and not budget.exhausted:
        budget.spend(STEP_WORK)
        dual = Dual(reduction.graph, budget)
        dual.ascend(_ROUNDS)
        known = Outcome.of(dual.graph, reduction.project(optimum), dual.bound)
        floors = Search(budget, Tuning()).solve_core(dual, known, np.inf)[1]
        alive = dual.reduced_costs() + floors.repeat(dual.graph.state_counts) <= ceiling
        if alive.all():
            break
        reduction = reduction.then(
            eliminate_dead_ends(reduction.graph, margin=window, alive=alive, budget=budget)
        )
        if alive.mean() > 0.9:
            break
    return reduction


def keystone(graph: FactorGraph, optimum: Ints, eligible: Mask, budget: Budget) -> int:
    """The variable whose fixing should help `narrow` most."""
    dual = Dual(graph, budget)
    dual.ascend(_ROUNDS)
    return dual.loosest(optimum, eligible)


def with_state(graph: FactorGraph, variable: int, state: int, *, present: bool = True) -> Mask:
    """The states left once a variable is made to take a state, or to avoid it."""
    alive = np.ones(len(graph.unary), bool)
    own = alive[graph.state_starts[variable] : graph.state_starts[variable + 1]]
    own[:] = not present
    own[state] = present
    return alive
