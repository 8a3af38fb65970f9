"""A lower bound on the energy, from the linear relaxation, and the configurations that it suggests."""

from dataclasses import replace

import numpy as np

from maxprod.inference.budget import Budget
from maxprod.inference.dual_kernel import Loans
from maxprod.inference.graph import FactorGraph
from maxprod.inference.ragged import Floats, Ints, Mask


class Dual:
    def __init__(self, graph: FactorGraph, budget: Budget) -> None:
        self.graph, self._budget = graph, budget
        self._own, self._loans = graph.unary.copy(), np.zeros(graph.layout.message_size)
        self._kernel = Loans(graph.layout, self._own, self._loans)
        self._kernel.arrange(np.arange(graph.variable_count))
        self._sweep_work = len(graph.tables) + 2 * len(self._loans) + 10 * len(graph.scopes) + 2000
        self.bound = graph.constant
        self._sweep(backward=False)

    def _sweep(self, *, backward: bool, lend_all: bool = False) -> None:
        self.bound += self._kernel.sweep(backward, lend_all)
        self._budget.spend(self._sweep_work)

    def ascend(self, rounds: int) -> None:
        for _ in range(rounds):
            if self._budget.exhausted or self.bound == np.inf:
                break
            self._sweep(backward=True)
            self._sweep(backward=False)

    def funnel(self, core: Mask) -> None:
        """Move all the energy that can be moved toward the `core` variables."""
        self._kernel.arrange(self.graph.layout.breadth_first(core.nonzero()[0])[0][::-1].copy())
        self._sweep(backward=True)
        self._sweep(backward=False, lend_all=True)

    def decode(self, states: Ints | None = None) -> Ints:
        """A good configuration, which completes `states` where they are -1."""
        states = np.full(self.graph.variable_count, -1) if states is None else states
        self._kernel.decode(states)
        self._budget.spend(2 * self._sweep_work)
        return states

    def reduced_costs(self) -> Floats:
        self._budget.spend(2 * self._sweep_work)
        costs: Floats = self._kernel.reduced_costs()
        return costs

    def slack(self, assignment: Ints) -> Floats:
        """Where the gap between the assignment's energy and the bound sits, by variable."""
        slack: Floats = self._kernel.slack(assignment)
        return slack

    def loosest(self, assignment: Ints, eligible: Mask) -> int:
        """The variable to branch on: well connected, and where the bound is loose."""
        slack = self.slack(assignment).clip(0, 1e6)
        return int(np.where(eligible, self.graph.degrees * (slack + slack.mean() + 1e-9), -1).argmax())

    def rewritten(self) -> FactorGraph:
        """An equivalent graph whose constant is the bound and whose other energies are at least zero."""
        tables = self.graph.layout.tables_plus(self._loans)
        return replace(self.graph, unary=self._own.copy(), tables=tables, constant=self.bound)
