"""SOAP (Vyas et al. 2024): Adam in the eigenbases of the gradient's row and column covariances."""

from typing import Any

import torch

from maxprod.protein.learned.backend import Tensor

MOMENTUM = 0.93
VARIANCE_MEMORY = 0.99
STEPS_BETWEEN_BASES = 25


class Soap(torch.optim.Optimizer):  # type: ignore[misc, unused-ignore]
    def __init__(self, matrices: list[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for matrix in group["params"]:
                direction = _direction(matrix.grad, self.state[matrix])
                matrix.data.mul_(1 - group["lr"] * group["weight_decay"]).sub_(direction, alpha=group["lr"])


def _direction(gradient: Tensor, state: dict[str, Any]) -> Tensor:
    if not state:
        rows, columns = gradient.shape
        state.update(steps=0, mean=torch.zeros(rows, columns), variance=torch.zeros(rows, columns))
        state.update(rows=torch.zeros(rows, rows), columns=torch.zeros(columns, columns))
    steps = state["steps"] = state["steps"] + 1
    early = steps < 2 * STEPS_BETWEEN_BASES
    if early or steps % 2:  # the covariances change slowly, and are a third of the work
        state["rows"].addmm_(gradient, gradient.T, beta=VARIANCE_MEMORY)
        state["columns"].addmm_(gradient.T, gradient, beta=VARIANCE_MEMORY)
    if steps % (5 if early else STEPS_BETWEEN_BASES) == 1:
        state["left"], state["right"] = _eigenbasis(state["rows"]), _eigenbasis(state["columns"])
    left, right = state["left"], state["right"]
    state["mean"].lerp_(gradient, 1 - MOMENTUM)
    state["variance"].lerp_((left.T @ gradient @ right).square_(), 1 - VARIANCE_MEMORY)
    spread = (state["variance"] / (1 - VARIANCE_MEMORY**steps)).sqrt_().add_(1e-8)
    rotated = (left.T @ state["mean"] @ right).div_(spread).div_(1 - MOMENTUM**steps).clamp_(-2, 2)
    return left @ rotated @ right.T


def _eigenbasis(covariance: Tensor) -> Tensor:
    scaled = covariance / (covariance.trace() + 1e-30) + 1e-9 * torch.eye(len(covariance))
    return torch.linalg.eigh(scaled).eigenvectors.contiguous()
