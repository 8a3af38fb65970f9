"""The network's operations for PyTorch: the same kernels as in packing, each joined to its backward pass."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from maxprod.protein.candidates import Candidates
from maxprod.protein.learned.backend import NORM_FLOOR, Backend, Tensor
from maxprod.protein.learned.features import Neighbourhoods
from maxprod.protein.learned.fields_kernel import Fields
from maxprod.protein.learned.layers_kernel import pass_messages_backward
from maxprod.protein.potentials import Lookups
from maxprod.protein.potentials_kernel import add_value_gradients
from maxprod.protein.sites import Floats, Indices
from maxprod.training.beliefs_kernel import UnrolledBeliefs

_MOST_ENERGY = 60.0  # beyond this a state is as good as forbidden, and products stay within a double's range
_PLAIN = Backend()


class _Kernel(torch.autograd.Function):  # type: ignore[misc, unused-ignore]
    """Gives autograd the `outputs` of a NumPy computation on `inputs`, and the function that reverses it."""

    @staticmethod
    def forward(
        ctx: Any, outputs: Sequence[Floats], reverse: Callable[..., Sequence[Floats]], *inputs: Tensor
    ) -> Any:
        ctx.reverse = reverse
        return tuple(torch.from_numpy(output) for output in outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Any:
        reversed_ = ctx.reverse(*(gradient.contiguous().numpy() for gradient in gradients))
        return None, None, *(torch.from_numpy(gradient) for gradient in reversed_)


_attach: Callable[..., tuple[Tensor, ...]] = _Kernel.apply


class TorchBackend(Backend):
    block_atoms = block_edges = 10**8

    def tensor(self, array: Floats) -> Tensor:
        return torch.from_numpy(array)

    def array(self, tensor: Tensor) -> Floats:
        values: Floats = tensor.detach().numpy()
        return values

    def join(self, parts: Sequence[Tensor], axis: int = 0) -> Tensor:
        return parts[0] if len(parts) == 1 else torch.cat(list(parts), axis)

    def take(self, rows: Tensor, indices: Indices) -> Tensor:
        values = self.array(rows)

        def reverse(gradient: Floats) -> Sequence[Floats]:
            return [
                _PLAIN.pool(gradient.reshape(len(indices), -1), indices, len(values)).reshape(values.shape)
            ]

        return _attach([_PLAIN.take(values, indices)], reverse, rows)[0]

    def rectify(self, fresh: Tensor, shifts: Tensor, picks: Indices | None = None) -> Tensor:
        return fresh.add_(shifts if picks is None else self.take(shifts, picks)).relu_()

    def normalise(self, fresh: Tensor, shift: Tensor) -> Tensor:
        return torch.rms_norm(fresh.add_(shift), fresh.shape[1:], eps=NORM_FLOOR)

    def pool(self, rows: Tensor, groups: Indices, group_count: int) -> Tensor:
        sums = _PLAIN.pool(self.array(rows), groups, group_count)
        return _attach([sums], lambda gradient: [_PLAIN.take(gradient, groups)], rows)[0]

    def messages(self, neighbourhoods: Neighbourhoods, edges: Tensor, ends: Tensor) -> Tensor:
        inputs = self.array(edges), self.array(ends)

        def reverse(gradient: Floats) -> Sequence[Floats]:
            gradients = np.empty_like(inputs[0]), np.zeros_like(inputs[1])
            pass_messages_backward(neighbourhoods, *inputs, gradient, *gradients)
            return gradients

        return _attach([_PLAIN.messages(neighbourhoods, *inputs)], reverse, edges, ends)[0]

    def energies(self, lookups: Lookups, values: Tensor) -> Tensor:
        def reverse(gradient: Floats) -> Sequence[Floats]:
            value_gradients = np.zeros(values.shape, np.float32)
            add_value_gradients(lookups, gradient, value_gradients.reshape(-1))
            return [value_gradients]

        return _attach([lookups.energies(self.array(values))], reverse, values)[0]

    def fields(
        self, block: Fields, shape: tuple[int, int], table: Tensor, gates: Tensor
    ) -> tuple[Tensor, Tensor]:
        inputs = self.array(table), self.array(gates)

        def reverse(field_gradients: Floats, torque_gradients: Floats) -> Sequence[Floats]:
            gradients = [np.zeros_like(values) for values in inputs]
            block.backward(*inputs, field_gradients, torque_gradients, *gradients)
            return gradients

        fields, torques = _attach(_PLAIN.fields(block, shape, *inputs), reverse, table, gates)
        return fields, torques

    def beliefs(
        self, candidates: Candidates, unary: Tensor, edges: Indices, tables: Tensor
    ) -> tuple[Tensor, Floats]:
        firsts, owners = candidates.starts[:-1], candidates.variables
        potentials = np.exp(-self.array(tables).clip(-_MOST_ENERGY, _MOST_ENERGY)).astype(np.float64)
        unrolled = UnrolledBeliefs(candidates.starts, edges, potentials, self.sweeps)
        local = self.array(unary).astype(np.float64)
        beliefs = np.exp((np.minimum.reduceat(local, firsts)[owners] - local).clip(-_MOST_ENERGY))
        pair_beliefs = np.empty(len(potentials), np.float32)
        unrolled.forward(beliefs, pair_beliefs)
        beliefs /= np.add.reduceat(beliefs, firsts)[owners]

        def reverse(gradient: Floats) -> Sequence[Floats]:
            by_beliefs = gradient - beliefs * np.add.reduceat(gradient, firsts, dtype=np.float64)[owners]
            by_tables = np.zeros(len(potentials))
            unrolled.backward(by_beliefs, by_tables)
            return [-by_beliefs.astype(np.float32), -by_tables.astype(np.float32)]

        log_beliefs = np.log(beliefs.clip(1e-30)).astype(np.float32)
        return _attach([log_beliefs], reverse, unary, tables)[0], pair_beliefs
