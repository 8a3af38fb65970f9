# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
"""Turns contacts into look-ups in a piecewise-linear table, and sums those."""

from typing import Any

import cython
import numpy as np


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
    def _position(self, row: cython.int, column: cython.int, distance: cython.float) -> cython.float:
        """How many knots along its table a distance lies, just short of the last at most."""
        position: cython.float = (distance - self.ramps[row, column, 0]) * self.ramps[row, column, 1]
        lowest: cython.float = 0
        highest: cython.float = self.knot_count - 1.000002
        return min(max(position, lowest), highest)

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
        point: cython.int
        k: cython.int
        with cython.nogil:
            for point in range(starts.shape[0] - 1):
                atom: cython.int = first_atom + point
                row: cython.int = self.rows[self.labels[atom]]
                site: cython.int = self.atom_sites[atom]
                before: cython.int = self.previous[site] if self.previous[site] >= 0 else -2
                after: cython.int = self.following[site] if self.following[site] >= 0 else -2
                cell: cython.int = self.atom_candidates[atom] - first_candidate
                for k in range(starts[point], starts[point + 1]):
                    home: cython.int = fixed_sites[others[k]]
                    relation: cython.int = (home == site) | 2 * (home == before) | 3 * (home == after)
                    column: cython.int = self.columns[relation, fixed_labels[others[k]]]
                    position: cython.float = self._position(row, column, distances[k])
                    knot: cython.int = cython.cast(cython.int, position)
                    cells[k], fractions[k] = cell, position - knot
                    knots[k] = (row * self.ramps.shape[1] + column) * self.knot_count + knot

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
        edge_count: cython.int = 0
        cell_count: cython.int = 0
        point: cython.int
        k: cython.int
        with cython.nogil:
            for point in range(starts.shape[0] - 1):
                atom: cython.int = first_atom + point
                row: cython.int = self.rows[self.labels[atom]]
                variable: cython.int = self.variables[self.atom_candidates[atom]]
                state: cython.int = self.atom_candidates[atom] - self.starts[variable]
                state_count: cython.int = self.starts[variable + 1] - self.starts[variable]
                for k in range(starts[point], starts[point + 1]):
                    candidate: cython.int = self.atom_candidates[others[k]]
                    partner: cython.int = self.variables[candidate]
                    width: cython.int = self.starts[partner + 1] - self.starts[partner]
                    if self.latest_partner[partner] != variable:
                        self.latest_partner[partner] = variable
                        self.table_starts[partner] = cell_count - self.starts[partner]
                        edges[edge_count, 0], edges[edge_count, 1] = variable, partner
                        edge_count += 1
                        cell_count += state_count * width
                    column: cython.int = self.columns[0, self.labels[others[k]]]
                    position: cython.float = self._position(row, column, distances[k])
                    knot: cython.int = cython.cast(cython.int, position)
                    cells[k] = self.table_starts[partner] + state * width + candidate
                    fractions[k] = position - knot
                    knots[k] = (row * self.ramps.shape[1] + column) * self.knot_count + knot
        return edge_count, cell_count


def add_energies(
    lookups: Any, values: cython.const[cython.float][::1], energies: cython.float[::1]
) -> None:
    cells: cython.const[cython.int][::1] = lookups.cells
    knots: cython.const[cython.int][::1] = lookups.knots
    fractions: cython.const[cython.float][::1] = lookups.fractions
    k: cython.Py_ssize_t
    with cython.nogil:
        for k in range(cells.shape[0]):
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
