# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
# cython: infer_types=True
"""Greedy elimination orders: weighted min-fill, or a given ranking, under a cap on each clique's size."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import log2
from cython.cimports.maxprod.inference.layout_kernel import Layout

_OVER_CAP = cython.declare(cython.double, 1e15)
_WORK_BETWEEN_CHECKS = cython.declare(cython.Py_ssize_t, 1 << 22)
_TOO_MANY_TO_COUNT = cython.declare(cython.Py_ssize_t, 32)


@cython.final
@cython.cclass
class _Heap:
    """Variables by score, lowest first, with scores that can change."""

    scores: cython.double[::1]
    items: cython.Py_ssize_t[::1]
    places: cython.Py_ssize_t[::1]
    size: cython.Py_ssize_t

    def __init__(self, size: int) -> None:
        self.scores, self.size = np.full(size, np.inf), size
        self.items, self.places = np.arange(size), np.arange(size)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def set(self, item: cython.Py_ssize_t, score: cython.double) -> cython.void:
        place = self.places[item]
        self.scores[item] = score
        while place and self.scores[self.items[(place - 1) >> 1]] > score:
            self._put(self.items[(place - 1) >> 1], place)
            place = (place - 1) >> 1
        while 2 * place + 1 < self.size:
            child = 2 * place + 1
            if child + 1 < self.size and self.scores[self.items[child + 1]] < self.scores[self.items[child]]:
                child += 1
            if self.scores[self.items[child]] >= score:
                break
            self._put(self.items[child], place)
            place = child
        self._put(item, place)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def pop(self) -> cython.Py_ssize_t:
        self.size -= 1
        top, last = self.items[0], self.items[self.size]
        self._put(last, 0)
        self.set(last, self.scores[last])
        return top

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _put(self, item: cython.Py_ssize_t, place: cython.Py_ssize_t) -> cython.void:
        self.items[place], self.places[item] = item, place


@cython.final
@cython.cclass
class _Neighbours:
    """An undirected graph: linked lists to visit a variable's neighbours, and a hash set to test a pair."""

    heads: cython.Py_ssize_t[::1]
    links: cython.Py_ssize_t[::1]
    targets: cython.Py_ssize_t[::1]
    keys: cython.Py_ssize_t[::1]
    degrees: cython.Py_ssize_t[::1]
    gone: cython.uchar[::1]
    used: cython.Py_ssize_t
    overflowed: cython.bint

    def __init__(self, size: int, capacity: int) -> None:
        self.heads, self.degrees = np.zeros((2, size), np.intp)
        self.links, self.targets = np.empty((2, 2 * capacity + 1), np.intp)
        self.keys = np.zeros(2 << capacity.bit_length(), np.intp)
        self.gone, self.used = np.zeros(size, np.uint8), 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _key(self, first: cython.Py_ssize_t, second: cython.Py_ssize_t) -> cython.Py_ssize_t:
        return min(first, second) * self.heads.shape[0] + max(first, second)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _find(self, key: cython.Py_ssize_t) -> cython.Py_ssize_t:
        mask = self.keys.shape[0] - 1
        mixed = cython.cast(cython.ulonglong, key) * cython.cast(cython.ulonglong, 0x1E3779B97F4A7C15)
        place = cython.cast(cython.Py_ssize_t, mixed >> 32) & mask
        while self.keys[place] and self.keys[place] != key:
            place = (place + 1) & mask
        return place

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def joined(self, first: cython.Py_ssize_t, second: cython.Py_ssize_t) -> cython.bint:
        return self.keys[self._find(self._key(first, second))] != 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def join(self, first: cython.Py_ssize_t, second: cython.Py_ssize_t) -> cython.bint:
        """True if the edge is new."""
        place = self._find(self._key(first, second))
        if self.keys[place]:
            return False
        if self.used == self.links.shape[0]:
            self.overflowed = True
            return False
        self.keys[place] = self._key(first, second)
        for _ in range(2):
            self.targets[self.used], self.links[self.used] = second, self.heads[first]
            self.heads[first] = self.used
            self.degrees[first] += 1
            self.used += 1
            first, second = second, first
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def collect(
        self, variable: cython.Py_ssize_t, out: cython.pointer[cython.Py_ssize_t]
    ) -> cython.Py_ssize_t:
        """List and count the neighbours that remain, and unlink the rest."""
        count: cython.Py_ssize_t = 0
        link = cython.address(self.heads[variable])
        while link[0]:
            if self.gone[self.targets[link[0]]]:
                link[0] = self.links[link[0]]
            else:
                out[count] = self.targets[link[0]]
                count += 1
                link = cython.address(self.links[link[0]])
        return count


