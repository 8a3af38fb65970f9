"""The M lowest configurations, in order.

The configurations are partitioned into regions, taken in order of their optima. Each is narrowed to what
could still make the list, and then enumerated on its junction tree or, if too wide, split on one variable.
"""

import heapq
from collections.abc import Iterable, Iterator
from itertools import count, islice

import numpy as np

from maxprod.errors import InputError
from maxprod.inference.budget import Budget, OutOfTimeError
from maxprod.inference.exact import exact, rounding
from maxprod.inference.graph import FactorGraph
from maxprod.inference.junction_tree import JunctionTree
from maxprod.inference.narrowing import keystone, narrow, with_state
from maxprod.inference.ordering import Plan, best_plan, hold_cutset
from maxprod.inference.ragged import Ints
from maxprod.inference.reduction import Reduction, restrict
from maxprod.inference.results import Solution

_NEIGHBOURHOOD_CELLS = 2**9


def m_best(
    graph: FactorGraph,
    m: int,
    *,
    time_limit: float | None = None,
    work_limit: float | None = None,
    budget: Budget | None = None,
    max_tree_cells: float = 1e7,
) -> list[Solution]:
    """The `m` lowest allowed configurations, or all if there are fewer. `optimal` marks a proved rank."""
    if m < 1:
        raise InputError(f"m must be at least 1, not {m}")
    ranking = _Ranking(graph, m, budget or Budget(time_limit, work_limit), max_tree_cells)
    unseen = ranking.search()
    solutions = []
    for energy, assignment in ranking.found:
        proved = unseen >= energy - rounding(energy)
        solutions.append(Solution(assignment, energy, "exact", proved, energy if proved else unseen, proved))
    return solutions


class _Ranking:
    def __init__(self, graph: FactorGraph, m: int, budget: Budget, max_tree_cells: float) -> None:
        self._graph, self._m, self._budget, self._max_tree_cells = graph, m, budget, max_tree_cells
        self.found: list[tuple[float, Ints]] = []
        self._regions: list[tuple[float, int, Reduction, Ints]] = []
        self._serial = count()

    def search(self) -> float:
        """Fill `found`, and return a bound on the energy of all that was not examined."""
        self._open(restrict(self._graph))
        if self.found:  # the optimum's neighbours give a first, nearly final, ceiling
            rest, plan = hold_cutset(
                self._graph, self.found[0][1], min(_NEIGHBOURHOOD_CELLS, self._max_tree_cells)
            )
            self._record(map(rest.lift, self._enumerate(plan, Budget())))
        while self._regions and self._regions[0][0] < self._ceiling() - rounding(self._ceiling()):
            bound, _, region, optimum = heapq.heappop(self._regions)
            try:
                if not self._budget.exhausted:
                    self._explore(region, optimum, bound)
            except OutOfTimeError:
                return bound
            if self._budget.exhausted:
                return bound
        return np.inf

    def _ceiling(self) -> float:
        return self.found[-1][0] if len(self.found) == self._m else np.inf

    def _record(self, assignments: Iterable[Ints]) -> None:
        known = {assignment.tobytes() for _, assignment in self.found}
        fresh = [(self._graph.energy(item), item) for item in assignments if item.tobytes() not in known]
        allowed = self.found + [entry for entry in fresh if entry[0] < np.inf]
        self.found = sorted(allowed, key=lambda entry: entry[0])[: self._m]

    def _open(self, region: Reduction) -> None:
        solution = exact(region.graph, budget=self._budget)
        self._record([region.lift(solution.assignment)])
        heapq.heappush(self._regions, (solution.bound, next(self._serial), region, solution.assignment))

    def _explore(self, region: Reduction, optimum: Ints, energy: float) -> None:
        narrowed = narrow(
            region.graph, optimum, self._ceiling() - energy + 2 * rounding(energy), self._budget
        )
        region, optimum, graph = region.then(narrowed), narrowed.project(optimum), narrowed.graph
        plan = best_plan(graph, self._max_tree_cells, self._budget)
        if plan.cells <= self._max_tree_cells:
            self._record(map(region.lift, self._enumerate(plan, self._budget)))
            return
        variable = keystone(graph, optimum, graph.state_counts > 1, self._budget)
        agreeing = restrict(graph, with_state(graph, variable, optimum[variable]))
        heapq.heappush(
            self._regions, (energy, next(self._serial), region.then(agreeing), agreeing.project(optimum))
        )
        self._open(
            region.then(restrict(graph, with_state(graph, variable, optimum[variable], present=False)))
        )

    def _enumerate(self, plan: Plan, budget: Budget) -> Iterator[Ints]:
        """Up to m configurations. Once time is out there are at most a hundred more."""
        for number, assignment in enumerate(islice(_in_order(plan, self._m, budget), self._m)):
            yield assignment
            if number >= 100 and self._budget.expired:
                return


def _in_order(plan: Plan, m: int, budget: Budget) -> Iterator[Ints]:
    """Each configuration departs from an earlier one at one variable, and is best for those below it."""
    graph, tree, ranks = plan.graph, JunctionTree(plan, budget), plan.ranks()
    owners = np.arange(graph.variable_count).repeat(graph.state_counts)
    states, energy, serial = np.full(graph.variable_count, -1), tree.energy, count()
    departures: list[tuple[float, int, int, Ints]] = []
    while energy < np.inf:
        free, energies = states < 0, np.zeros(len(graph.unary))
        tree.kernel.decode(states, energies)
        yield states
        chosen = graph.state_starts[:-1] + states
        regrets = np.where(free[owners], energies - energies[chosen][owners], np.inf)
        regrets[chosen] = np.inf
        cheapest = regrets.argpartition(m)[:m] if len(regrets) > m else np.arange(len(regrets))
        for place, regret in zip(cheapest.tolist(), regrets[cheapest].tolist(), strict=True):
            heapq.heappush(departures, (energy + regret, next(serial), place, states))
        if len(departures) > 4 * m:
            departures = sorted(departures)[:m]
        if not departures:
            return
        energy, _, place, parent = heapq.heappop(departures)
        states = np.where(ranks > ranks[owners[place]], parent, -1)
        states[owners[place]] = place - graph.state_starts[owners[place]]
