# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type, attr-defined"
"""The fields that an atom feels: for each channel a sum over its contacts, and that sum's direction."""

from typing import Any

import cython
import numpy as np
from cython.cimports.libc.math import sqrtf

NEGLIGIBLE = cython.declare(cython.float, 0.025)
# Up to 256 contacts of one atom. x, y and z are each one's weight times its direction along the atom's axes.
# A knot of -1 ends it: given a count, gcc fuses two contacts' loops and no longer vectorises them.
Batch = cython.struct(
    x=cython.float[256],
    y=cython.float[256],
    z=cython.float[256],
    weight=cython.float[256],
    fraction=cython.float[256],
    knot=cython.int[257],
    gate=cython.int[256],
)


@cython.final
@cython.cclass
class Conditionals:
    """How likely each state of a pairwise graph is, given one state of another variable."""

    state_starts: cython.const[cython.int][::1]
    variables: cython.const[cython.int][::1]
    edges: cython.const[cython.int][:, ::1]
    table_starts: cython.int[::1]
    pair_beliefs: cython.const[cython.float][::1]
    beliefs: cython.const[cython.float][::1]
    first_end: cython.int[::1]
    next_end: cython.int[::1]
    weights: cython.float[::1]

    def __init__(self, candidates: Any, weighing: Any) -> None:
        self.state_starts, self.variables = candidates.starts, candidates.variables
        self.edges, self.table_starts = weighing.edges, np.zeros(len(weighing.edges) + 1, np.int32)
        self.pair_beliefs, self.beliefs = weighing.pair_beliefs, weighing.beliefs
        self.weights = np.append(weighing.beliefs, np.float32(1))  # the last state stands for fixed atoms
        self.first_end = np.full(self.state_starts.shape[0], -1, np.int32)
        self.next_end = np.empty(2 * self.edges.shape[0], np.int32)
        end: cython.int
        for end in range(self.next_end.shape[0]):
            variable: cython.int = self.edges[end // 2, end % 2]
            self.next_end[end], self.first_end[variable] = self.first_end[variable], end
        for end in range(self.edges.shape[0]):
            cells: cython.int = self._state_count(self.edges[end, 0]) * self._state_count(self.edges[end, 1])
            self.table_starts[end + 1] = self.table_starts[end] + cells

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _state_count(self, variable: cython.int) -> cython.int:
        return self.state_starts[variable + 1] - self.state_starts[variable]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _condition(self, state: cython.int) -> cython.void:
        variable: cython.int = self.variables[state]
        first: cython.int = self.state_starts[variable]
        count: cython.int = self._state_count(variable)
        k: cython.int
        for k in range(first, first + count):
            self.weights[k] = 0
        end: cython.int = self.first_end[variable]
        while end >= 0:
            partner: cython.int = self.edges[end // 2, 1 - end % 2]
            start: cython.int = self.state_starts[partner]
            width: cython.int = self._state_count(partner)
            stride: cython.int = count if end % 2 else 1
            cell: cython.int = self.table_starts[end // 2] + (state - first) * (1 if end % 2 else width)
            total: cython.float = 1e-30
            for k in range(width):
                total += self.pair_beliefs[cell + k * stride]
            for k in range(width):
                self.weights[start + k] = self.pair_beliefs[cell + k * stride] / total
            end = self.next_end[end]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _forget(self, variable: cython.int) -> cython.void:
        end: cython.int = self.first_end[variable]
        k: cython.int
        while True:
            for k in range(self.state_starts[variable], self.state_starts[variable + 1]):
                self.weights[k] = self.beliefs[k]
            if end < 0:
                break
            variable, end = self.edges[end // 2, 1 - end % 2], self.next_end[end]

    def weigh(
        self,
        contacts: Any,
        point_states: cython.const[cython.int][::1],
        other_states: cython.const[cython.int][::1],
    ) -> Any:
        """For each contact, the probability of the other atom's state given the point's."""
        starts: cython.const[cython.int][::1] = contacts.starts
        others: cython.const[cython.int][::1] = contacts.others
        result = np.empty(others.shape[0], np.float32)
        weights: cython.float[::1] = result
        count: cython.int = point_states.shape[0]
        point: cython.int
        k: cython.int
        with cython.nogil:
            for point in range(count):
                state: cython.int = point_states[point]
                if point == 0 or state != point_states[point - 1]:
                    self._condition(state)
                for k in range(starts[point], starts[point + 1]):
                    weights[k] = self.weights[other_states[others[k]]]
                if point + 1 == count or self.variables[point_states[point + 1]] != self.variables[state]:
                    self._forget(self.variables[state])
        return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_signal(
    batch: cython.pointer(Batch),
    i: cython.Py_ssize_t,
    below: cython.p_const_float,
    gate: cython.p_const_float,
    sums: cython.p_float,
) -> cython.void:
    fraction: cython.float = batch.fraction[i]
    weight: cython.float = batch.weight[i]
    x: cython.float = batch.x[i]
    y: cython.float = batch.y[i]
    z: cython.float = batch.z[i]
    k: cython.Py_ssize_t
    for k in range(32):
        signal: cython.float = (below[k] + fraction * (below[32 + k] - below[k])) * gate[k]
        sums[k] += weight * signal
        sums[32 + k] += x * signal
        sums[64 + k] += y * signal
        sums[96 + k] += z * signal


@cython.final
@cython.cclass
class Fields:
    """The contacts of one block of atoms.

    A contact's signal is its weight, times the table's channels at its distance, times the other's gates.
    An atom's fields are the sum of its signals, and their sums along its own three axes. A candidate's
    torques are the first channels of those, turned about each of its joints.
    """

    starts: cython.const[cython.int][::1]
    others: cython.const[cython.int][::1]
    knots: cython.const[cython.int][::1]
    fractions: cython.const[cython.float][::1]
    weights: cython.const[cython.float][::1]
    xyz: cython.const[cython.float][:, ::1]
    frames: cython.const[cython.float][:, :, ::1]
    levers: cython.const[cython.float][:, :, ::1]
    owners: cython.const[cython.int][::1]
    other_xyz: cython.const[cython.float][:, ::1]
    gate_rows: cython.const[cython.int][::1]

    def __init__(self, contacts: Any, lookups: Any, **arrays: Any) -> None:
        self.starts, self.others = contacts.starts, contacts.others
        self.knots, self.fractions, self.weights = lookups.knots, lookups.fractions, arrays["weights"]
        self.xyz, self.frames, self.levers = arrays["xyz"], arrays["frames"], arrays["levers"]
        self.owners, self.other_xyz, self.gate_rows = (
            arrays["owners"],
            arrays["other_xyz"],
            arrays["gate_rows"],
        )

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _aim(self, atom: cython.Py_ssize_t, first: cython.int, batch: cython.pointer(Batch)) -> cython.void:
        """Fill `batch` with those of the atom's next contacts that have any weight."""
        count: cython.Py_ssize_t = 0
        k: cython.Py_ssize_t
        for k in range(first, min(first + 256, self.starts[atom + 1])):
            other: cython.p_const_float = cython.address(self.other_xyz[self.others[k], 0])
            batch.x[count], batch.y[count], batch.z[count] = other[0], other[1], other[2]
            batch.weight[count], batch.fraction[count] = self.weights[k], self.fractions[k]
            batch.knot[count], batch.gate[count] = self.knots[k], self.gate_rows[self.others[k]]
            count += self.weights[k] >= NEGLIGIBLE
        frame = cython.declare(cython.float[12])
        for k in range(3):
            frame[k], frame[3 + k] = self.frames[atom, 0, k], self.frames[atom, 1, k]
            frame[6 + k], frame[9 + k] = self.frames[atom, 2, k], self.xyz[atom, k]
        nearest: cython.float = 0.25
        for k in range(count):
            x: cython.float = batch.x[k] - frame[9]
            y: cython.float = batch.y[k] - frame[10]
            z: cython.float = batch.z[k] - frame[11]
            scale: cython.float = batch.weight[k] / sqrtf(max(x * x + y * y + z * z, nearest))
            batch.x[k] = scale * (frame[0] * x + frame[1] * y + frame[2] * z)
            batch.y[k] = scale * (frame[3] * x + frame[4] * y + frame[5] * z)
            batch.z[k] = scale * (frame[6] * x + frame[7] * y + frame[8] * z)
        batch.knot[count] = -1

    def forward(
        self,
        table: cython.const[cython.float][:, ::1],
        gates: cython.const[cython.float][:, ::1],
        fields: cython.float[:, ::1],
        torques: cython.float[:, ::1],
    ) -> None:
        """Fill `fields` (atoms, 4 * 32) and add to `torques` (candidates, 7 * 16)."""
        sums = cython.declare(cython.float[128])
        batch = cython.declare(Batch)
        atom: cython.Py_ssize_t
        first: cython.int
        i: cython.Py_ssize_t
        joint: cython.Py_ssize_t
        k: cython.Py_ssize_t
        with cython.nogil:
            for atom in range(self.xyz.shape[0]):
                for k in range(128):
                    sums[k] = 0
                for first in range(self.starts[atom], self.starts[atom + 1], 256):
                    self._aim(atom, first, cython.address(batch))
                    i = 0
                    while batch.knot[i] >= 0:
                        below: cython.p_const_float = cython.address(table[batch.knot[i], 0])
                        gate: cython.p_const_float = cython.address(gates[batch.gate[i], 0])
                        _add_signal(cython.address(batch), i, below, gate, sums)
                        i += 1
                for k in range(128):
                    fields[atom, k] = sums[k]
                for joint in range(7):
                    lever: cython.p_const_float = cython.address(self.levers[atom, joint, 0])
                    torque: cython.p_float = cython.address(torques[self.owners[atom], 16 * joint])
                    x: cython.float = lever[0]
                    y: cython.float = lever[1]
                    z: cython.float = lever[2]
                    for k in range(16):
                        torque[k] += x * sums[32 + k] + y * sums[64 + k] + z * sums[96 + k]

    def backward(
        self,
        table: cython.const[cython.float][:, ::1],
        gates: cython.const[cython.float][:, ::1],
        field_gradients: cython.const[cython.float][:, ::1],
        torque_gradients: cython.const[cython.float][:, ::1],
        table_gradients: cython.float[:, ::1],
        gate_gradients: cython.float[:, ::1],
    ) -> None:
        sums = cython.declare(cython.float[128])
        to_table = cython.declare(cython.float[32])
        to_gate = cython.declare(cython.float[32])
        batch = cython.declare(Batch)
        atom: cython.Py_ssize_t
        first: cython.int
        i: cython.Py_ssize_t
        joint: cython.Py_ssize_t
        axis: cython.Py_ssize_t
        k: cython.Py_ssize_t
        with cython.nogil:
            for atom in range(self.xyz.shape[0]):
                for k in range(128):
                    sums[k] = field_gradients[atom, k]
                for joint in range(7):
                    torque: cython.p_const_float = cython.address(
                        torque_gradients[self.owners[atom], 16 * joint]
                    )
                    for axis in range(3):
                        for k in range(16):
                            sums[32 * (axis + 1) + k] += self.levers[atom, joint, axis] * torque[k]
                for first in range(self.starts[atom], self.starts[atom + 1], 256):
                    self._aim(atom, first, cython.address(batch))
                    i = 0
                    while batch.knot[i] >= 0:
                        below: cython.p_const_float = cython.address(table[batch.knot[i], 0])
                        gate: cython.p_const_float = cython.address(gates[batch.gate[i], 0])
                        fraction: cython.float = batch.fraction[i]
                        for k in range(32):
                            signal: cython.float = batch.weight[i] * sums[k] + batch.x[i] * sums[32 + k]
                            signal += batch.y[i] * sums[64 + k] + batch.z[i] * sums[96 + k]
                            to_table[k] = signal * gate[k]
                            to_gate[k] = signal * (below[k] + fraction * (below[32 + k] - below[k]))
                        gradient: cython.p_float = cython.address(table_gradients[batch.knot[i], 0])
                        for k in range(32):
                            gradient[k] += to_table[k] - fraction * to_table[k]
                            gradient[32 + k] += fraction * to_table[k]
                        gradient = cython.address(gate_gradients[batch.gate[i], 0])
                        for k in range(32):
                            gradient[k] += to_gate[k]
                        i += 1
