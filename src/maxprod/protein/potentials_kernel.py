# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type, attr-defined"
"""Turns contacts into look-ups in a piecewise-linear table, and sums those."""

from typing import Any

import cython
import numpy as np

Row = cython.struct(
    ramps=cython.p_const_float, first_knot=cython.int, knot_count=cython.int, last=cython.float
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _look_up(
    row: Row,
    count: cython.Py_ssize_t,
    distances: cython.p_const_float,
    knots: cython.p_int,
    fractions: cython.p_float,
) -> cython.void:
    """`knots` come holding columns. Set the knot below each distance, and how far on to the next it lies."""
    zero: cython.float = 0
    k: cython.Py_ssize_t
    for k in range(count):
        fractions[k] = (distances[k] - row.ramps[2 * knots[k]]) * row.ramps[2 * knots[k] + 1]
    for k in range(count):  # apart from the look-ups, so that it vectorises
        position: cython.float = min(max(fractions[k], zero), row.last)
        whole: cython.int = cython.cast(cython.int, position)
        knots[k], fractions[k] = row.first_knot + knots[k] * row.knot_count + whole, position - whole


@cython.final
@cython.cclass
class Layout:
    """Decides which knot each contact reads, and which self energy or pair-table cell it adds to."""

    rows: cython.const[cython.int][::1]
    columns: cython.const[cython.int][:, ::1]
    ramps: cython.const[cython.float][:, :, ::1]
    knot_count: cython.int
    previous: cython.const[cython.int][::1]
    following: cython.const[cython.int][::1]
    labels: cython.const[cython.int][::1]
    atom_candidates: cython.const[cython.int][::1]
    atom_sites: cython.const[cython.int][::1]
    variables: cython.const[cython.int][::1]
    starts: cython.const[cython.int][::1]
    latest_partner: cython.int[::1]
    table_starts: cython.int[::1]

    def __init__(self, potential: Any, sites: Any, candidates: Any) -> None:
        self.rows, self.columns, self.ramps = potential.rows, potential.columns, potential.ramps
        self.knot_count = potential.knot_count
        self.previous, self.following = sites.previous, sites.following
        atoms = candidates.atoms
        self.labels, self.atom_candidates, self.atom_sites = atoms.labels, atoms.candidates, atoms.sites
        self.variables, self.starts = candidates.variables, candidates.starts
        self.latest_partner = np.full(len(candidates.starts), -1, np.int32)
        self.table_starts = np.empty(len(candidates.starts), np.int32)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _row(self, atom: cython.int) -> Row:
        row: cython.int = self.rows[self.labels[atom]]
        first_knot: cython.int = row * self.ramps.shape[1] * self.knot_count
        return Row(
            cython.address(self.ramps[row, 0, 0]), first_knot, self.knot_count, self.knot_count - 1.000002
        )

    def against_fixed(self, first_atom: cython.int, contacts: Any, fixed: Any, lookups: Any) -> None:
        """Cells are the candidates, counted from the first atom's."""
        starts: cython.const[cython.int][::1] = contacts.starts
        others: cython.const[cython.int][::1] = contacts.others
        distances: cython.const[cython.float][::1] = contacts.distances
        fixed_labels: cython.const[cython.int][::1] = fixed.labels
        fixed_sites: cython.const[cython.int][::1] = fixed.sites
        cells: cython.int[::1] = lookups.cells
        knots: cython.int[::1] = lookups.knots
        fractions: cython.float[::1] = lookups.fractions
        first_candidate: cython.int = lookups.first_cell
        columns: cython.p_const_int = cython.address(self.columns[0, 0])
        stride: cython.int = self.columns.shape[1]
        point: cython.int
        k: cython.Py_ssize_t
        with cython.nogil:
            for point in range(starts.shape[0] - 1):
                atom: cython.int = first_atom + point
                row: Row = self._row(atom)
                site: cython.int = self.atom_sites[atom]
                before: cython.int = self.previous[site] if self.previous[site] >= 0 else -2
                after: cython.int = self.following[site] if self.following[site] >= 0 else -2
                cell: cython.int = self.atom_candidates[atom] - first_candidate
                first: cython.Py_ssize_t = starts[point]
                end: cython.Py_ssize_t = starts[point + 1]
                if first == end:
                    continue
                for k in range(first, end):
                    other: cython.int = others[k]
                    cells[k], knots[k] = fixed_sites[other], fixed_labels[other]
                for k in range(first, end):
                    home: cython.int = cells[k]
                    knots[k] += stride * ((home == site) | 2 * (home == before) | 3 * (home == after))
                    cells[k] = cell
                for k in range(first, end):
                    knots[k] = columns[knots[k]]
                _look_up(
                    row,
                    end - first,
                    cython.address(distances[first]),
                    cython.address(knots[first]),
                    cython.address(fractions[first]),
                )

    def between_candidates(
        self, first_atom: cython.int, contacts: Any, lookups: Any, edges: cython.int[:, ::1]
    ) -> tuple[int, int]:
        """Cells are those of row-major pair tables, one for each of `edges`. Returns how many of both."""
        starts: cython.const[cython.int][::1] = contacts.starts
        others: cython.const[cython.int][::1] = contacts.others
        distances: cython.const[cython.float][::1] = contacts.distances
        cells: cython.int[::1] = lookups.cells
        knots: cython.int[::1] = lookups.knots
        fractions: cython.float[::1] = lookups.fractions
        columns: cython.p_const_int = cython.address(self.columns[0, 0])
        edge_count: cython.int = 0
        cell_count: cython.int = 0
        point: cython.int
        k: cython.Py_ssize_t
        with cython.nogil:
            for point in range(starts.shape[0] - 1):
                atom: cython.int = first_atom + point
                row: Row = self._row(atom)
                variable: cython.int = self.variables[self.atom_candidates[atom]]
                state: cython.int = self.atom_candidates[atom] - self.starts[variable]
                state_count: cython.int = self.starts[variable + 1] - self.starts[variable]
                first: cython.Py_ssize_t = starts[point]
                end: cython.Py_ssize_t = starts[point + 1]
                if first == end:
                    continue
                for k in range(first, end):
                    candidate: cython.int = self.atom_candidates[others[k]]
                    partner: cython.int = self.variables[candidate]
                    width: cython.int = self.starts[partner + 1] - self.starts[partner]
                    if self.latest_partner[partner] != variable:
                        self.latest_partner[partner] = variable
                        self.table_starts[partner] = cell_count - self.starts[partner]
                        edges[edge_count, 0], edges[edge_count, 1] = variable, partner
                        edge_count += 1
                        cell_count += state_count * width
                    cells[k] = self.table_starts[partner] + state * width + candidate
                    knots[k] = columns[self.labels[others[k]]]
                _look_up(
                    row,
                    end - first,
                    cython.address(distances[first]),
                    cython.address(knots[first]),
                    cython.address(fractions[first]),
                )
        return edge_count, cell_count


def add_energies(lookups: Any, values: cython.const[cython.float][::1], energies: cython.float[::1]) -> None:
    cells: cython.const[cython.int][::1] = lookups.cells
    knots: cython.const[cython.int][::1] = lookups.knots
    fractions: cython.const[cython.float][::1] = lookups.fractions
    quarter: cython.Py_ssize_t = (cells.shape[0] + 3) // 4
    step: cython.Py_ssize_t
    lane: cython.Py_ssize_t
    with cython.nogil:
        for step in range(quarter):
            for lane in range(4):  # neighbouring contacts share a cell, and would wait for each other
                k: cython.Py_ssize_t = step + lane * quarter
                if k < cells.shape[0]:
                    below: cython.float = values[knots[k]]
                    energies[cells[k]] += below + fractions[k] * (values[knots[k] + 1] - below)


def add_value_gradients(
    lookups: Any, energy_gradients: cython.const[cython.float][::1], value_gradients: cython.float[::1]
) -> None:
    """The backward pass of `add_energies`."""
    cells: cython.const[cython.int][::1] = lookups.cells
    knots: cython.const[cython.int][::1] = lookups.knots
    fractions: cython.const[cython.float][::1] = lookups.fractions
    k: cython.Py_ssize_t
    with cython.nogil:
        for k in range(cells.shape[0]):
            upper: cython.float = energy_gradients[cells[k]] * fractions[k]
            value_gradients[knots[k]] += energy_gradients[cells[k]] - upper
            value_gradients[knots[k] + 1] += upper
