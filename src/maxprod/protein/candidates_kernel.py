# mypy: disable-error-code="untyped-decorator, no-any-return, valid-type"
"""Lists the candidates' atoms beyond CB."""

import cython


def list_turning_atoms(
    atom_starts: cython.const[cython.int][::1],
    kinds: cython.const[cython.int][::1],
    sites: cython.const[cython.int][::1],
    slots: cython.const[cython.float][:, :, ::1],
    xyz: cython.float[:, ::1],
    tags: cython.int[:, ::1],
) -> None:
    """Fill `xyz` (m, 3), and `tags` (3, m) with labels, sites and candidates."""
    candidate: cython.int
    atom: cython.int
    axis: cython.int
    with cython.nogil:
        for candidate in range(kinds.shape[0]):
            for atom in range(atom_starts[candidate], atom_starts[candidate + 1]):
                slot: cython.int = 1 + atom - atom_starts[candidate]
                for axis in range(3):
                    xyz[atom, axis] = slots[candidate, slot, axis]
                tags[0, atom] = kinds[candidate] * slots.shape[1] + slot
                tags[1, atom], tags[2, atom] = sites[candidate], candidate
