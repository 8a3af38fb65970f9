# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
# cython: infer_types=True
"""Loopy belief propagation on factors of any arity, in the energy domain.

    cavity(x_i)  = belief(x_i) - message(x_i)
    message(x_i) = min, or -ln sum exp -, over the other variables, of table(x) + their cavities

A state that a factor rules out gets an infinite belief and a finite message, so inf - inf never arises.
"""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, exp, fabs, log
from cython.cimports.maxprod.inference.layout_kernel import Layout

# Hard constraints around a loop can double a message on every sweep.
_MESSAGE_CAP = cython.declare(cython.double, 1e100)

Best = cython.struct(state=cython.Py_ssize_t, energy=cython.double, runner_up=cython.double)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _best(energies: cython.p_double, count: cython.Py_ssize_t) -> Best:
    best: Best = Best(0, INFINITY, INFINITY)
    for state in range(count):
        if energies[state] < best.runner_up:
            if energies[state] < best.energy:
                best = Best(state, energies[state], best.energy)
            else:
                best.runner_up = energies[state]
    return best


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _least_sum(
    cells: cython.p_const_double, stride: cython.Py_ssize_t, cavity: cython.p_double, count: cython.Py_ssize_t
) -> cython.double:
    """min(cells + cavity), in two chains that the processor can overlap."""
    even: cython.double = cells[(count - 1) * stride] + cavity[count - 1]
    odd: cython.double = INFINITY
    for pair in range(count >> 1):
        even = min(even, cells[2 * pair * stride] + cavity[2 * pair])
        odd = min(odd, cells[(2 * pair + 1) * stride] + cavity[2 * pair + 1])
    return min(even, odd)


