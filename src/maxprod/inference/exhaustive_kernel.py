# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
# cython: infer_types=True
"""Depth-first enumeration, cheapest state first, which abandons a branch that cannot beat the best so far."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.maxprod.inference.layout_kernel import Layout


@cython.final
@cython.cclass
class Enumeration:
    """Variables are set in `order`. `rest[depth]` bounds the terms that are completed after that depth."""

    graph: Layout
    order: cython.const[cython.Py_ssize_t][::1]
    completed_by: cython.const[cython.Py_ssize_t][::1]  # each factor's last variable
    rest: cython.const[cython.double][::1]
    best: cython.Py_ssize_t[::1]
    best_energy: cython.double
    states: cython.Py_ssize_t[::1]
    untried: cython.double[::1]  # the energy so far with each state; infinite once tried
    depth: cython.Py_ssize_t

    def __init__(self, graph: Layout, order: Any, completed_by: Any, rest: Any, best: Any) -> None:
        self.graph, self.order, self.completed_by, self.rest, self.best = (
            graph,
            order,
            completed_by,
            rest,
            best,
        )
        self.states, self.untried = np.zeros(len(order), np.intp), np.empty(graph.unary.shape[0])
        self.best_energy = INFINITY
        self._price(self.order[0], 0)

    def advance(self, steps: cython.Py_ssize_t, ceiling: float) -> bool:
        """Search on for energies below `ceiling`, writing each improvement to `best`. True when finished."""
        self.best_energy = min(self.best_energy, ceiling)
        with cython.nogil:
            while steps and self.depth >= 0:
                self._step()
                steps -= 1
        return self.depth < 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _step(self) -> cython.void:
        variable, chosen = self.order[self.depth], 0
        untried = cython.address(self.untried[self.graph.state_starts[variable]])
        for state in range(self.graph.state_counts[variable]):
            if untried[state] < untried[chosen]:
                chosen = state
        energy = untried[chosen]
        untried[chosen], self.states[variable] = INFINITY, chosen
        if energy + self.rest[self.depth] >= self.best_energy:
            self.depth -= 1
        elif self.depth == self.order.shape[0] - 1:
            self.best_energy = energy
            for other in range(self.order.shape[0]):
                self.best[other] = self.states[other]
        else:
            self.depth += 1
            self._price(self.order[self.depth], energy)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _price(self, variable: cython.Py_ssize_t, so_far: cython.double) -> cython.void:
        first, count = self.graph.state_starts[variable], self.graph.state_counts[variable]
        self.states[variable] = 0
        for state in range(first, first + count):
            self.untried[state] = so_far + self.graph.unary[state]
        for entry in range(self.graph.slot_starts[variable], self.graph.slot_starts[variable + 1]):
            slot = self.graph.slots[entry]
            if self.completed_by[self.graph.factor_of[slot]] == variable:
                origin = self.graph.cell(self.graph.factor_of[slot], cython.address(self.states[0]))
                for state in range(count):
                    self.untried[first + state] += self.graph.tables[
                        origin + state * self.graph.stride_of[slot]
                    ]
