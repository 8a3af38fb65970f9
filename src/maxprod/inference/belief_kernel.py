# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type, attr-defined"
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

Best = cython.struct(energy=cython.double, runner_up=cython.double)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _best(energies: cython.p_double, count: cython.Py_ssize_t) -> Best:
    best: Best = Best(INFINITY, INFINITY)
    for state in range(count):
        best.runner_up = min(best.runner_up, max(best.energy, energies[state]))
        best.energy = min(best.energy, energies[state])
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


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _least(energies: cython.p_double, count: cython.Py_ssize_t) -> cython.double:
    even: cython.double = energies[count - 1]
    odd: cython.double = INFINITY
    for pair in range(count >> 1):
        even, odd = min(even, energies[2 * pair]), min(odd, energies[2 * pair + 1])
    return min(even, odd)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _send_binary(
    belief: cython.p_double, message: cython.p_double, lean: cython.double, rate: cython.double
) -> cython.double:
    """Move a message toward favouring state 0 by `lean`, and return how far off it was."""
    step = lean - (message[1] - message[0])
    message[1] += rate * step
    belief[1] += rate * step
    return fabs(step)


@cython.final
@cython.cclass
class Messages:
    """The state of one run: sum-product if `soft`, else max-product."""

    graph: Layout
    soft: cython.bint
    impossible = cython.declare(cython.bint, visibility="readonly")
    rate: cython.double  # 1 - damping
    tolerance: cython.double
    moved: cython.Py_ssize_t
    finished: cython.uchar[::1]  # factors whose variables are all fixed
    beliefs: cython.double[::1]
    messages: cython.double[::1]
    floors: cython.double[::1]  # the least cell for each state of each slot
    cavity: cython.double[::1]
    fresh: cython.double[::1]
    best_states: cython.Py_ssize_t[::1]
    best_lines: cython.double[::1]
    joint: cython.double[::1]
    weights: cython.double[::1]

    def __init__(self, graph: Layout, beliefs: Any, messages: Any, soft: cython.bint) -> None:
        self.graph, self.beliefs, self.messages, self.soft = graph, beliefs, messages, soft
        self.rate, self.best_states = 1, np.full(graph.scopes.shape[0], -1, np.intp)
        self.finished = np.zeros(graph.factor_count, np.uint8)
        self.cavity, self.fresh = np.empty((2, graph.largest_message))
        self.joint, self.weights = np.empty((2, graph.largest_table))
        self.floors, self.best_lines = np.empty((2, 0 if soft else graph.message_size))
        with cython.nogil:
            for slot in range(0 if soft else graph.scopes.shape[0]):
                table = cython.address(graph.tables[graph.table_starts[graph.factor_of[slot]]])
                graph.minimise(slot, table, cython.address(self.floors[graph.message_starts[slot]]))

    def sweep(self, backward: cython.bint, damping: float, tolerance: float) -> bool:
        """Update every factor once. True if no message changed by more than `tolerance`."""
        self.rate, self.tolerance, self.moved = 1 - damping, tolerance, 0
        with cython.nogil:
            for step in range(self.graph.factor_count):
                factor = self.graph.factor_count - 1 - step if backward else step
                if self.finished[factor]:
                    continue
                if self.soft or self.graph.scope_starts[factor + 1] - self.graph.scope_starts[factor] > 2:
                    self._update(factor)
                elif not self._update_binary_pair(factor):
                    self._update_pair(factor)
        self.rate = 1
        return self.moved == 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _update(self, factor: cython.Py_ssize_t) -> cython.void:
        first, end = self.graph.scope_starts[factor], self.graph.scope_starts[factor + 1]
        base = self.graph.message_starts[first]
        for slot in range(first, end):
            self._take_cavity(slot, self.graph.message_starts[slot] - base)
        self._marginalise(factor)
        for state in range(self.graph.message_starts[end] - base):
            if self.cavity[state] < INFINITY:
                self.fresh[state] -= self.cavity[state]
        for slot in range(first, end):
            self._send(slot, self.graph.message_starts[slot] - base)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _update_binary_pair(self, factor: cython.Py_ssize_t) -> cython.bint:
        """Max-product on a 2 x 2 table, in registers. False, with nothing changed, for any other case."""
        slot, cell = self.graph.scope_starts[factor], self.graph.table_starts[factor]
        if self.graph.table_starts[factor + 1] - cell != 4 or self.graph.stride_of[slot] != 2:
            return False
        table = cython.address(self.graph.tables[cell])
        message = cython.address(self.messages[self.graph.message_starts[slot]])
        first = cython.address(self.beliefs[self.graph.state_starts[self.graph.scopes[slot]]])
        second = cython.address(self.beliefs[self.graph.state_starts[self.graph.scopes[slot + 1]]])
        first_lean = (first[1] - message[1]) - (first[0] - message[0])
        second_lean = (second[1] - message[3]) - (second[0] - message[2])
        to_first = min(table[2], table[3] + second_lean) - min(table[0], table[1] + second_lean)
        to_second = min(table[1], table[3] + first_lean) - min(table[0], table[2] + first_lean)
        if not fabs(first_lean) + fabs(second_lean) + fabs(to_first) + fabs(to_second) < _MESSAGE_CAP:
            return False
        rate, tolerance = self.rate, self.tolerance
        self.moved += _send_binary(first, message, to_first, rate) > tolerance
        self.moved += _send_binary(second, message + 2, to_second, rate) > tolerance
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def pin(self, fixed: cython.Py_ssize_t, state: cython.Py_ssize_t) -> cython.void:
        """Update the factor of a slot that has just been fixed. A pair needs only one line of its table."""
        factor = self.graph.factor_of[fixed]
        first = self.graph.scope_starts[factor]
        if self.graph.scope_starts[factor + 1] - first > 2:
            self._update(factor)
            return
        slot = first + 1 if fixed == first else first
        count = self.graph.state_counts[self.graph.scopes[slot]]
        line = self.graph.table_starts[factor] + state * self.graph.stride_of[fixed]
        self._take_cavity(slot, 0)
        for other in range(count):
            self.fresh[other] = self.graph.tables[line + other * self.graph.stride_of[slot]]
        self._send(slot, 0)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _update_pair(self, factor: cython.Py_ssize_t) -> cython.void:
        """Max-product on any pair."""
        slot = self.graph.scope_starts[factor]
        rows = self.graph.state_counts[self.graph.scopes[slot]]
        self._take_cavity(slot, 0)
        self._take_cavity(slot + 1, rows)
        self._least_sums(slot, 0, slot + 1, rows)
        self._least_sums(slot + 1, rows, slot, 0)
        self._send(slot, 0)
        self._send(slot + 1, rows)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _least_sums(
        self,
        slot: cython.Py_ssize_t,
        offset: cython.Py_ssize_t,
        other: cython.Py_ssize_t,
        other_offset: cython.Py_ssize_t,
    ) -> cython.void:
        """fresh = min(table + the other side's cavity), mostly without reading the table.

        The other side's best state usually beats all that its runner-up could do, and seldom changes between
        sweeps, so its line of the table is kept at hand.
        """
        count, stride = self.graph.state_counts[self.graph.scopes[slot]], self.graph.stride_of[slot]
        other_count, other_stride = (
            self.graph.state_counts[self.graph.scopes[other]],
            self.graph.stride_of[other],
        )
        table = cython.address(self.graph.tables[self.graph.table_starts[self.graph.factor_of[slot]]])
        cavity, fresh = cython.address(self.cavity[other_offset]), cython.address(self.fresh[offset])
        line = cython.address(self.best_lines[self.graph.message_starts[slot]])
        floors = cython.address(self.floors[self.graph.message_starts[slot]])
        best, chosen = _best(cavity, other_count), self.best_states[slot]
        if chosen < 0 or cavity[chosen] > best.energy:
            chosen = 0
            while cavity[chosen] > best.energy:
                chosen += 1
            self.best_states[slot] = chosen
            for state in range(count):
                line[state] = table[state * stride + chosen * other_stride]
        doubtful: cython.Py_ssize_t = 0
        for state in range(count):
            fresh[state] = line[state] + best.energy
            doubtful += fresh[state] > floors[state] + best.runner_up
        for state in range(count if doubtful else 0):
            if fresh[state] > floors[state] + best.runner_up:
                fresh[state] = _least_sum(table + state * stride, other_stride, cavity, other_count)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _take_cavity(self, slot: cython.Py_ssize_t, offset: cython.Py_ssize_t) -> cython.void:
        count = self.graph.state_counts[self.graph.scopes[slot]]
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
            lowest = _least(joint, size)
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
    def _send(self, slot: cython.Py_ssize_t, offset: cython.Py_ssize_t) -> cython.void:
        """Move the slot's message toward the fresh one. Written without branches, so that it vectorises."""
        count = self.graph.state_counts[self.graph.scopes[slot]]
        belief = cython.address(self.beliefs[self.graph.state_starts[self.graph.scopes[slot]]])
        message = cython.address(self.messages[self.graph.message_starts[slot]])
        cavity, fresh = cython.address(self.cavity[offset]), cython.address(self.fresh[offset])
        for state in range(count):
            given = fresh[state]
            fresh[state] = given if cavity[state] < INFINITY else INFINITY
        lowest = _least(fresh, count)
        if lowest == INFINITY:
            self.impossible = True
            return
        rate, tolerance, cap = self.rate, self.tolerance, _MESSAGE_CAP
        moved: cython.Py_ssize_t = 0
        for state in range(count):
            given, old, own = fresh[state], message[state], cavity[state]
            step = min(given - lowest, cap) - old
            new = old + rate * step
            moved += (fabs(step) > tolerance) & (own < INFINITY)
            message[state] = new if given < INFINITY else old
            belief[state] = own + new if given < INFINITY else INFINITY
        self.moved += moved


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
        self.run.finished[factor] = not updated
