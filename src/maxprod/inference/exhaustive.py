"""Dead-end elimination followed by exhaustive search of what is left."""

import numpy as np

from maxprod.inference.budget import STEP_WORK, Budget
from maxprod.inference.dead_ends import eliminate_dead_ends
from maxprod.inference.exhaustive_kernel import Enumeration
from maxprod.inference.graph import FactorGraph
from maxprod.inference.local_search import descend
from maxprod.inference.ragged import Ints, argmin_rows, reduce_rows
from maxprod.inference.reduction import component_labels, parts
from maxprod.inference.results import Solution

_STEPS_AT_ONCE = 20_000
_WORK_PER_STEP = 50
_DEFAULT_WORK = 2e9  # what is left is often beyond any exhaustive search


def search_exhaustively(graph: FactorGraph, start: Ints, budget: Budget) -> tuple[Ints, bool]:
    """The best configuration found, never worse than `start`, and whether the search finished."""
    order = graph.layout.breadth_first(np.array([graph.degrees.argmax()]))[0]
    depths = reduce_rows(np.maximum, order.argsort()[graph.scopes], graph.scope_starts)
    lowest = reduce_rows(np.minimum, graph.unary, graph.state_starts)[order]
    lowest += np.bincount(depths, reduce_rows(np.minimum, graph.tables, graph.table_starts), len(order))
    rest, best = np.append(lowest[:0:-1].cumsum()[::-1], 0), start.copy()
    search = Enumeration(graph.layout, order, order[depths], rest, best)
    ceiling = graph.energy(start) - graph.constant
    budget.spend(STEP_WORK)
    while not budget.exhausted:
        if search.advance(_STEPS_AT_ONCE, ceiling):
            return best, True
        budget.spend(_STEPS_AT_ONCE * _WORK_PER_STEP)
    return best, False


def dead_end_search(graph: FactorGraph, *, budget: Budget | None = None) -> Solution:
    """A proved optimum if the search finishes. Given no limit, it gives up within seconds."""
    budget = budget or Budget()
    if budget.unlimited:
        budget.work_left = _DEFAULT_WORK
    reduction = eliminate_dead_ends(graph, budget=budget)
    left = reduction.graph
    states, finished = descend(left, argmin_rows(left.unary, left.state_starts)), True
    for variables, component in parts(left, component_labels(left)):
        states[variables], finished = search_exhaustively(component, states[variables], budget)
        if not finished:
            break
    assignment = reduction.lift(states)
    energy = graph.energy(assignment)
    return Solution(assignment, energy, "dee", finished, energy if finished else None, finished)
