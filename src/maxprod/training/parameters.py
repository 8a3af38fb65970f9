"""The model's trainable parameters, their starting values, and the flat weights that they stand for."""

import torch

from maxprod.protein.learned.architecture import CHANNELS, weight_shapes
from maxprod.protein.learned.atom_types import (
    ENERGY,
    FAMILIES,
    FAMILY_OF_TYPE,
    FIELD,
    FIRST_KNOT,
    TURNING_TYPES,
)
from maxprod.protein.learned.backend import Tensor
from maxprod.protein.sites import Floats, Indices

# The mean and spread that embeddings start with, and the gains of the matrices that are not as usual.
_EMBEDDINGS = {
    "node.kinds": (0, 0.7),
    "proposal.scales": (1, 0.3),
    "proposal.shifts": (0, 0.5),
    "atom.labels": (0, 0.2),
}
_GAINS = {
    "edge.out": 1.4,
    "rotamer.scores": 0.1,
    "proposal.head": 0.05,
    "feedback.states": 0.4,
    "gates.sites": 0.2,
    "gates.candidates": 0.2,
    "refine.out": 1.0,
    "refine.context": 0.5,
    "refine.head": 0.05,
}
_CONTACT_RADII = {
    "aliphatic": 1.85,
    "aromatic": 1.7,
    "planar": 1.6,
    "sulfur": 1.75,
    "hydrogen": 0.5,
    "metal": 0.7,
}
_POLAR_RADIUS = 1.3


class Parameters:
    """`matrices` multiply activations; `entries` (biases, embeddings, tables) are added or looked up."""

    def __init__(self, rotamer_starts: Indices, rotamer_chis: Floats, rotamer_shares: Floats) -> None:
        self.constants = {
            "rotamer_starts": torch.tensor(rotamer_starts),
            "rotamer_chis": torch.tensor(rotamer_chis),
        }
        self.matrices: dict[str, Tensor] = {}
        self.entries: dict[str, Tensor] = {}
        for name, shape in weight_shapes(len(rotamer_chis)).items():
            if name == "rotamer.bias":
                self.entries[name] = torch.tensor(rotamer_shares).log()
            elif name in _EMBEDDINGS:
                mean, spread = _EMBEDDINGS[name]
                self.entries[name] = mean + spread * torch.randn(shape)
            elif name.endswith(("bias", "kept")):
                self.entries[name] = torch.zeros(shape)
            elif "." in name:
                gain = _GAINS.get(name, 0.5 if name.endswith((".out", ".ends")) else 1.0)
                self.matrices[name] = torch.randn(shape) * gain / shape[0] ** 0.5
        self._add_tables()
        for values in self.trainable.values():
            values.requires_grad_()

    @property
    def trainable(self) -> dict[str, Tensor]:
        return self.matrices | self.entries

    def weights(self) -> dict[str, Tensor]:
        """What the network reads: every table with its shared and its own parts summed."""
        weights = {name: values for name, values in self.trainable.items() if not name.startswith("table.")}
        families = torch.from_numpy(FAMILY_OF_TYPE).long()
        energies = 0
        for name in ("coarse", "fine"):
            shared = self.entries[f"table.{name}_families"][families[:TURNING_TYPES]][:, families]
            energies = energies + shared + 0.5 * self.entries[f"table.{name}_types"]
            turning = energies[:, :TURNING_TYPES]
            symmetric = torch.cat([(turning + turning.transpose(0, 1)) / 2, energies[:, TURNING_TYPES:]], 1)
            weights[f"{name}_energies"] = symmetric @ self._energy_basis + self._repulsion
        channels = self.entries["table.field_families"][:, families] + self.entries["table.field_columns"]
        channels = channels + 0.7 * self.entries["table.field_types"]
        weights["field_table"] = (self._field_basis.T @ channels).reshape(-1, CHANNELS)
        return weights | self.constants

    def _add_tables(self) -> None:
        """Rare pairs of types start from their families' values, and every curve is a sum of smooth bumps."""
        families, types = len(FAMILIES), len(FAMILY_OF_TYPE)
        distances = torch.linspace(FIRST_KNOT, ENERGY.reach, ENERGY.knot_count)
        self._energy_basis = _bumps(distances, 0.2) * (2.5 / distances) ** 2 * 0.6
        radii = torch.tensor([_CONTACT_RADII.get(family, _POLAR_RADIUS) for family in FAMILIES])[
            FAMILY_OF_TYPE
        ]
        overlaps = (radii[:TURNING_TYPES, None, None] + radii[:, None] - distances).clamp(min=0)
        self._repulsion = 1.5 * overlaps.clamp(max=1.5) ** 1.5
        for name in ("coarse", "fine"):
            self.entries[f"table.{name}_families"] = torch.zeros(families, families, ENERGY.knot_count - 1)
            self.entries[f"table.{name}_types"] = torch.zeros(TURNING_TYPES, types, ENERGY.knot_count - 1)
        distances = torch.linspace(FIRST_KNOT, FIELD.reach, FIELD.knot_count)
        self._field_basis = _bumps(distances, 0.3) * (3 / distances.clamp(min=3)) ** 2.5 * 0.6
        rows, curve = FIELD.ramps.shape[0], (FIELD.knot_count - 1, CHANNELS)
        self.entries["table.field_families"] = 0.3 * torch.randn(rows, families, *curve) + 0.3 * torch.randn(
            curve
        )
        self.entries["table.field_columns"] = 0.1 * torch.randn(types, *curve)
        self.entries["table.field_types"] = torch.zeros(rows, types, *curve)


def _bumps(distances: Tensor, width: float) -> Tensor:
    """A Gaussian on each knot but the last, at which all are zero so that energies are continuous."""
    bumps = torch.exp(-0.5 * ((distances[:-1, None] - distances) / width) ** 2)
    bumps[:, -1] = 0
    return bumps
