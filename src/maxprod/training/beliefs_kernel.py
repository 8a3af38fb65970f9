# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
"""A differentiable twin of the engine's sum-product: a fixed number of sweeps, taped and run in reverse.

Each edge in turn takes its own messages out of both ends' beliefs, and puts new ones in:
m'(b) = sum over a of cavity(a) * potential(a, b).
"""

from typing import Any

import cython
import numpy as np


@cython.final
@cython.cclass
class UnrolledBeliefs:
    starts: cython.const[cython.int][::1]
    edges: cython.const[cython.int][:, ::1]
    potentials: cython.const[cython.double][::1]
    cavities: cython.double[:, ::1]
    messages: cython.double[:, ::1]

    def __init__(self, starts: Any, edges: Any, potentials: Any, sweeps: int) -> None:
        self.starts, self.edges, self.potentials = starts, edges, potentials
        slots = int(np.diff(starts)[edges].sum())
        self.cavities = np.empty((sweeps, slots + 1))
        self.messages = np.empty((sweeps + 1, slots + 1))
        self.messages[0, :] = 1

    def forward(self, beliefs: cython.double[::1], pair_beliefs: cython.float[::1]) -> None:
        """Turn local potentials into unnormalised beliefs in place, and fill the normalised pair beliefs."""
        sweep: cython.Py_ssize_t
        edge: cython.Py_ssize_t
        a: cython.int
        b: cython.int
        for sweep in range(self.cavities.shape[0]):
            slot: cython.Py_ssize_t = 0
            cell: cython.Py_ssize_t = 0
            for edge in range(self.edges.shape[0]):
                first: cython.p_double = cython.address(beliefs[self.starts[self.edges[edge, 0]]])
                second: cython.p_double = cython.address(beliefs[self.starts[self.edges[edge, 1]]])
                rows: cython.int = self._size(edge, 0)
                columns: cython.int = self._size(edge, 1)
                cavity: cython.p_double = cython.address(self.cavities[sweep, slot])
                old: cython.p_double = cython.address(self.messages[sweep, slot])
                new: cython.p_double = cython.address(self.messages[sweep + 1, slot])
                table: cython.p_const_double = cython.address(self.potentials[cell])
                _divide_out(first, old, rows, cavity)
                _divide_out(second, old + rows, columns, cavity + rows)
                for b in range(columns):
                    new[rows + b] = 0
                total: cython.double = 0
                for a in range(rows):
                    row_sum: cython.double = 0
                    for b in range(columns):
                        row_sum += table[a * columns + b] * cavity[rows + b]
                        new[rows + b] += table[a * columns + b] * cavity[a]
                    new[a], first[a] = row_sum, row_sum * cavity[a]
                    total += first[a]
                for b in range(columns):
                    second[b] = new[rows + b] * cavity[rows + b]
                if sweep + 1 == self.cavities.shape[0]:
                    for a in range(rows):
                        share: cython.double = cavity[a] / total
                        for b in range(columns):
                            pair_beliefs[cell + a * columns + b] = (
                                share * table[a * columns + b] * cavity[rows + b]
                            )
                slot += rows + columns
                cell += rows * columns

    def backward(self, belief_gradients: cython.double[::1], table_gradients: cython.double[::1]) -> None:
        """Gradients by the log beliefs become those by the log local potentials; add the log tables'."""
        message_gradients: cython.double[::1] = np.zeros(self.cavities.shape[1])
        sweep: cython.Py_ssize_t
        edge: cython.Py_ssize_t
        a: cython.int
        b: cython.int
        for sweep in range(self.cavities.shape[0] - 1, -1, -1):
            slot: cython.Py_ssize_t = self.cavities.shape[1] - 1
            cell: cython.Py_ssize_t = self.potentials.shape[0]
            for edge in range(self.edges.shape[0] - 1, -1, -1):
                first: cython.p_double = cython.address(belief_gradients[self.starts[self.edges[edge, 0]]])
                second: cython.p_double = cython.address(belief_gradients[self.starts[self.edges[edge, 1]]])
                rows: cython.int = self._size(edge, 0)
                columns: cython.int = self._size(edge, 1)
                slot -= rows + columns
                cell -= rows * columns
                cavity: cython.p_double = cython.address(self.cavities[sweep, slot])
                new: cython.p_double = cython.address(self.messages[sweep + 1, slot])
                pull: cython.p_double = cython.address(message_gradients[slot])
                table: cython.p_const_double = cython.address(self.potentials[cell])
                gradient: cython.p_double = cython.address(table_gradients[cell])
                for a in range(rows):
                    pull[a] = (pull[a] + first[a]) / new[a]
                for b in range(columns):
                    pull[rows + b] = (pull[rows + b] + second[b]) / new[rows + b]
                for a in range(rows):
                    row_sum: cython.double = 0
                    for b in range(columns):
                        to_first: cython.double = pull[rows + b] * cavity[a] * table[a * columns + b]
                        to_second: cython.double = pull[a] * cavity[rows + b] * table[a * columns + b]
                        row_sum += to_first
                        second[b] += to_second
                        gradient[a * columns + b] += to_first + to_second
                    first[a] += row_sum
                _divide_out_backward(first, cavity, rows, pull)
                _divide_out_backward(second, cavity + rows, columns, pull + rows)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def _size(self, edge: cython.Py_ssize_t, end: cython.int) -> cython.int:
        return self.starts[self.edges[edge, end] + 1] - self.starts[self.edges[edge, end]]


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _divide_out(
    belief: cython.p_double, message: cython.p_double, count: cython.int, cavity: cython.p_double
) -> cython.void:
    total: cython.double = 0
    state: cython.int
    for state in range(count):
        cavity[state] = belief[state] / message[state]
        total += cavity[state]
    scale: cython.double = 1 / total
    for state in range(count):
        cavity[state] *= scale


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _divide_out_backward(
    gradient: cython.p_double, cavity: cython.p_double, count: cython.int, by_message: cython.p_double
) -> cython.void:
    total: cython.double = 0  # zero but for rounding, which would otherwise grow from edge to edge
    state: cython.int
    for state in range(count):
        total += gradient[state]
    for state in range(count):
        gradient[state] -= total * cavity[state]
        by_message[state] = -gradient[state]
