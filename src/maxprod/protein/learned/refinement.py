"""A round of refinement: each likely candidate feels the atoms that would surround it if it were chosen.

From those fields, a network turns its joints and scores it afresh.
"""

from collections.abc import Iterator

import numpy as np

from maxprod.protein.candidates import FIRST_BACKBONE_LABEL, FIRST_OBSTACLE_LABEL, LABELS, Candidates
from maxprod.protein.geometry import DEPTHS, frames_and_levers
from maxprod.protein.learned.architecture import (
    ATOM_GROUPS,
    CANDIDATE_GATES,
    CHANNELS,
    MOVE_SCALES,
    SITE_GATES,
)
from maxprod.protein.learned.atom_types import FIELD, IS_POLAR
from maxprod.protein.learned.backend import Tensor
from maxprod.protein.learned.context import Context, Weights, perceptron
from maxprod.protein.learned.fields_kernel import Conditionals, Fields
from maxprod.protein.learned.stages import Cut, Proposals, Scene, Stage
from maxprod.protein.potentials import FixedField
from maxprod.protein.residues import CHI_SYMMETRY, MAX_CHIS, SIDE_CHAIN_SLOTS
from maxprod.protein.sites import Floats, Indices

_LEVER_SCALE = np.float32(0.25)
_GROUP_OF_LABEL = (np.minimum(DEPTHS, ATOM_GROUPS) - 1).ravel()
# Which of its site's gates a fixed atom uses: the amide's, the carbonyl's, or that of CA and CB.
_GATE_OF_LABEL = np.full(LABELS, -1, np.int32)
_GATE_OF_LABEL[:FIRST_BACKBONE_LABEL:SIDE_CHAIN_SLOTS] = 2
_GATE_OF_LABEL[FIRST_BACKBONE_LABEL:FIRST_OBSTACLE_LABEL] = 0, 2, 1, 1, 0


