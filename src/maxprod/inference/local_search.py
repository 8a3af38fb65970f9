"""Improving a configuration: one variable at a time, or all but a cutset at once."""

import numpy as np

from maxprod.inference.budget import STEP_WORK, Budget, OutOfTimeError
from maxprod.inference.graph import FactorGraph
from maxprod.inference.junction_tree import JunctionTree
from maxprod.inference.local_kernel import move_each
from maxprod.inference.ordering import hold_cutset
from maxprod.inference.ragged import Ints
from maxprod.inference.reduction import softened

_MAX_SWEEPS = 10
_CLIQUE_CELLS = 2**11


def descend(graph: FactorGraph, assignment: Ints) -> Ints:
    """Iterated conditional modes."""
    assignment = assignment.copy()
    for _ in range(_MAX_SWEEPS):
        if not move_each(graph.layout, assignment, graph.unary.copy()):
            break
    return assignment


def search_neighbourhoods(graph: FactorGraph, assignment: Ints, patience: int, budget: Budget) -> Ints:
    """Hold a random cutset and solve the rest exactly, until `patience` rounds in a row gain nothing."""
    soft, generator = softened(graph), np.random.default_rng(0)
    energy, failures = soft.energy(assignment), 0
    while failures < patience and not budget.exhausted:
        noise = generator.uniform(1, 3, soft.variable_count)
        rest, plan = hold_cutset(soft, assignment, _CLIQUE_CELLS, noise)
        budget.spend(plan.work + STEP_WORK)
        try:
            assignment = rest.lift(JunctionTree(plan, budget).decode())
        except OutOfTimeError:
            break
        previous, energy = energy, soft.energy(assignment)
        failures = 0 if energy < previous - 1e-9 else failures + 1
    return assignment
