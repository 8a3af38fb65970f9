# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
# cython: infer_types=True
"""Dual ascent by sequential reweighted message passing (TRW-S; SRMP for any arity).

Variables lend energy to their factors, so that for every configuration

    energy = bound + sum of own(x_i) + sum over factors of [table(x) + its loans]

After a pass every term but `bound` is at least zero. A state that is ruled out has infinite loans.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY
from cython.cimports.maxprod.inference.layout_kernel import Layout

_EARLIER = cython.declare(cython.uchar, 1)
_LATER = cython.declare(cython.uchar, 2)


@cython.final
@cython.cclass
class Loans:
    graph: Layout
    own: cython.double[::1]
    loans: cython.double[::1]
    order: cython.const[cython.Py_ssize_t][::1]
    sides: cython.uchar[::1]  # whether a slot's factor has variables earlier and later in the order
    lowest: cython.double[::1]
    masked: cython.double[::1]
    joint: cython.double[::1]

    def __init__(self, graph: Layout, own: Any, loans: Any) -> None:
        self.graph, self.own, self.loans = graph, own, loans
        self.sides = np.empty(graph.scopes.shape[0], np.uint8)
        self.lowest, self.masked = np.empty((2, graph.largest_message))
        self.joint = np.empty(graph.largest_table)

    def arrange(self, order: Any) -> None:
        ranks: cython.Py_ssize_t[::1] = order.argsort()
        self.order = order
        for slot in range(self.sides.shape[0]):
            factor, rank = self.graph.factor_of[slot], ranks[self.graph.scopes[slot]]
            self.sides[slot] = 0
            for other in range(self.graph.scope_starts[factor], self.graph.scope_starts[factor + 1]):
                if other != slot:
                    self.sides[slot] |= _EARLIER if ranks[self.graph.scopes[other]] < rank else _LATER

    def sweep(self, backward: cython.bint, lend_all: cython.bint) -> float:
        """Visit every variable, and return the rise in the bound."""
        behind: cython.uchar = _LATER if backward else _EARLIER
        ahead: cython.uchar = _EARLIER if backward else _LATER
        borrowers: cython.Py_ssize_t
        rise: cython.double = 0
        with cython.nogil:
            for step in range(self.order.shape[0]):
                variable = self.order[self.order.shape[0] - 1 - step if backward else step]
                collected, borrowers = 0, 0
                for entry in range(self.graph.slot_starts[variable], self.graph.slot_starts[variable + 1]):
                    slot = self.graph.slots[entry]
                    borrowers += (self.sides[slot] & ahead) != 0
                    if self.sides[slot] & behind:
                        self._collect(slot)
                        collected += 1
                rise += self._normalise(variable)
                if rise == INFINITY:
                    break
                if borrowers:
                    self._lend(
                        variable, ahead, borrowers, borrowers if lend_all else max(borrowers, collected)
                    )
        return rise

    def decode(self, states: cython.Py_ssize_t[::1]) -> None:
        """After a forward pass: going back, give each variable whose state is -1 its best state so far."""
        costs: cython.double[::1] = np.array(self.own)
        with cython.nogil:
            for step in range(self.order.shape[0] - 1, -1, -1):
                variable = self.order[step]
                if states[variable] >= 0:
                    continue
                cost, count = (
                    cython.address(costs[self.graph.state_starts[variable]]),
                    self.graph.state_counts[variable],
                )
                for entry in range(self.graph.slot_starts[variable], self.graph.slot_starts[variable + 1]):
                    if self.sides[self.graph.slots[entry]] & _LATER:
                        self._least_given(self.graph.slots[entry], cython.address(states[0]))
                        for state in range(count):
                            cost[state] += self.lowest[state]
                states[variable] = 0
                for state in range(count):
                    if cost[state] < cost[states[variable]]:
                        states[variable] = state

    def reduced_costs(self) -> Any:
        """For each state, how far above the bound any configuration that has it must be."""
        result = np.array(self.own)
        costs: cython.double[::1] = result
        with cython.nogil:
            for slot in range(self.sides.shape[0]):
                self._least(slot)
                for state in range(self.graph.state_counts[self.graph.scopes[slot]]):
                    costs[self.graph.state_starts[self.graph.scopes[slot]] + state] += self.lowest[state]
        return result

    def slack(self, states: cython.const[cython.Py_ssize_t][::1]) -> Any:
        """For each variable, the sum of the terms that touch it under an assignment."""
        result = np.empty(self.graph.variable_count)
        slack: cython.double[::1] = result
        with cython.nogil:
            for variable in range(self.graph.variable_count):
                slack[variable] = self.own[self.graph.state_starts[variable] + states[variable]]
            for factor in range(self.graph.factor_count):
                term = self.graph.tables[self.graph.cell(factor, cython.address(states[0]))]
                for slot in range(self.graph.scope_starts[factor], self.graph.scope_starts[factor + 1]):
                    term += self.loans[self.graph.message_starts[slot] + states[self.graph.scopes[slot]]]
                for slot in range(self.graph.scope_starts[factor], self.graph.scope_starts[factor + 1]):
                    slack[self.graph.scopes[slot]] += term
        return result

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _least(self, slot: cython.Py_ssize_t) -> cython.void:
        """lowest = the least term of the slot's factor for each of the slot's states."""
        factor, lowest = self.graph.factor_of[slot], cython.address(self.lowest[0])
        first = self.graph.scope_starts[factor]
        loans = cython.address(self.loans[self.graph.message_starts[first]])
        if self.graph.scope_starts[factor + 1] - first > 2:
            self.graph.combine(factor, loans, cython.address(self.joint[0]))
            self.graph.minimise(slot, cython.address(self.joint[0]), lowest)
            return
        rows, columns = self.graph.state_counts[self.graph.scopes[first]], self.graph.stride_of[first]
        table = cython.address(self.graph.tables[self.graph.table_starts[factor]])
        least: cython.double
        if slot == first:
            for row in range(rows):
                least = INFINITY
                for column in range(columns):
                    least = min(least, table[row * columns + column] + loans[rows + column])
                lowest[row] = least + loans[row]
        else:
            for column in range(columns):
                least = INFINITY
                for row in range(rows):
                    least = min(least, table[row * columns + column] + loans[row])
                lowest[column] = least + loans[rows + column]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _least_given(self, slot: cython.Py_ssize_t, states: cython.pointer[cython.Py_ssize_t]) -> cython.void:
        """The same, with the variables that have a state held to it."""
        factor = self.graph.factor_of[slot]
        first, end = self.graph.scope_starts[factor], self.graph.scope_starts[factor + 1]
        base = self.graph.message_starts[first]
        for other in range(first, end):
            start, given = self.graph.message_starts[other], states[self.graph.scopes[other]]
            for state in range(self.graph.state_counts[self.graph.scopes[other]]):
                allowed: cython.bint = given < 0 or state == given
                self.masked[start - base + state] = self.loans[start + state] if allowed else INFINITY
        self.graph.combine(factor, cython.address(self.masked[0]), cython.address(self.joint[0]))
        self.graph.minimise(slot, cython.address(self.joint[0]), cython.address(self.lowest[0]))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _collect(self, slot: cython.Py_ssize_t) -> cython.void:
        own = cython.address(self.own[self.graph.state_starts[self.graph.scopes[slot]]])
        loan = cython.address(self.loans[self.graph.message_starts[slot]])
        self._least(slot)
        for state in range(self.graph.state_counts[self.graph.scopes[slot]]):
            least = self.lowest[state]
            own[state] += least
            loan[state] = loan[state] - least if least < INFINITY else INFINITY

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _normalise(self, variable: cython.Py_ssize_t) -> cython.double:
        least: cython.double = INFINITY
        for state in range(self.graph.state_starts[variable], self.graph.state_starts[variable + 1]):
            least = min(least, self.own[state])
        if least < INFINITY:
            for state in range(self.graph.state_starts[variable], self.graph.state_starts[variable + 1]):
                self.own[state] -= least
        return least

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _lend(
        self,
        variable: cython.Py_ssize_t,
        ahead: cython.uchar,
        borrowers: cython.Py_ssize_t,
        shares: cython.double,
    ) -> cython.void:
        own, count = (
            cython.address(self.own[self.graph.state_starts[variable]]),
            self.graph.state_counts[variable],
        )
        share, kept = 1 / shares, (shares - borrowers) / shares
        for entry in range(self.graph.slot_starts[variable], self.graph.slot_starts[variable + 1]):
            if self.sides[self.graph.slots[entry]] & ahead:
                loan = cython.address(self.loans[self.graph.message_starts[self.graph.slots[entry]]])
                for state in range(count):
                    loan[state] += share * own[state]
        for state in range(count):
            if own[state] < INFINITY:
                own[state] *= kept
