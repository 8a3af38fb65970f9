# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type, attr-defined"
"""A cell list: finds the atoms near groups of points in time proportional to what it finds."""

import cython
import numpy as np
from cython.cimports.libc.math import INFINITY, floorf, sqrtf
from cython.cimports.libc.string import memcpy

MOST_NEARBY = cython.declare(cython.int, 32768)
Nearby = cython.struct(
    x=cython.p_float,
    y=cython.p_float,
    z=cython.p_float,
    squares=cython.p_float,
    atoms=cython.p_int,
    ranks=cython.p_int,
    marks=cython.p_uchar,
)
# For each byte, the places of its set bits, and how many there are.
SET_BITS = cython.declare(cython.int[2048])
BIT_COUNTS = cython.declare(cython.uchar[256])
for _byte in range(256):
    _places = [place for place in range(8) if _byte >> place & 1]
    BIT_COUNTS[_byte] = len(_places)
    for _rank, _place in enumerate(_places):
        SET_BITS[8 * _byte + _rank] = _place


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
        self.order = np.empty(count + 16, np.int32)
        self.ranks = np.empty(count + 16, np.int32)
        self.coordinates = np.empty((3, count + 16), np.float32)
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
        place: cython.float = coordinate * self.cells_per_angstrom
        return cython.cast(cython.int, floorf(place)) if abs(place) < 1e9 else 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _gather(
        self, box: cython.p_float, radius: cython.float, floor: cython.int, near: Nearby
    ) -> cython.int:
        """Copy out the atoms ranked above `floor` within `radius` of a box. How many, or -1 if too many."""
        first = cython.declare(cython.int[3])
        span = cython.declare(cython.int[3])
        axis: cython.int
        i: cython.int
        j: cython.int
        for axis in range(3):
            first[axis] = self._cell(box[axis] - radius)
            span[axis] = max(min(self._cell(box[3 + axis] + radius) - first[axis] + 1, self.shape[axis]), 0)
        count: cython.int = 0
        bottom: cython.int = first[2] & self.shape[2] - 1
        top: cython.int = min(bottom + span[2], self.shape[2])
        wrapped: cython.int = bottom + span[2] - top
        for i in range(first[0], first[0] + span[0]):
            for j in range(first[1], first[1] + span[1]):
                column: cython.int = (i & self.shape[0] - 1) * self.shape[1] + (j & self.shape[1] - 1)
                starts: cython.p_int = cython.address(self.cell_starts[column * self.shape[2]])
                if count + starts[top] - starts[bottom] + starts[wrapped] - starts[0] >= MOST_NEARBY:
                    return -1
                count = self._copy(starts[bottom], starts[top], near, count)
                count = self._copy(starts[0], starts[wrapped], near, count)
        return _sift(near, count, box, radius, floor)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _copy(self, start: cython.int, stop: cython.int, near: Nearby, count: cython.int) -> cython.int:
        """Append a run of atoms, in whole vectors: both arrays have room to spare."""
        place: cython.int
        for place in range(start, stop, 16):
            to: cython.int = count + place - start
            memcpy(near.x + to, cython.address(self.coordinates[0, place]), 64)
            memcpy(near.y + to, cython.address(self.coordinates[1, place]), 64)
            memcpy(near.z + to, cython.address(self.coordinates[2, place]), 64)
            memcpy(near.atoms + to, cython.address(self.order[place]), 64)
            memcpy(near.ranks + to, cython.address(self.ranks[place]), 64)
        return count + stop - start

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
        scratch: cython.float[:, ::1] = np.empty((7, MOST_NEARBY + 80), np.float32)
        near: Nearby = Nearby(
            cython.address(scratch[0, 0]),
            cython.address(scratch[1, 0]),
            cython.address(scratch[2, 0]),
            cython.address(scratch[3, 0]),
            cython.cast(cython.p_int, cython.address(scratch[4, 0])),
            cython.cast(cython.p_int, cython.address(scratch[5, 0])),
            cython.cast(cython.p_uchar, cython.address(scratch[6, 0])),
        )
        box = cython.declare(cython.float[6])
        group: cython.int
        point: cython.int
        k: cython.Py_ssize_t
        found: cython.Py_ssize_t = 0
        with cython.nogil:
            for group in range(floors.shape[0]):
                first: cython.int = group_starts[group]
                size: cython.int = group_starts[group + 1] - first
                if size == 0:
                    continue
                _bound(cython.address(points[first, 0]), size, box, box + 3)
                count: cython.int = self._gather(box, radius, floors[group], near)
                for point in range(first, first + size):
                    if count < 0 or found + count + 8 >= others.shape[0]:
                        with cython.gil:
                            return False
                    starts[point] = found
                    _measure(near, count, cython.address(points[point, 0]), radius)
                    hits: cython.int = _list_marked(near.marks, count, near.ranks)
                    for k in range(hits):
                        distances[found + k] = near.squares[near.ranks[k]]
                        others[found + k] = near.atoms[near.ranks[k]]
                    found += hits
            starts[points.shape[0]] = found
            for k in range(found):
                distances[k] = sqrtf(distances[k])
        return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sift(
    near: Nearby, count: cython.int, box: cython.p_float, radius: cython.float, floor: cython.int
) -> cython.int:
    """Keep only the atoms ranked above `floor` within `radius` of the box. `near.ranks` is then free."""
    centre = cython.declare(cython.float[3])
    half = cython.declare(cython.float[3])
    zero: cython.float = 0
    k: cython.Py_ssize_t
    for k in range(3):
        centre[k], half[k] = (box[3 + k] + box[k]) / 2, (box[3 + k] - box[k]) / 2
    limit: cython.float = radius * radius + 0.1  # the margin is for rounding
    for k in range(count):
        dx: cython.float = max(abs(near.x[k] - centre[0]) - half[0], zero)
        dy: cython.float = max(abs(near.y[k] - centre[1]) - half[1], zero)
        dz: cython.float = max(abs(near.z[k] - centre[2]) - half[2], zero)
        near.squares[k] = dx * dx + dy * dy + dz * dz + (zero if near.ranks[k] > floor else limit)
    _mark_below(near, count, limit)
    kept: cython.int = _list_marked(near.marks, count, near.ranks)
    for k in range(kept):
        place: cython.int = near.ranks[k]
        near.x[k], near.y[k], near.z[k] = near.x[place], near.y[place], near.z[place]
        near.atoms[k] = near.atoms[place]
    for k in range(kept, kept + 32):
        near.x[k] = near.y[k] = near.z[k] = INFINITY
    return kept


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _measure(
    near: Nearby, count: cython.int, point: cython.p_const_float, radius: cython.float
) -> cython.void:
    x: cython.float = point[0]
    y: cython.float = point[1]
    z: cython.float = point[2]
    k: cython.Py_ssize_t
    for k in range((count + 31) & ~31):
        dx: cython.float = near.x[k] - x
        dy: cython.float = near.y[k] - y
        dz: cython.float = near.z[k] - z
        near.squares[k] = dx * dx + dy * dy + dz * dz
    _mark_below(near, count, radius * radius)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mark_below(near: Nearby, count: cython.int, limit: cython.float) -> cython.void:
    k: cython.Py_ssize_t
    for k in range((count + 31) & ~31):
        near.marks[k] = near.squares[k] < limit
    for k in range(8):
        near.marks[count + k] = 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _list_marked(marks: cython.p_uchar, count: cython.int, places: cython.p_int) -> cython.int:
    """List the marks that are 1, eight at a time and with no branch, which would be unpredictable."""
    eight: cython.ulonglong = 0
    gather_bits: cython.ulonglong = 0x0102040810204080
    listed = cython.declare(cython.int[8])
    hits: cython.Py_ssize_t = 0
    first: cython.int
    k: cython.int
    for first in range(0, count, 8):
        memcpy(cython.address(eight), marks + first, 8)
        byte: cython.Py_ssize_t = eight * gather_bits >> 56
        for k in range(8):
            listed[k] = first + SET_BITS[8 * byte + k]
        memcpy(places + hits, listed, 32)
        hits += BIT_COUNTS[byte]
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