@cython.final
@cython.cclass
class Messages:
    """The state of one run: sum-product if `soft`, else max-product."""

    graph: Layout
    soft: cython.bint
    impossible = cython.declare(cython.bint, visibility="readonly")
    beliefs: cython.double[::1]
    messages: cython.double[::1]
    floors: cython.double[::1]  # the least cell for each state of each slot
    cavity: cython.double[::1]
    fresh: cython.double[::1]
    joint: cython.double[::1]
    weights: cython.double[::1]

    def __init__(self, graph: Layout, beliefs: Any, messages: Any, soft: cython.bint) -> None:
        self.graph, self.beliefs, self.messages, self.soft = graph, beliefs, messages, soft
        self.cavity, self.fresh = np.empty((2, graph.largest_message))
        self.joint, self.weights = np.empty((2, graph.largest_table))
        self.floors = np.empty(0 if soft else graph.message_size)
        with cython.nogil:
            for slot in range(0 if soft else graph.scopes.shape[0]):
                table = cython.address(graph.tables[graph.table_starts[graph.factor_of[slot]]])
                graph.minimise(slot, table, cython.address(self.floors[graph.message_starts[slot]]))

    def sweep(self, backward: cython.bint, damping: float, tolerance: float) -> bool:
        """Update every factor once. True if no message changed by more than `tolerance`."""
        change: cython.double = 0
        with cython.nogil:
            for step in range(self.graph.factor_count):
                factor = self.graph.factor_count - 1 - step if backward else step
                change = max(change, self.update(factor, damping))
        return change <= tolerance

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def update(self, factor: cython.Py_ssize_t, damping: cython.double) -> cython.double:
        first, end = self.graph.scope_starts[factor], self.graph.scope_starts[factor + 1]
        base = self.graph.message_starts[first]
        if end - first == 2 and not self.soft:
            rows = self.graph.message_starts[first + 1] - base
            columns = self.graph.stride_of[first]
            if rows == 2 and columns == 2:
                return self._update_pair(factor, damping, 2, 2)
            return self._update_pair(factor, damping, rows, columns)
        for slot in range(first, end):
            offset = self.graph.message_starts[slot] - base
            self._take_cavity(slot, offset, self.graph.state_counts[self.graph.scopes[slot]])
        self._marginalise(factor)
        change: cython.double = 0
        for slot in range(first, end):
            offset = self.graph.message_starts[slot] - base
            count = self.graph.state_counts[self.graph.scopes[slot]]
            for state in range(offset, offset + count):
                if self.cavity[state] < INFINITY:
                    self.fresh[state] -= self.cavity[state]
            change = max(change, self._send(slot, offset, count, damping))
        return change

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def pin(self, fixed: cython.Py_ssize_t, state: cython.Py_ssize_t) -> cython.void:
        """Update a factor one of whose variables has just been fixed. A pair needs only one line of its table."""
        factor = self.graph.factor_of[fixed]
        first = self.graph.scope_starts[factor]
        if self.graph.scope_starts[factor + 1] - first > 2:
            self.update(factor, 0)
            return
        slot = first + 1 if fixed == first else first
        count = self.graph.state_counts[self.graph.scopes[slot]]
        line = self.graph.table_starts[factor] + state * self.graph.stride_of[fixed]
        self._take_cavity(slot, 0, count)
        for other in range(count):
            self.fresh[other] = self.graph.tables[line + other * self.graph.stride_of[slot]]
        self._send(slot, 0, count, 0)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _update_pair(
        self,
        factor: cython.Py_ssize_t,
        damping: cython.double,
        rows: cython.Py_ssize_t,
        columns: cython.Py_ssize_t,
    ) -> cython.double:
        slot = self.graph.scope_starts[factor]
        table = cython.address(self.graph.tables[self.graph.table_starts[factor]])
        cavity, fresh = cython.address(self.cavity[0]), cython.address(self.fresh[0])
        self._take_cavity(slot, 0, rows)
        self._take_cavity(slot + 1, rows, columns)
        if rows * columns <= 16:
            for row in range(rows):
                fresh[row] = _least_sum(table + row * columns, 1, cavity + rows, columns)
            for column in range(columns):
                fresh[rows + column] = _least_sum(table + column, columns, cavity, rows)
        else:
            # A line needs no scan if the other side's best state beats all that its runner-up could do.
            floors = cython.address(self.floors[self.graph.message_starts[slot]])
            best = _best(cavity + rows, columns)
            for row in range(rows):
                fresh[row] = table[row * columns + best.state] + best.energy
                if fresh[row] > floors[row] + best.runner_up and cavity[row] < INFINITY:
                    fresh[row] = _least_sum(table + row * columns, 1, cavity + rows, columns)
            best = _best(cavity, rows)
            for column in range(columns):
                state = rows + column
                fresh[state] = table[best.state * columns + column] + best.energy
                if fresh[state] > floors[state] + best.runner_up and cavity[state] < INFINITY:
                    fresh[state] = _least_sum(table + column, columns, cavity, rows)
        return max(self._send(slot, 0, rows, damping), self._send(slot + 1, rows, columns, damping))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _take_cavity(
        self, slot: cython.Py_ssize_t, offset: cython.Py_ssize_t, count: cython.Py_ssize_t
    ) -> cython.void:
        belief = cython.address(self.beliefs[self.graph.state_starts[self.graph.scopes[slot]]])
        message = cython.address(self.messages[self.graph.message_starts[slot]])
        cavity = cython.address(self.cavity[offset])
        for state in range(count):
            cavity[state] = belief[state] - message[state]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _marginalise(self, factor: cython.Py_ssize_t) -> cython.void:
        """fresh = the factor's belief, reduced to each of its variables in turn."""
        first, end = self.graph.scope_starts[factor], self.graph.scope_starts[factor + 1]
        size = self.graph.table_starts[factor + 1] - self.graph.table_starts[factor]
        joint = cython.address(self.joint[0])
        self.graph.combine(factor, cython.address(self.cavity[0]), joint)
        lowest: cython.double = 0
        if self.soft:
            lowest = _best(joint, size).energy
            for cell in range(size):
                self.weights[cell] = exp(lowest - joint[cell]) if joint[cell] < lowest + 700 else 0
        for slot in range(first, end):
            fresh = cython.address(
                self.fresh[self.graph.message_starts[slot] - self.graph.message_starts[first]]
            )
            self.graph.minimise(slot, joint, fresh)
            for state in range(self.graph.state_counts[self.graph.scopes[slot]] if self.soft else 0):
                if fresh[state] < INFINITY:
                    fresh[state] = self._soft_minimum(slot, state, fresh[state], lowest)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _soft_minimum(
        self, slot: cython.Py_ssize_t, state: cython.Py_ssize_t, least: cython.double, lowest: cython.double
    ) -> cython.double:
        """Sum the shared weights, unless this state's are so far above `lowest` that they underflowed."""
        factor, stride = self.graph.factor_of[slot], self.graph.stride_of[slot]
        shared: cython.bint = least < lowest + 600
        total: cython.double = 0
        start = state * stride
        while start < self.graph.table_starts[factor + 1] - self.graph.table_starts[factor]:
            for cell in range(start, start + stride):
                total += self.weights[cell] if shared else exp(least - self.joint[cell])
            start += stride * self.graph.state_counts[self.graph.scopes[slot]]
        return (lowest if shared else least) - log(total)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _send(
        self,
        slot: cython.Py_ssize_t,
        offset: cython.Py_ssize_t,
        count: cython.Py_ssize_t,
        damping: cython.double,
    ) -> cython.double:
        """Replace the slot's message by the fresh one, and return the largest change."""
        belief = cython.address(self.beliefs[self.graph.state_starts[self.graph.scopes[slot]]])
        message = cython.address(self.messages[self.graph.message_starts[slot]])
        cavity, fresh = cython.address(self.cavity[offset]), cython.address(self.fresh[offset])
        lowest: cython.double = INFINITY
        for state in range(count):
            lowest = min(lowest, fresh[state] if cavity[state] < INFINITY else INFINITY)
        if lowest == INFINITY:
            self.impossible = True
            return 0
        change: cython.double = 0
        for state in range(count):
            if cavity[state] == INFINITY:
                continue
            if fresh[state] == INFINITY:
                belief[state] = change = INFINITY
                continue
            step = min(fresh[state] - lowest, _MESSAGE_CAP) - message[state]
            message[state] += (1 - damping) * step
            belief[state] = cavity[state] + message[state]
            change = max(change, fabs(step))
        return change


