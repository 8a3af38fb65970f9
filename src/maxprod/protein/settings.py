"""How to pack: the energy, the solver, and how many packings to return."""

import math
from dataclasses import dataclass
from pathlib import Path

from maxprod.errors import InputError, LimitError

ENERGIES = ("learned", "scwrl")
EFFORTS = ("default", "high")
SOLVERS = ("exact", "max-product", "sum-product", "gbp", "mean-field", "junction-tree", "dee", "scwrl")
MOST_PACKINGS = 9999  # as many models as a PDB file can number


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Every choice that decides a packing. Values that are out of range or at odds raise `InputError`.

    Attributes
    ----------
    energy
        "learned", or "scwrl" for the model of Yanover and Weiss (2002).
    effort, model
        For the learned energy: "high" spends more time, and `model` is a file from `maxprod train`.
    solver
        The engine's algorithm that chooses the rotamers. None leaves it to the energy.
    library
        For the scwrl energy: a Dunbrack 2002 or 2010 text file, or a library from `maxprod train`.
    temperature, pair_divisor
        For the scwrl energy: the paper's T and R. None takes the values chosen on the training set.
    reduction
        For the scwrl energy: keep only the rotamers that make up this share of a site's local probability
        (at least two). The paper's full graphs have 1, and its reduced ones 0.9.
    freeze_disulfides
        Whether to form disulfides. The scwrl energy finds them first, and holds their cysteines there.
    best
        Return this many packings, the lowest in energy, in order.
    samples, seed
        Return this many packings drawn from the model's distribution instead.
    threads
        Results do not depend on it.
    """

    energy: str = "learned"
    effort: str = "default"
    solver: str | None = None
    model: Path | None = None
    library: Path | None = None
    temperature: float | None = None
    pair_divisor: float | None = None
    reduction: float = 0.995
    freeze_disulfides: bool = True
    best: int = 1
    samples: int = 0
    seed: int = 0
    threads: int = 1

    def __post_init__(self) -> None:
        for name, choices in (("energy", ENERGIES), ("effort", EFFORTS), ("solver", (None, *SOLVERS))):
            if getattr(self, name) not in choices:
                listed = ", ".join(filter(None, choices))
                raise InputError(f"unknown {name} {getattr(self, name)!r}: choose from {listed}")
        for name, least in (("best", 1), ("samples", 0), ("seed", 0), ("threads", 1)):
            if getattr(self, name) < least:
                raise InputError(f"{name} must be at least {least}, not {getattr(self, name)}")
        for name in ("temperature", "pair_divisor"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number, not {value}")
        if not 0 < self.reduction <= 1:
            raise InputError(f"reduction must be above 0 and at most 1, not {self.reduction}")
        if max(self.best, self.samples) > MOST_PACKINGS:
            raise LimitError(f"best and samples are limited to {MOST_PACKINGS} packings")
        if self.samples and (self.best > 1 or self.solver):
            raise InputError("samples are drawn, not solved for: leave out best and solver")
        if self.best > 1 and self.solver not in (None, "exact"):
            raise InputError(f"the best packings come from the exact solver, not {self.solver}")
        self._check_options_of_the_other_energy()

    def _check_options_of_the_other_energy(self) -> None:
        owners = {
            "learned": ("effort", "model"),
            "scwrl": ("library", "temperature", "pair_divisor", "reduction"),
        }
        for energy, names in owners.items():
            for name in names:
                if energy != self.energy and getattr(self, name) != getattr(Settings, name):
                    raise InputError(f"{name} applies only to the {energy} energy, not to {self.energy}")
