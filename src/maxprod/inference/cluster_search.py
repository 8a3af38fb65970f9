"""A reimplementation of the original SCWRL search (Bower, Cohen and Dunbrack 1997), for any graph.

Every variable starts at its best state on its own. Variables that clash form clusters. Each cluster is
searched exhaustively with all else held, and grows by the variables that it then clashes with. A cluster with
too many combinations is split at its best-connected variable.
"""

import numpy as np

from maxprod.inference.budget import Budget
from maxprod.inference.exhaustive import search_exhaustively
from maxprod.inference.graph import FactorGraph
from maxprod.inference.ragged import Ints, argmin_rows, reduce_rows
from maxprod.inference.reduction import component_labels, condition, parts
from maxprod.inference.results import Solution

_LARGEST_TO_EXPLORE = 40  # variables in a cluster whose keystone tries all its states


def cluster_search(
    graph: FactorGraph, *, clash: float = 1e-6, max_combinations: float = 1e7, budget: Budget | None = None
) -> Solution:
    """A factor clashes when its energy is more than `clash` above the lowest in its table."""
    budget = budget or Budget()
    assignment = argmin_rows(graph.unary, graph.state_starts)
    thresholds = reduce_rows(np.minimum, graph.tables, graph.table_starts).astype(np.float64) + clash
    active = np.zeros(graph.variable_count, bool)
    while not budget.exhausted:
        clashing = graph.scopes[(graph.layout.factor_energies(assignment) > thresholds).repeat(graph.arities)]
        if active[clashing].all():
            return Solution(assignment, graph.energy(assignment), "scwrl", converged=True)
        active[clashing] = True
        rest = condition(graph, ~active, assignment)
        clusters = _Clusters(np.log2(max_combinations), budget)
        assignment = rest.lift(clusters.solve(rest.graph, rest.project(assignment), explore=True))
    return Solution(assignment, graph.energy(assignment), "scwrl", converged=False)


class _Clusters:
    def __init__(self, max_bits: float, budget: Budget) -> None:
        self._max_bits, self._budget = max_bits, budget

    def solve(self, graph: FactorGraph, start: Ints, *, explore: bool) -> Ints:
        states = np.where(graph.degrees == 0, argmin_rows(graph.unary, graph.state_starts), start)
        for variables, cluster in parts(graph, np.where(graph.degrees == 0, 0, component_labels(graph) + 1)):
            if self._budget.exhausted or not cluster.factor_count:
                continue
            if np.log2(cluster.state_counts).sum() <= self._max_bits:
                states[variables] = search_exhaustively(cluster, states[variables], self._budget)[0]
            else:
                states[variables] = self._split(cluster, states[variables], explore=explore)
        return states

    def _split(self, cluster: FactorGraph, start: Ints, *, explore: bool) -> Ints:
        """Try each state of the first keystone. Later ones keep theirs, or this would be exponential."""
        keystones = np.argsort(-cluster.degrees, kind="stable")[: 1 + len(start) // 20]
        held, trial, first = np.bincount(keystones, minlength=len(start)) > 0, start.copy(), keystones[0]
        explore = explore and len(start) <= _LARGEST_TO_EXPLORE
        candidates = [start]
        for state in range(cluster.state_counts[first]) if explore else [start[first]]:
            trial[first] = state
            rest = condition(cluster, held, trial)
            candidates.append(rest.lift(self.solve(rest.graph, rest.project(trial), explore=False)))
        return min(candidates, key=cluster.energy)
