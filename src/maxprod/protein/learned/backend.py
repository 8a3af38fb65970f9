"""The operations that the network is written in, for NumPy. Training overrides them to differentiate."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from maxprod.inference import FactorGraph, sum_product
from maxprod.protein.candidates import Candidates
from maxprod.protein.learned import layers_kernel
from maxprod.protein.learned.architecture import FIELD_WIDTH, TORQUE_WIDTH
from maxprod.protein.learned.features import Neighbourhoods
from maxprod.protein.learned.fields_kernel import Fields
from maxprod.protein.potentials import BLOCK_ATOMS, Lookups
from maxprod.protein.sites import Floats, Indices

Tensor = Any
"""A NumPy array, or a PyTorch tensor in training."""

NORM_FLOOR = 1e-4

# glibc hands freed memory back to the system, to fault in again for the next structure, until it has seen
# a large block freed. This one is never touched, so it costs nothing.
np.empty(24 * 2**20, np.uint8)


class Backend:
    block_atoms = BLOCK_ATOMS
    block_edges = 2048

    def __init__(self, sweeps: int = 4) -> None:
        self.sweeps = sweeps

    def tensor(self, array: Floats) -> Tensor:
        return array

    def array(self, tensor: Tensor) -> Floats:
        """The values, through which no gradient flows."""
        values: Floats = tensor
        return values

    def join(self, parts: Sequence[Tensor], axis: int = 0) -> Tensor:
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis)

    def take(self, rows: Tensor, indices: Indices) -> Tensor:
        return rows.take(indices, axis=0)

    def rectify(self, fresh: Tensor, shifts: Tensor, picks: Indices | None = None) -> Tensor:
        """relu(fresh + shifts), or with the rows `picks` of the shifts, overwriting `fresh`."""
        if picks is None:
            shifts, picks = shifts[None], np.zeros(len(fresh), np.int32)
        layers_kernel.rectify(fresh, shifts, picks)
        return fresh

    def normalise(self, fresh: Tensor, shift: Tensor) -> Tensor:
        """The rows of fresh + shift, scaled to a mean square of one, overwriting `fresh`."""
        fresh += shift
        layers_kernel.normalise(fresh, NORM_FLOOR)
        return fresh

    def pool(self, rows: Tensor, groups: Indices, group_count: int) -> Tensor:
        sums = np.zeros((group_count, rows.shape[1]), np.float32)
        layers_kernel.pool(rows, groups, sums)
        return sums

    def messages(self, neighbourhoods: Neighbourhoods, edges: Tensor, ends: Tensor) -> Tensor:
        sums = np.zeros((len(ends), edges.shape[1]), np.float32)
        layers_kernel.pass_messages(neighbourhoods, edges, ends, sums)
        return sums

    def energies(self, lookups: Lookups, values: Tensor) -> Tensor:
        return lookups.energies(values)

    def fields(
        self, block: Fields, shape: tuple[int, int], table: Tensor, gates: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The fields and torques for a block of so many atoms and candidates."""
        fields = np.empty((shape[0], FIELD_WIDTH), np.float32)
        torques = np.zeros((shape[1], TORQUE_WIDTH), np.float32)
        block.forward(table, gates, fields, torques)
        return fields, torques

    def beliefs(
        self, candidates: Candidates, unary: Tensor, edges: Indices, tables: Tensor
    ) -> tuple[Tensor, Floats]:
        """The log marginals of the candidates, and the marginals of the pair tables' cells."""
        graph = FactorGraph.from_pairwise(candidates.state_counts, unary, edges, tables)
        beliefs = sum_product(graph, max_sweeps=self.sweeps, tolerance=0)
        log_beliefs = np.log(beliefs.marginals.clip(1e-30), dtype=np.float32)
        return log_beliefs, np.asarray(beliefs.factor_beliefs, np.float32)
