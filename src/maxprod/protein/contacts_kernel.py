# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
"""A cell list: finds the atoms near groups of points in time proportional to what it finds."""

import cython
import numpy as np
from cython.cimports.libc.math import floorf, sqrtf

MOST_NEARBY = cython.declare(cython.int, 32768)


@cython.final
@cython.cclass
class CellList:
    """Atoms sorted into cubes. The grid wraps around, so far-flung atoms cost no memory."""

    cells_per_angstrom: cython.float
    shape: cython.int[3]
    cell_starts: cython.int[::1]
    order: cython.int[::1]
    ranks: cython.int[::1]
    coordinates: cython.float[:, ::1]

    def __init__(
        self,
        xyz: cython.const[cython.float][:, ::1],
        ranks: cython.const[cython.int][::1],
        cell_size: cython.float,
    ) -> None:
        count: cython.int = xyz.shape[0]
        atom: cython.int
        axis: cython.int
        cell: cython.int
        self.cells_per_angstrom = 1 / cell_size
        self._choose_shape(xyz)
        self.cell_starts = np.zeros(self.shape[0] * self.shape[1] * self.shape[2] + 2, np.int32)
        self.order = np.empty(count + 1, np.int32)
        self.ranks = np.empty(count + 1, np.int32)
        self.coordinates = np.empty((3, count + 1), np.float32)
        cells: cython.int[::1] = np.empty(count, np.int32)
        with cython.nogil:
            for atom in range(count):
                cell = 0
                for axis in range(3):
                    cell = cell * self.shape[axis] + (self._cell(xyz[atom, axis]) & self.shape[axis] - 1)
                cells[atom] = cell
                self.cell_starts[cell + 2] += 1
            for cell in range(2, self.cell_starts.shape[0]):
                self.cell_starts[cell] += self.cell_starts[cell - 1]
            for atom in range(count):
                place: cython.int = self.cell_starts[cells[atom] + 1]
                self.cell_starts[cells[atom] + 1] += 1
                self.order[place], self.ranks[place] = atom, ranks[atom]
                for axis in range(3):
                    self.coordinates[axis, place] = xyz[atom, axis]

    @cython.cfunc
    def _choose_shape(self, xyz: cython.const[cython.float][:, ::1]) -> cython.void:
        """Powers of two that span the atoms, but give at most a few cells for each."""
        spans = cython.declare(cython.float[3])
        low = cython.declare(cython.float[3])
        axis: cython.int
        self.shape[0] = self.shape[1] = self.shape[2] = 1
        if xyz.shape[0] == 0:
            return
        _bound(cython.address(xyz[0, 0]), xyz.shape[0], low, spans)
        for axis in range(3):
            spans[axis] = (spans[axis] - low[axis]) * self.cells_per_angstrom
        while self.shape[0] * self.shape[1] * self.shape[2] < 2 * xyz.shape[0]:
            axis = 2 if spans[2] >= max(spans[0], spans[1]) else 1 if spans[1] >= spans[0] else 0
            if spans[axis] < 1:
                break
            spans[axis] /= 2
            self.shape[axis] *= 2

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _cell(self, coordinate: cython.float) -> cython.int:
        return cython.cast(cython.int, floorf(max(min(coordinate * self.cells_per_angstrom, 1e9), -1e9)))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _gather(
        self, box: cython.p_float, radius: cython.float, floor: cython.int, nearby: cython.p_int
    ) -> cython.int:
        """List the places of atoms ranked above `floor` within `radius` of a box; -1 if too many."""
        first = cython.declare(cython.int[3])
        span = cython.declare(cython.int[3])
        axis: cython.int
        i: cython.int
        j: cython.int
        for axis in range(3):
            first[axis] = self._cell(box[axis] - radius)
            span[axis] = min(self._cell(box[3 + axis] + radius) - first[axis] + 1, self.shape[axis])
        count: cython.int = 0
        bottom: cython.int = first[2] & self.shape[2] - 1
        top: cython.int = min(bottom + span[2], self.shape[2])
        for i in range(first[0], first[0] + span[0]):
            for j in range(first[1], first[1] + span[1]):
                column: cython.int = (i & self.shape[0] - 1) * self.shape[1] + (j & self.shape[1] - 1)
                starts: cython.p_int = cython.address(self.cell_starts[column * self.shape[2]])
                wrapped: cython.int = bottom + span[2] - top
                if count + starts[top] - starts[bottom] + starts[wrapped] - starts[0] >= MOST_NEARBY:
                    return -1
                count += self._sift(starts[bottom], starts[top], box, radius, floor, nearby + count)
                if wrapped:
                    count += self._sift(starts[0], starts[wrapped], box, radius, floor, nearby + count)
        return count

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _sift(
        self,
        start: cython.int,
        stop: cython.int,
        box: cython.p_float,
        radius: cython.float,
        floor: cython.int,
        nearby: cython.p_int,
    ) -> cython.int:
        x: cython.p_float = cython.address(self.coordinates[0, 0])
        y: cython.p_float = cython.address(self.coordinates[1, 0])
        z: cython.p_float = cython.address(self.coordinates[2, 0])
        ranks: cython.p_int = cython.address(self.ranks[0])
        count: cython.int = 0
        place: cython.int
        for place in range(start, stop):
            dx: cython.float = x[place] - min(max(x[place], box[0]), box[3])
            dy: cython.float = y[place] - min(max(y[place], box[1]), box[4])
            dz: cython.float = z[place] - min(max(z[place], box[2]), box[5])
            nearby[count] = place
            count += (dx * dx + dy * dy + dz * dz < radius * radius) & (ranks[place] > floor)
        return count

    def search(
        self,
        points: cython.const[cython.float][:, ::1],
        group_starts: cython.const[cython.int][::1],
        floors: cython.const[cython.int][::1],
        radius: cython.float,
        starts: cython.int[::1],
        others: cython.int[::1],
        distances: cython.float[::1],
    ) -> bool:
        """Fill each point's run of `others` and `distances`. False if they, or a neighbourhood, overflow."""
        nearby: cython.int[::1] = np.empty(MOST_NEARBY, np.int32)
        scratch: cython.float[:, ::1] = np.empty((4, MOST_NEARBY + 16), np.float32)
        x: cython.p_float = cython.address(scratch[0, 0])
        y: cython.p_float = cython.address(scratch[1, 0])
        z: cython.p_float = cython.address(scratch[2, 0])
        squares: cython.p_float = cython.address(scratch[3, 0])
        box = cython.declare(cython.float[6])
        group: cython.int
        point: cython.int
        k: cython.int
        found: cython.int = 0
        count: cython.int = 0
        with cython.nogil:
            for group in range(floors.shape[0]):
                first: cython.int = group_starts[group]
                size: cython.int = group_starts[group + 1] - first
                if size == 0:
                    continue
                _bound(cython.address(points[first, 0]), size, box, box + 3)
                count = self._gather(box, radius, floors[group], cython.address(nearby[0]))
                for k in range(count):
                    place: cython.int = nearby[k]
                    x[k], y[k], z[k] = (
                        self.coordinates[0, place],
                        self.coordinates[1, place],
                        self.coordinates[2, place],
                    )
                    nearby[k] = self.order[place]
                for point in range(first, first + size):
                    if count < 0 or found + count >= others.shape[0]:
                        with cython.gil:
                            return False
                    starts[point] = found
                    px: cython.float = points[point, 0]
                    py: cython.float = points[point, 1]
                    pz: cython.float = points[point, 2]
                    for k in range(count):
                        squares[k] = (
                            (x[k] - px) * (x[k] - px) + (y[k] - py) * (y[k] - py) + (z[k] - pz) * (z[k] - pz)
                        )
                    hits: cython.int = _list_below(
                        squares, count, radius * radius, cython.address(others[found])
                    )
                    for k in range(found, found + hits):
                        distances[k] = squares[others[k]]
                        others[k] = nearby[others[k]]
                    found += hits
            starts[points.shape[0]] = found
            for k in range(found):
                distances[k] = sqrtf(distances[k])
        return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _list_below(
    values: cython.p_float, count: cython.int, limit: cython.float, indices: cython.p_int
) -> cython.int:
    hits: cython.Py_ssize_t = 0
    k: cython.int
    for k in range(count):
        indices[hits] = k  # always written, and kept by moving on: a branch here would be unpredictable
        hits += values[k] < limit
    return hits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _bound(
    xyz: cython.p_const_float, count: cython.int, low: cython.p_float, high: cython.p_float
) -> cython.void:
    axis: cython.int
    point: cython.int
    for axis in range(3):
        least: cython.float = xyz[axis]
        most: cython.float = xyz[axis]
        for point in range(1, count):
            least, most = min(least, xyz[3 * point + axis]), max(most, xyz[3 * point + axis])
        low[axis], high[axis] = least, most
