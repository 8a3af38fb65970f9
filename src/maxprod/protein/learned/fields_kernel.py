# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
"""The fields that an atom feels: for each channel a sum over its contacts, and that sum's direction."""

from typing import Any

import cython
import numpy as np

NEGLIGIBLE = cython.declare(cython.float, 0.01)


@cython.final
@cython.cclass
class Conditionals:
    """How likely each state of a pairwise graph is, given one state of another variable."""

    state_starts: cython.const[cython.int][::1]
    variables: cython.const[cython.int][::1]
    edges: cython.const[cython.int][:, ::1]
    table_starts: cython.const[cython.int][::1]
    pair_beliefs: cython.const[cython.float][::1]
    beliefs: cython.const[cython.float][::1]
    first_end: cython.int[::1]
    next_end: cython.int[::1]
    weights: cython.float[::1]

    def __init__(self, stage: Any, table_starts: Any) -> None:
        self.state_starts, self.variables = stage.candidates.starts, stage.candidates.variables
        self.edges, self.table_starts = stage.edges, table_starts
        self.pair_beliefs, self.beliefs = stage.pair_beliefs, stage.beliefs
        self.weights = np.append(stage.beliefs, np.float32(1))  # the last state stands for fixed atoms
        self.first_end = np.full(self.state_starts.shape[0], -1, np.int32)
        self.next_end = np.empty(2 * self.edges.shape[0], np.int32)
        end: cython.int
        for end in range(self.next_end.shape[0]):
            variable: cython.int = self.edges[end // 2, end % 2]
            self.next_end[end], self.first_end[variable] = self.first_end[variable], end

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _condition(self, state: cython.int) -> cython.void:
        variable: cython.int = self.variables[state]
        first: cython.int = self.state_starts[variable]
        count: cython.int = self.state_starts[variable + 1] - first
        k: cython.int
        for k in range(first, first + count):
            self.weights[k] = 0
        end: cython.int = self.first_end[variable]
        while end >= 0:
            partner: cython.int = self.edges[end // 2, 1 - end % 2]
            start: cython.int = self.state_starts[partner]
            width: cython.int = self.state_starts[partner + 1] - start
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
    distances: cython.const[cython.float][::1]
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
        self.starts, self.others, self.distances = contacts.starts, contacts.others, contacts.distances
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
    def _aim(
        self, atom: cython.Py_ssize_t, contact: cython.Py_ssize_t, shares: cython.p_float
    ) -> cython.void:
        """The contact's weight, and that times its direction along the atom's axes."""
        other: cython.p_const_float = cython.address(self.other_xyz[self.others[contact], 0])
        frame: cython.p_const_float = cython.address(self.frames[atom, 0, 0])
        nearest: cython.float = 0.5
        scale: cython.float = self.weights[contact] / max(self.distances[contact], nearest)
        x: cython.float = other[0] - self.xyz[atom, 0]
        y: cython.float = other[1] - self.xyz[atom, 1]
        z: cython.float = other[2] - self.xyz[atom, 2]
        axis: cython.int
        shares[0] = self.weights[contact]
        for axis in range(3):
            shares[1 + axis] = scale * (
                frame[3 * axis] * x + frame[3 * axis + 1] * y + frame[3 * axis + 2] * z
            )

    def forward(
        self,
        table: cython.const[cython.float][:, ::1],
        gates: cython.const[cython.float][:, ::1],
        fields: cython.float[:, ::1],
        torques: cython.float[:, ::1],
    ) -> None:
        """Fill `fields` (atoms, 4 * 32) and add to `torques` (candidates, 7 * 16)."""
        sums = cython.declare(cython.float[128])
        shares = cython.declare(cython.float[4])
        atom: cython.Py_ssize_t
        contact: cython.Py_ssize_t
        joint: cython.Py_ssize_t
        k: cython.Py_ssize_t
        with cython.nogil:
            for atom in range(self.xyz.shape[0]):
                for k in range(128):
                    sums[k] = 0
                for contact in range(self.starts[atom], self.starts[atom + 1]):
                    if self.weights[contact] < NEGLIGIBLE:
                        continue
                    self._aim(atom, contact, shares)
                    below: cython.p_const_float = cython.address(table[self.knots[contact], 0])
                    gate: cython.p_const_float = cython.address(
                        gates[self.gate_rows[self.others[contact]], 0]
                    )
                    fraction: cython.float = self.fractions[contact]
                    for k in range(32):
                        signal: cython.float = (below[k] + fraction * (below[32 + k] - below[k])) * gate[k]
                        sums[k] += shares[0] * signal
                        sums[32 + k] += shares[1] * signal
                        sums[64 + k] += shares[2] * signal
                        sums[96 + k] += shares[3] * signal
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
        shares = cython.declare(cython.float[4])
        atom: cython.Py_ssize_t
        contact: cython.Py_ssize_t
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
                for contact in range(self.starts[atom], self.starts[atom + 1]):
                    if self.weights[contact] < NEGLIGIBLE:
                        continue
                    self._aim(atom, contact, shares)
                    gate_row: cython.int = self.gate_rows[self.others[contact]]
                    below: cython.p_const_float = cython.address(table[self.knots[contact], 0])
                    gate: cython.p_const_float = cython.address(gates[gate_row, 0])
                    fraction: cython.float = self.fractions[contact]
                    for k in range(32):
                        signal: cython.float = shares[0] * sums[k] + shares[1] * sums[32 + k]
                        signal += shares[2] * sums[64 + k] + shares[3] * sums[96 + k]
                        to_table[k] = signal * gate[k]
                        to_gate[k] = signal * (below[k] + fraction * (below[32 + k] - below[k]))
                    gradient: cython.p_float = cython.address(table_gradients[self.knots[contact], 0])
                    for k in range(32):
                        gradient[k] += to_table[k] - fraction * to_table[k]
                        gradient[32 + k] += fraction * to_table[k]
                    gradient = cython.address(gate_gradients[gate_row, 0])
                    for k in range(32):
                        gradient[k] += to_gate[k]
