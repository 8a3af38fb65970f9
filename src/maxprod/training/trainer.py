"""One step of learning after another, and the state from which they can resume."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from maxprod.protein.geometry import measure_chis
from maxprod.protein.learned.backend import Tensor
from maxprod.protein.learned.network import Network
from maxprod.protein.learned.stages import Cut, Scene
from maxprod.training.corpus import Entry
from maxprod.training.differentiable import TorchBackend
from maxprod.training.examples import BATCH_RESIDUES, Example, side_by_side, varied
from maxprod.training.loss import rotamer_loss, stage_loss
from maxprod.training.optimiser import Soap
from maxprod.training.parameters import Parameters
from maxprod.training.rotamers import find_rotamers
from maxprod.training.tables import standard_residues

MATRIX_RATE = 2e-3
ENTRY_RATE = 6e-3
MATRIX_DECAY = 0.13
ENTRY_DECAY = 0.04
WARM_UP_STEPS = 60
MOST_GRADIENT_NORM = 3.0
SWEEPS = 3
CUTS = [Cut(14, 5.5), Cut(5, 4.5), Cut(4, 4.0), Cut(4, 4.0), Cut(4, 4.0)]
ROUND_CHANCES = {2: 0.5, 3: 0.35, 4: 0.15}


class Trainer:
    def __init__(self, entries: Sequence[Entry], seed: int) -> None:
        torch.manual_seed(seed)
        torch.set_flush_denormal(True)
        kinds, backbone, side_chains = standard_residues(entries)
        chis = measure_chis(kinds, backbone, side_chains)
        self._parameters = Parameters(*find_rotamers(kinds, chis))
        self._optimisers = [
            Soap(list(self._parameters.matrices.values()), MATRIX_RATE, MATRIX_DECAY),
            torch.optim.AdamW(
                self._parameters.entries.values(), ENTRY_RATE, (0.9, 0.99), 1e-7, ENTRY_DECAY, fused=True
            ),
        ]
        self._seed = seed
        self.steps_done = 0

    def step(self, batch: Sequence[Entry], total_steps: int) -> float:
        """Learn from `batch`. Returns the last stage's loss per residue."""
        rng = np.random.default_rng([self._seed, self.steps_done])
        example = side_by_side([varied(entry, rng) for entry in batch])
        rounds = rng.choice(list(ROUND_CHANCES), p=list(ROUND_CHANCES.values()))
        first, coarse, *refined = self._losses(example, CUTS[: 1 + rounds])
        loss = 0.3 * first + 0.3 * coarse + 0.5 * sum(refined[:-1]) / (rounds - 1) + refined[-1]
        (loss / BATCH_RESIDUES).backward()
        norm = torch.nn.utils.clip_grad_norm_(self._parameters.trainable.values(), MOST_GRADIENT_NORM)
        self.steps_done += 1
        # The rate holds for the first fifth, then falls in a straight line to zero.
        pace = min(self.steps_done / WARM_UP_STEPS, 1, 1.25 * (1 - (self.steps_done - 1) / total_steps))
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = pace * optimiser.defaults["lr"]
            if norm.isfinite():
                optimiser.step()
            optimiser.zero_grad()
        return float(refined[-1].detach()) / max(int(example.sites.movable.sum()), 1)

    def _losses(self, example: Example, cuts: Sequence[Cut]) -> list[Tensor]:
        weights = self._parameters.weights()
        scene = Scene(TorchBackend(SWEEPS), example.sites)
        network = Network(scene, weights)
        first = rotamer_loss(network.rotamer_scores, scene, weights["rotamer_chis"].numpy(), example)
        return [first, *(stage_loss(stage, example) for stage in network.stages(cuts))]

    def weights(self) -> dict[str, Tensor]:
        return {name: values.detach().clone() for name, values in self._parameters.weights().items()}

    def state(self) -> dict[str, Any]:
        optimisers = [optimiser.state_dict() for optimiser in self._optimisers]
        return {
            "steps_done": self.steps_done,
            "parameters": self._parameters.trainable,
            "optimisers": optimisers,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.steps_done = state["steps_done"]
        for name, values in self._parameters.trainable.items():
            values.data.copy_(state["parameters"][name])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict(saved)
