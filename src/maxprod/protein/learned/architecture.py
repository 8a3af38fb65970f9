"""The network's sizes, and the name and shape of every weight in a model file."""

import numpy as np

from maxprod.protein.candidates import FIRST_BACKBONE_LABEL
from maxprod.protein.geometry import JOINTS
from maxprod.protein.learned.atom_types import ENERGY, FIELD
from maxprod.protein.learned.features import EDGE_FEATURES, NODE_FEATURES
from maxprod.protein.residues import AMINO_ACIDS, MAX_CHIS

WIDTH = 128
HIDDEN = 256
EDGE_WIDTH = 64
ATOM_WIDTH = 64
CONTEXT_LAYERS = 3
ATOM_GROUPS = 4
SITE_GATES = 3
CANDIDATE_GATES = 2
STATUS_FEATURES = 2 * MAX_CHIS + JOINTS + 4
# These three are compiled into the fields kernel.
CHANNELS = 32
FIELD_WIDTH = 4 * CHANNELS
TORQUE_WIDTH = JOINTS * 16

# A head's columns: a score, a move for each joint, then each chi's log concentration and outlier logit.
MOVES = slice(1, 1 + JOINTS)
CONCENTRATIONS = slice(MOVES.stop, MOVES.stop + MAX_CHIS)
OUTLIERS = slice(CONCENTRATIONS.stop, CONCENTRATIONS.stop + MAX_CHIS)
HEAD_WIDTH = OUTLIERS.stop
MOVE_SCALES = np.array([0.2] * MAX_CHIS + [0.03] * 3, np.float32)
MOST_BEND = 0.08

Shapes = dict[str, tuple[int, ...]]


def _perceptron(name: str, inputs: int, hidden: int = HIDDEN, outputs: int = WIDTH) -> Shapes:
    return {f"{name}.in": (inputs, hidden), f"{name}.out": (hidden, outputs), f"{name}.bias": (hidden,)}


def weight_shapes(rotamer_count: int) -> Shapes:
    shapes: Shapes = {"rotamer_starts": (len(AMINO_ACIDS) + 1,), "rotamer_chis": (rotamer_count, MAX_CHIS)}
    shapes |= _perceptron("edge", EDGE_FEATURES, EDGE_WIDTH, EDGE_WIDTH)
    shapes |= {"node.features": (NODE_FEATURES, WIDTH), "node.kinds": (len(AMINO_ACIDS), WIDTH)}
    shapes |= _perceptron("node", WIDTH)
    for name in ["feedback", *(f"context{layer}" for layer in range(CONTEXT_LAYERS))]:
        shapes |= {f"{name}.ends": (WIDTH, 2 * EDGE_WIDTH)} | _perceptron(name, WIDTH + EDGE_WIDTH)
    shapes |= {
        "rotamer.scores": (WIDTH, rotamer_count),
        "rotamer.bias": (rotamer_count,),
        "proposal.in": (WIDTH, WIDTH),
        "proposal.scales": (rotamer_count, WIDTH),
        "proposal.shifts": (rotamer_count, WIDTH),
        "proposal.head": (WIDTH, HEAD_WIDTH),
        "proposal.head_bias": (rotamer_count, HEAD_WIDTH),
        "feedback.states": (WIDTH, WIDTH),
        "gates.sites": (WIDTH, SITE_GATES * CHANNELS),
        "gates.candidates": (WIDTH, CANDIDATE_GATES * CHANNELS),
        "gates.kept": (1, CHANNELS),
        "atom.in": (FIELD_WIDTH, ATOM_WIDTH),
        "atom.labels": (FIRST_BACKBONE_LABEL, ATOM_WIDTH),
    }
    shapes |= _perceptron("refine", ATOM_GROUPS * ATOM_WIDTH + TORQUE_WIDTH + STATUS_FEATURES + WIDTH)
    shapes |= {"refine.context": (WIDTH, HIDDEN)} | _perceptron("polish", WIDTH)
    return shapes | {
        "refine.head": (WIDTH, HEAD_WIDTH),
        "refine.head_bias": (rotamer_count, HEAD_WIDTH),
        "coarse_energies": (*ENERGY.ramps.shape[:2], ENERGY.knot_count),
        "fine_energies": (*ENERGY.ramps.shape[:2], ENERGY.knot_count),
        "field_table": (FIELD.ramps[..., 0].size * FIELD.knot_count, CHANNELS),
    }