class Round:
    """Refines the candidates of `stage` that make the cut. It updates `context`."""

    def __init__(self, scene: Scene, weights: Weights, context: Context, stage: Stage, cut: Cut) -> None:
        self._scene, self._ops, self._weights, self._context = scene, scene.ops, weights, context
        self._before, self._weighing = stage
        self._chosen = cut.apply(self._before.candidates.starts, self._ops.array(self._weighing.log_beliefs))
        self._candidates = self._before.candidates.select(self._chosen)
        self._rotamers = self._before.rotamers.take(self._chosen)
        self._beliefs = self._weighing.beliefs.take(self._chosen)[:, None]
        self._states = self._ops.take(self._before.states, self._chosen)

    def run(self) -> Proposals:
        ops, weights, candidates, states = self._ops, self._weights, self._candidates, self._states
        site_count = len(self._scene.sites.kinds)
        self._context.hear(ops.pool(states * ops.tensor(self._beliefs), candidates.sites, site_count))
        context = self._context.nodes @ weights["refine.context"] + weights["refine.bias"]
        status = ops.tensor(self._status())
        blocks = []
        for rows, felt, torques in self._feel():
            inputs = ops.join([felt, torques, status[rows], states[rows]], 1)
            hidden = ops.rectify(inputs @ weights["refine.in"], context, candidates.sites[rows])
            updated = ops.normalise(hidden @ weights["refine.out"], states[rows])
            blocks.append(ops.normalise(perceptron(ops, weights, "polish", updated), updated))
        states = ops.join(blocks)
        head = states @ weights["refine.head"] + ops.take(weights["refine.head_bias"], self._rotamers)
        moved, joints = self._scene.move(candidates.starts, candidates.joints[:, :MAX_CHIS], head)
        base_scores = ops.take(self._before.base_scores, self._chosen)
        return Proposals(moved, self._rotamers, states, base_scores, joints, head)

    def _status(self) -> Floats:
        """Where each candidate's joints stand, and how it fared in the graph."""
        array, chosen, everyone = self._ops.array, self._chosen, self._before.candidates
        joints = self._candidates.joints.copy()
        turns = joints[:, :MAX_CHIS] * CHI_SYMMETRY.take(self._candidates.kinds, axis=0)
        joints[:, :MAX_CHIS] -= array(self._weights["rotamer_chis"]).take(self._rotamers, axis=0)
        columns = [np.sin(turns), np.cos(turns), joints * (0.5 / MOVE_SCALES)]
        for scores in (-array(self._weighing.unary), array(self._before.base_scores)):
            best = np.maximum.reduceat(scores, everyone.starts[:-1]).take(self._candidates.variables)
            columns.append(np.maximum(scores.take(chosen) - best, -12)[:, None] / 3)
        columns += [array(self._weighing.log_beliefs).take(chosen)[:, None] / 2, 2 * self._beliefs]
        return np.concatenate(columns, axis=1)

    def _gates(self) -> tuple[Tensor, Indices]:
        """Factors on the channels that atoms emit, and the row for each fixed atom, then each turning one."""
        weights, fixed, atoms = self._weights, self._scene.fixed, self._candidates.atoms
        of_sites = (self._context.nodes @ weights["gates.sites"]).reshape(-1, CHANNELS)
        of_candidates = (self._states @ weights["gates.candidates"]).reshape(-1, CHANNELS)
        choices = _GATE_OF_LABEL.take(fixed.labels)
        fixed_rows = (choices >= 0) * (1 + fixed.sites * SITE_GATES + choices)
        turning_rows = 1 + len(of_sites) + atoms.candidates * CANDIDATE_GATES + IS_POLAR.take(atoms.labels)
        gates = 1 + self._ops.join([weights["gates.kept"], of_sites, of_candidates])
        return gates, np.concatenate([fixed_rows, turning_rows], dtype=np.int32)

    def _feel(self) -> Iterator[tuple[slice, Tensor, Tensor]]:
        """For each block of candidates, what their atoms make of their surroundings, and their torques."""
        ops, weights, sites, candidates = self._ops, self._weights, self._scene.sites, self._candidates
        atoms = candidates.atoms
        surroundings = self._scene.fixed + atoms
        gates, gate_rows = self._gates()
        conditionals = Conditionals(self._before.candidates, self._weighing)
        fixed_state = np.array([len(self._weighing.beliefs)], np.int32)
        states = np.concatenate([self._chosen, fixed_state]).take(surroundings.candidates)
        own_states = states[len(self._scene.fixed.labels) :]
        frames, levers = _frames_and_levers(candidates, sites.backbone)
        groups = _GROUP_OF_LABEL.take(atoms.labels)
        for block, contacts, lookups in FixedField(FIELD, sites, surroundings).meet(
            candidates, ops.block_atoms
        ):
            rows, run = block.candidates, block.atoms
            owners, count = atoms.candidates[run] - rows.start, rows.stop - rows.start
            felt = Fields(
                contacts,
                lookups,
                weights=conditionals.weigh(contacts, own_states[run], states),
                xyz=atoms.xyz[run],
                frames=frames[run],
                levers=levers[run],
                owners=owners,
                other_xyz=surroundings.xyz,
                gate_rows=gate_rows,
            )
            fields, torques = ops.fields(felt, (len(owners), count), weights["field_table"], gates)
            hidden = ops.rectify(fields @ weights["atom.in"], weights["atom.labels"], atoms.labels[run])
            pooled = ops.pool(hidden, owners * ATOM_GROUPS + groups[run], count * ATOM_GROUPS)
            yield rows, pooled.reshape(count, ATOM_GROUPS * hidden.shape[1]), torques


def _frames_and_levers(candidates: Candidates, backbone: Floats) -> tuple[Floats, Floats]:
    frames, levers = frames_and_levers(
        candidates.kinds, backbone.take(candidates.sites, axis=0), candidates.xyz
    )
    return frames, levers * _LEVER_SCALE
