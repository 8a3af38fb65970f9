# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type, attr-defined"
"""Builds side chains atom by atom from bond lengths, angles and dihedrals."""

from typing import Any

import cython
from cython.cimports.libc.math import NAN, cosf, sinf, sqrtf

Vector = cython.struct(x=cython.float, y=cython.float, z=cython.float)

SLOTS = cython.declare(cython.int, 10)
CHIS = cython.declare(cython.int, 4)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _load(xyz: cython.p_const_float) -> Vector:
    return Vector(xyz[0], xyz[1], xyz[2])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _store(vector: Vector, xyz: cython.p_float) -> cython.void:
    xyz[0], xyz[1], xyz[2] = vector.x, vector.y, vector.z


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step(start: Vector, length: cython.float, direction: Vector) -> Vector:
    return Vector(
        start.x + length * direction.x, start.y + length * direction.y, start.z + length * direction.z
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dot(a: Vector, b: Vector) -> cython.float:
    return a.x * b.x + a.y * b.y + a.z * b.z


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _cross(a: Vector, b: Vector) -> Vector:
    return Vector(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unit(a: Vector) -> Vector:
    tiny: cython.float = 1e-12  # keeps collinear backbone atoms from giving NaN
    return _step(Vector(0, 0, 0), 1 / sqrtf(_dot(a, a) + tiny), a)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _frame(a: Vector, b: Vector, c: Vector, axes: cython.pointer(Vector)) -> cython.void:
    """Axes along b-c, towards a in the plane a-b-c, and normal to that plane."""
    axes[0] = _unit(_step(c, -1, b))
    axes[2] = _unit(_cross(_step(b, -1, a), axes[0]))
    axes[1] = _cross(axes[2], axes[0])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _close_ring(built: Vector, left: Vector, right: Vector, right_length: cython.float) -> Vector:
    """The point nearest to `built` that keeps its bond to `left` and lies `right_length` from `right`."""
    bond: Vector = _step(built, -1, left)
    gap: Vector = _step(right, -1, left)
    axis: Vector = _unit(gap)
    along: cython.float = (_dot(bond, bond) - right_length**2 + _dot(gap, gap)) / (2 * _dot(gap, axis))
    radius_squared: cython.float = _dot(bond, bond) - along * along
    if not radius_squared > 0:
        return built
    outward: Vector = _unit(_step(bond, -_dot(bond, axis), axis))
    return _step(_step(left, along, axis), sqrtf(radius_squared), outward)


def dihedral_sides(points: cython.const[cython.float][:, :, ::1], sides: cython.float[:, ::1]) -> None:
    """For `points` (4, n, 3), fill `sides` (2, n) with each dihedral's sine and cosine, to a common scale."""
    axes = cython.declare(Vector[3])
    row: cython.Py_ssize_t
    with cython.nogil:
        for row in range(points.shape[1]):
            third: Vector = _load(cython.address(points[2, row, 0]))
            _frame(
                _load(cython.address(points[0, row, 0])),
                _load(cython.address(points[1, row, 0])),
                third,
                axes,
            )
            last: Vector = _step(_load(cython.address(points[3, row, 0])), -1, third)
            sides[0, row], sides[1, row] = _dot(last, axes[2]), _dot(last, axes[1])


def scale_to_unit(vectors: cython.float[:, ::1]) -> None:
    row: cython.Py_ssize_t
    with cython.nogil:
        for row in range(vectors.shape[0]):
            _store(_unit(_load(cython.address(vectors[row, 0]))), cython.address(vectors[row, 0]))


@cython.final
@cython.cclass
class Builder:
    """The recipe for every atom, by kind and slot. References count N, CA and C, then the slots."""

    atom_counts: cython.const[cython.int][::1]
    references: cython.const[cython.int][:, :, ::1]
    turned_by: cython.const[cython.int][:, ::1]
    moved_by: cython.const[cython.int][:, ::1]
    internals: cython.const[cython.float][:, :, ::1]
    ring_closure: cython.const[cython.float][::1]

    def __init__(self, **tables: Any) -> None:
        self.atom_counts = tables["atom_counts"]
        self.references = tables["references"]
        self.turned_by = tables["turned_by"]
        self.moved_by = tables["moved_by"]
        self.internals = tables["internals"]
        self.ring_closure = tables["ring_closure"]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _build_one(
        self, kind: cython.int, joints: cython.p_const_float, atoms: cython.pointer(Vector)
    ) -> cython.void:
        axes = cython.declare(Vector[3])
        slot: cython.int
        for slot in range(self.atom_counts[kind]):
            triple: cython.p_const_int = cython.address(self.references[kind, slot, 0])
            _frame(atoms[triple[0]], atoms[triple[1]], atoms[triple[2]], axes)
            length: cython.float = self.internals[kind, slot, 0]
            angle: cython.float = self.internals[kind, slot, 1]
            dihedral: cython.float = self.internals[kind, slot, 2]
            if self.turned_by[kind, slot] >= 0:
                dihedral += joints[self.turned_by[kind, slot]]
            if slot < 2:
                angle += joints[CHIS + 1 + slot]
            sideways: cython.float = length * sinf(angle)
            atom: Vector = _step(atoms[triple[2]], -length * cosf(angle), axes[0])
            atom = _step(atom, sideways * cosf(dihedral), axes[1])
            atoms[3 + slot] = _step(atom, sideways * sinf(dihedral), axes[2])
        if self.ring_closure[kind] > 0:
            atoms[5] = _close_ring(atoms[5], atoms[4], atoms[0], self.ring_closure[kind])

    def build(
        self,
        kinds: cython.const[cython.int][::1],
        backbone: cython.const[cython.float][:, :, ::1],
        joints: cython.const[cython.float][:, ::1],
        xyz: cython.float[:, :, ::1],
    ) -> None:
        """Fill `xyz` (rows, slots, 3), with NaN beyond each residue's last atom."""
        atoms = cython.declare(Vector[13])
        row: cython.Py_ssize_t
        slot: cython.int
        with cython.nogil:
            for row in range(kinds.shape[0]):
                for slot in range(3):
                    atoms[slot] = _load(cython.address(backbone[row, slot, 0]))
                for slot in range(SLOTS):
                    atoms[3 + slot] = Vector(NAN, NAN, NAN)
                self._build_one(kinds[row], cython.address(joints[row, 0]), atoms)
                for slot in range(SLOTS):
                    _store(atoms[3 + slot], cython.address(xyz[row, slot, 0]))

    def differentiate(
        self,
        kinds: cython.const[cython.int][::1],
        backbone: cython.const[cython.float][:, :, ::1],
        xyz: cython.const[cython.float][:, :, ::1],
        frames: cython.float[:, :, ::1],
        levers: cython.float[:, :, ::1],
    ) -> None:
        """For each atom beyond CB, fill its own axes, and its velocity along them when each joint turns."""
        atoms = cython.declare(Vector[13])
        hinges = cython.declare(Vector[7])
        pivots = cython.declare(Vector[7])
        axes = cython.declare(Vector[3])
        row: cython.Py_ssize_t
        slot: cython.int
        joint: cython.int
        axis: cython.int
        atom: cython.Py_ssize_t = 0
        with cython.nogil:
            for row in range(kinds.shape[0]):
                kind: cython.int = kinds[row]
                for slot in range(3):
                    atoms[slot] = _load(cython.address(backbone[row, slot, 0]))
                for slot in range(SLOTS):
                    atoms[3 + slot] = _load(cython.address(xyz[row, slot, 0]))
                _find_hinges(atoms, hinges, pivots)
                for slot in range(1, self.atom_counts[kind]):
                    triple: cython.p_const_int = cython.address(self.references[kind, slot, 0])
                    _frame(atoms[triple[1]], atoms[triple[2]], atoms[3 + slot], axes)
                    for axis in range(3):
                        _store(axes[axis], cython.address(frames[atom, axis, 0]))
                    for joint in range(7):
                        velocity: Vector = Vector(0, 0, 0)
                        if self.moved_by[kind, slot] >> joint & 1:
                            velocity = _cross(hinges[joint], _step(atoms[3 + slot], -1, pivots[joint]))
                        for axis in range(3):
                            levers[atom, joint, axis] = _dot(velocity, axes[axis])
                    atom += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_hinges(
    atoms: cython.pointer(Vector), hinges: cython.pointer(Vector), pivots: cython.pointer(Vector)
) -> cython.void:
    """Each joint's axis of rotation, and a point on it."""
    chi: cython.int
    for chi in range(CHIS):
        pivots[chi] = atoms[3 + chi]
        hinges[chi] = _unit(_step(atoms[3 + chi], -1, atoms[2 + chi if chi else 1]))
    pivots[4], pivots[5], pivots[6] = atoms[1], atoms[1], atoms[3]
    hinges[4] = _unit(_step(atoms[1], -1, atoms[0]))
    hinges[5] = _unit(_cross(hinges[0], hinges[4]))
    hinges[6] = _unit(_cross(_step(atoms[4], -1, atoms[3]), hinges[0]))
