"""Dead-end elimination: removing the states that another state always beats."""

import numpy as np

from maxprod.inference.budget import Budget
from maxprod.inference.dead_end_kernel import DeadEnds
from maxprod.inference.graph import FactorGraph
from maxprod.inference.ragged import Mask, reduce_rows
from maxprod.inference.reduction import Reduction, restrict

_MAX_SWEEPS = 100


def eliminate_dead_ends(
    graph: FactorGraph, *, margin: float = 0.0, alive: Mask | None = None, budget: Budget | None = None
) -> Reduction:
    """Remove states from those `alive`, keeping an optimum and all that is less than `margin` above it."""
    budget = budget or Budget()
    alive = graph.unary < np.inf if alive is None else alive & (graph.unary < np.inf)
    if reduce_rows(np.logical_or, alive, graph.state_starts).all():
        kernel = DeadEnds(graph.layout, alive.view(np.uint8), margin)
        for sweep in range(_MAX_SWEEPS):
            if budget.exhausted:
                break
            removed = kernel.sweep(sweep % 2)
            budget.spend(kernel.work)
            if removed <= 0:
                break
    return restrict(graph, alive)