@cython.final
@cython.cclass
class Elimination:
    """One pass. `noise` (about 1) scales the scores; if `ranked` it is the score. `kept` variables stay."""

    graph: Layout
    neighbours: _Neighbours
    heap: _Heap
    noise: cython.const[cython.double][::1]
    kept: cython.const[cython.uchar][::1]
    ranked: cython.bint
    max_bits: cython.double
    bits: cython.double[::1]
    clique_bits: cython.double[::1]
    scratch: cython.Py_ssize_t[::1]
    stale: cython.Py_ssize_t[::1]
    stale_at: cython.Py_ssize_t[::1]
    stale_count: cython.Py_ssize_t
    order: cython.Py_ssize_t[::1]
    separator_starts: cython.Py_ssize_t[::1]
    separators: cython.Py_ssize_t[::1]
    done: cython.Py_ssize_t
    work = cython.declare(cython.Py_ssize_t, visibility="readonly")

    def __init__(self, graph: Layout, noise: Any, kept: Any, ranked: bool, capacity: int) -> None:
        size = graph.variable_count
        self.graph, self.noise, self.kept, self.ranked = graph, noise, kept, ranked
        self.neighbours, self.heap = _Neighbours(size, capacity), _Heap(size)
        self.bits, self.clique_bits = np.empty((2, size))
        self.scratch, self.stale, self.stale_at, self.order, self.separator_starts = np.zeros(
            (5, size + 1), np.intp
        )
        self.separators = np.empty(capacity + 1, np.intp)

    def run(self, max_bits: float, condition: cython.bint, budget: Any) -> tuple[Any, Any, Any] | None:
        """The order, separator starts and separators; None if the edges outgrew their capacity.

        When every clique left is over the cap, stop; or, to `condition`, drop the best-connected variable.
        A long run also stops when the budget's time is out.
        """
        self.max_bits = max_bits
        checked: cython.Py_ssize_t = 0
        expired: cython.bint = False
        with cython.nogil:
            self._start()
            while self.heap.size and not (self.neighbours.overflowed or expired):
                if self.work > checked + _WORK_BETWEEN_CHECKS:
                    checked = self.work
                    with cython.gil:
                        expired = budget.expired
                variable = self.heap.pop()
                fits: cython.bint = self.clique_bits[variable] <= self.max_bits
                if self.kept[variable] or not (fits or condition):
                    break
                self._remove(variable, fits)
        if self.neighbours.overflowed:
            return None
        starts = self.separator_starts.base[: self.done + 1]
        return self.order.base[: self.done], starts, self.separators.base[: starts[self.done]]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _start(self) -> cython.void:
        for variable in range(self.graph.variable_count):
            self.clique_bits[variable] = self.bits[variable] = log2(self.graph.state_counts[variable])
        for factor in range(self.graph.factor_count):
            for slot in range(self.graph.scope_starts[factor], self.graph.scope_starts[factor + 1]):
                for other in range(self.graph.scope_starts[factor], slot):
                    self._join(self.graph.scopes[slot], self.graph.scopes[other])
        for variable in range(self.graph.variable_count):
            self.heap.set(variable, self._score(variable))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _join(self, first: cython.Py_ssize_t, second: cython.Py_ssize_t) -> cython.bint:
        self.work += 10
        if not self.neighbours.join(first, second):
            return False
        self.clique_bits[first] += self.bits[second]
        self.clique_bits[second] += self.bits[first]
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _score(self, variable: cython.Py_ssize_t) -> cython.double:
        degree = self.neighbours.degrees[variable]
        if self.kept[variable]:
            return 2 * _OVER_CAP
        if self.ranked:
            return self.noise[variable]
        if self.clique_bits[variable] > self.max_bits:
            return _OVER_CAP - 100 * degree * self.noise[variable]
        if degree > _TOO_MANY_TO_COUNT:
            return _OVER_CAP / 2 + degree
        around = cython.address(self.scratch[0])
        fill: cython.double = 0
        for first in range(self.neighbours.collect(variable, around)):
            for second in range(first):
                if not self.neighbours.joined(around[first], around[second]):
                    fill += self.bits[around[first]] * self.bits[around[second]]
        self.work += 2 * degree * degree + 30
        return (fill + self.clique_bits[variable] / 64) * self.noise[variable]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _remove(self, variable: cython.Py_ssize_t, eliminate: cython.bint) -> cython.void:
        around = cython.address(self.separators[self.separator_starts[self.done]])
        count = self.neighbours.collect(variable, around)
        self.neighbours.gone[variable] = True
        self.stale_count = 0
        for place in range(count):
            self.neighbours.degrees[around[place]] -= 1
            self.clique_bits[around[place]] -= self.bits[variable]
            self._mark_stale(around[place])
        if eliminate:
            for first in range(count):
                for second in range(first):
                    if self._join(around[first], around[second]) and not self.ranked:
                        self._mark_common_neighbours(around[first], around[second])
            self.order[self.done] = variable
            self.separator_starts[self.done + 1] = self.separator_starts[self.done] + count
            self.done += 1
        for place in range(self.stale_count):
            self.heap.set(self.stale[place], self._score(self.stale[place]))

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _mark_stale(self, variable: cython.Py_ssize_t) -> cython.void:
        if self.stale_at[variable] != self.heap.size + 1:
            self.stale_at[variable] = self.heap.size + 1
            self.stale[self.stale_count] = variable
            self.stale_count += 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _mark_common_neighbours(self, first: cython.Py_ssize_t, second: cython.Py_ssize_t) -> cython.void:
        """A new edge lowers their fill. Between two hubs the search costs more than it could gain."""
        if self.neighbours.degrees[first] > self.neighbours.degrees[second]:
            first, second = second, first
        if self.neighbours.degrees[first] > 2 * _TOO_MANY_TO_COUNT:
            return
        for place in range(self.neighbours.collect(first, cython.address(self.scratch[0]))):
            if self.scratch[place] != second and self.neighbours.joined(self.scratch[place], second):
                self._mark_stale(self.scratch[place])
        self.work += 5 * self.neighbours.degrees[first]