@cython.final
@cython.cclass
class Decoder:
    """Fixes variables one at a time, and tells each one's factors before it chooses the next."""

    run: Messages
    graph: Layout
    states: cython.Py_ssize_t[::1]  # -1 until fixed
    noise: cython.const[cython.double][::1]
    forced: cython.Py_ssize_t[::1]
    frontier: cython.Py_ssize_t[::1]
    listed: cython.uchar[::1]  # 1 on the frontier, 2 forced
    forced_count: cython.Py_ssize_t
    frontier_end: cython.Py_ssize_t

    def __init__(self, run: Messages, states: Any, noise: Any) -> None:
        self.run, self.graph, self.states, self.noise = run, run.graph, states, noise
        self.forced, self.frontier = np.empty((2, len(states) + 1), np.intp)
        self.listed = np.zeros(len(states), np.uint8)

    def margins(self) -> Any:
        """How far each variable's second state is behind its best."""
        result = np.empty(self.graph.variable_count)
        margins: cython.double[::1] = result
        for variable in range(self.graph.variable_count):
            margins[variable] = self._margin(variable)
        return result

    def fix_decided(self, order: cython.const[cython.Py_ssize_t][::1], tie: float) -> None:
        """Fix each variable that, when its turn comes, has one best state."""
        with cython.nogil:
            for position in range(order.shape[0]):
                if self.states[order[position]] < 0 and self._margin(order[position]) > tie:
                    self._fix_with_consequences(order[position], INFINITY, False)

    def fix_all(self, order: cython.const[cython.Py_ssize_t][::1], tie: float) -> None:
        """Grow outward from one variable of each subnetwork, so that on a tree all choices agree."""
        head: cython.Py_ssize_t = 0
        with cython.nogil:
            for position in range(order.shape[0]):
                self._fix_with_consequences(order[position], tie, True)
                while head < self.frontier_end:
                    self._fix_with_consequences(self.frontier[head], tie, True)
                    head += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _margin(self, variable: cython.Py_ssize_t) -> cython.double:
        belief = cython.address(self.run.beliefs[self.graph.state_starts[variable]])
        best = _best(belief, self.graph.state_counts[variable])
        return INFINITY if best.runner_up == INFINITY else best.runner_up - best.energy

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _fix_with_consequences(
        self, variable: cython.Py_ssize_t, decisive: cython.double, grow: cython.bint
    ) -> cython.void:
        if self.states[variable] >= 0:
            return
        self.forced[0], self.forced_count, self.listed[variable] = variable, 1, 2
        while self.forced_count:
            self.forced_count -= 1
            variable = self.forced[self.forced_count]
            self._choose(variable)
            for entry in range(self.graph.slot_starts[variable], self.graph.slot_starts[variable + 1]):
                self._tell(self.graph.slots[entry], decisive, grow)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _choose(self, variable: cython.Py_ssize_t) -> cython.void:
        first, end = self.graph.state_starts[variable], self.graph.state_starts[variable + 1]
        chosen = first
        for state in range(first, end):
            if self.run.beliefs[state] + self.noise[state] < self.run.beliefs[chosen] + self.noise[chosen]:
                chosen = state
        for state in range(first, end):
            self.run.beliefs[state] = 0 if state == chosen else INFINITY
        self.states[variable] = chosen - first

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _tell(self, fixed: cython.Py_ssize_t, decisive: cython.double, grow: cython.bint) -> cython.void:
        factor = self.graph.factor_of[fixed]
        updated: cython.bint = False
        for slot in range(self.graph.scope_starts[factor], self.graph.scope_starts[factor + 1]):
            other = self.graph.scopes[slot]
            if self.states[other] >= 0:
                continue
            if not updated:
                self.run.pin(fixed, self.states[self.graph.scopes[fixed]])
                updated = True
            if self.listed[other] < 2 and self._margin(other) >= decisive:
                self.forced[self.forced_count], self.listed[other] = other, 2
                self.forced_count += 1
            elif grow and self.listed[other] == 0:
                self.frontier[self.frontier_end], self.listed[other] = other, 1
                self.frontier_end += 1
