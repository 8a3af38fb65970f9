"""Self energies and sparse pair tables from a potential that is piecewise linear in atomic distance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maxprod.protein.candidates import Atoms, Block, Candidates
from maxprod.protein.contacts import Contacts, NeighbourSearch
from maxprod.protein.potentials_kernel import Layout, add_energies
from maxprod.protein.sites import Floats, Indices, Sites

RELATIONS = ("other", "own", "previous", "following")
"""How a fixed atom's residue stands to the candidate's."""
BLOCK_ATOMS = 1024  # a block's contacts then stay in the processor's cache


@dataclass(frozen=True, eq=False, repr=False)
class Potential:
    """The shape of a table of energies (rows, columns, knots), constant before and after its knots.

    Attributes
    ----------
    rows : (labels,)
        The row for a candidate's atom.
    columns : (4, labels)
        The column for the atom that it meets, by `RELATIONS`. Other candidates' atoms count as "other".
    ramps : (rows, columns, 2)
        The distance of the first knot, and the knots per angstrom.
    reach
        The distance beyond which nothing interacts.
    """

    rows: Indices
    columns: Indices
    ramps: Floats
    knot_count: int
    reach: float


class Lookups(NamedTuple):
    """Contact k adds the table's value, `fractions[k]` of the way on from `knots[k]`, to `cells[k]`."""

    cells: Indices
    knots: Indices
    fractions: Floats
    cell_count: int
    first_cell: int = 0

    @classmethod
    def empty(cls, contacts: Contacts, cell_count: int = 0, first_cell: int = 0) -> "Lookups":
        others = contacts.others
        return cls(
            np.empty_like(others),
            np.empty_like(others),
            np.empty_like(contacts.distances),
            cell_count,
            first_cell,
        )

    def energies(self, values: Floats) -> Floats:
        energies = np.zeros(self.cell_count, np.float32)
        add_energies(self, values.reshape(-1), energies)
        return energies


class FixedField:
    """The fixed atoms, ready to meet any number of candidate sets."""

    def __init__(self, potential: Potential, sites: Sites, fixed: Atoms) -> None:
        self._potential, self._sites, self._fixed = potential, sites, fixed
        self._search = NeighbourSearch(fixed.xyz, potential.reach)

    def meet(
        self, candidates: Candidates, block_atoms: int = BLOCK_ATOMS
    ) -> Iterator[tuple[Block, Contacts, Lookups]]:
        """Block by block, the contacts, and the look-ups whose sums are the candidates' self energies."""
        layout = Layout(self._potential, self._sites, candidates)
        for block in candidates.blocks(block_atoms):
            contacts = self._search.around(candidates.atoms.xyz[block.atoms], block.groups)
            first, end = block.candidates.start, block.candidates.stop
            lookups = Lookups.empty(contacts, end - first, first)
            layout.against_fixed(block.atoms.start, contacts, self._fixed, lookups)
            yield block, contacts, lookups

    def energies(self, candidates: Candidates, values: Floats) -> Floats:
        """Each candidate's energy against the fixed atoms."""
        return np.concatenate([lookups.energies(values) for *_, lookups in self.meet(candidates)])


def pair_lookups(
    potential: Potential, sites: Sites, candidates: Candidates, block_atoms: int = BLOCK_ATOMS
) -> Iterator[tuple[Indices, Lookups]]:
    """Block by block, the edges (i, j) with i < j, and the look-ups whose sums are their tables."""
    atoms = candidates.atoms
    layout = Layout(potential, sites, candidates)
    search = NeighbourSearch(atoms.xyz, potential.reach, ranks=atoms.sites)
    for block in candidates.blocks(block_atoms):
        contacts = search.around(
            atoms.xyz[block.atoms], block.groups, candidates.variable_sites[block.variables]
        )
        lookups = Lookups.empty(contacts)
        edges = np.empty((len(contacts.others), 2), np.int32)
        edge_count, cell_count = layout.between_candidates(block.atoms.start, contacts, lookups, edges)
        yield edges[:edge_count].copy(), lookups._replace(cell_count=cell_count)


def pair_energies(
    potential: Potential, sites: Sites, candidates: Candidates, values: Floats
) -> tuple[Indices, Floats]:
    """The edges (e, 2) between variables within reach, and their row-major tables end to end."""
    blocks = [
        (edges, lookups.energies(values)) for edges, lookups in pair_lookups(potential, sites, candidates)
    ]
    edges, tables = zip(*blocks, strict=True)
    return np.concatenate(edges), np.concatenate(tables)
