"""The forward pass, written once for packing and for training.

1. A graph network reads the backbone, and proposes a few rotamers for each site.
2. Learned distance tables give their self and pair energies, and belief propagation weighs them.
3. Each likely candidate feels the atoms that would surround it if it were chosen. From those fields a
   network turns its joints and rescores it, and step 2 is run again. This *round* may be repeated.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from maxprod.protein.candidates import (
    FIRST_BACKBONE_LABEL,
    FIRST_OBSTACLE_LABEL,
    LABELS,
    Candidates,
    fixed_atoms,
)
from maxprod.protein.contacts import NeighbourSearch, owners_of, starts_of
from maxprod.protein.geometry import DEPTHS, JOINTS, frames_and_levers
from maxprod.protein.learned.architecture import (
    ATOM_GROUPS,
    CANDIDATE_GATES,
    CHANNELS,
    CONTEXT_LAYERS,
    MOVES,
    SITE_GATES,
)
from maxprod.protein.learned.atom_types import ENERGY, FIELD, IS_POLAR
from maxprod.protein.learned.backend import Backend, Tensor
from maxprod.protein.learned.features import Neighbourhoods, node_features
from maxprod.protein.learned.fields_kernel import Conditionals, Fields
from maxprod.protein.learned.layers_kernel import mark_best
from maxprod.protein.potentials import FixedField, pair_lookups
from maxprod.protein.prior import prior_bonus
from maxprod.protein.residues import CHI_COUNTS, CHI_SYMMETRY, HAS_CHI, MAX_CHIS, SIDE_CHAIN_SLOTS
from maxprod.protein.sites import Floats, Indices, Sites

MOST_BEND = 0.08
OBSTACLE_REACH = 7.5
_MOVE_SCALES = np.array([0.2] * MAX_CHIS + [0.03] * 3, np.float32)
_GROUP_OF_LABEL = (np.minimum(DEPTHS, ATOM_GROUPS) - 1).ravel()
# Which of its site's gates a fixed atom uses: the amide's, the carbonyl's, or that of CA and CB.
_GATE_OF_LABEL = np.full(LABELS, -1, np.int32)
_GATE_OF_LABEL[:FIRST_BACKBONE_LABEL:SIDE_CHAIN_SLOTS] = 2
_GATE_OF_LABEL[FIRST_BACKBONE_LABEL:FIRST_OBSTACLE_LABEL] = 0, 2, 1, 1, 0


@dataclass(frozen=True)
class Cut:
    """Keeps at most `most` candidates of a site, within `window` nats of its best."""

    most: int
    window: float

    def apply(self, starts: Indices, scores: Floats) -> Indices:
        marks = np.empty(len(scores), np.uint8)
        mark_best(starts, scores, self.most, self.window, marks)
        return np.flatnonzero(marks).astype(np.int32)


@dataclass(frozen=True)
class Proposals:
    """Candidates as the network holds them: each one's rotamer, state, score and predicted distribution."""

    candidates: Candidates
    rotamers: Indices
    states: Tensor
    base_scores: Tensor
    joints: Tensor
    head: Tensor


@dataclass(frozen=True)
class Stage(Proposals):
    """Proposals with their factor graph and its marginals."""

    unary: Tensor
    edges: Indices
    tables: Tensor
    log_beliefs: Tensor
    beliefs: Floats
    pair_beliefs: Floats


class Network:
    """One run of the model on `sites`, whose variables are the movable sites that have a chi angle."""

    _nodes: Tensor

    def __init__(
        self, backend: Backend, weights: Mapping[str, Tensor], sites: Sites, prior_chi: Floats | None = None
    ) -> None:
        self._ops, self._weights, self._sites, self._prior_chi = backend, weights, sites, prior_chi
        self.variable_sites = np.flatnonzero(sites.movable & (CHI_COUNTS[sites.kinds] > 0)).astype(np.int32)
        self.fixed = fixed_atoms(sites, amide_hydrogens=True)
        self._fixed_field = FixedField(ENERGY, sites, self.fixed)
        gates = _GATE_OF_LABEL[self.fixed.labels]
        self._fixed_gate_rows = np.where(gates < 0, 0, 1 + self.fixed.sites * SITE_GATES + gates)
        self._centres = backend.array(weights["rotamer_chis"])
        self._read_context()
        self._score_rotamers()

    def stages(self, cuts: Sequence[Cut]) -> Iterator[Stage]:
        """The first cut chooses among all rotamers; each later one starts a round of refinement."""
        stage = self._weigh(self._propose(cuts[0]), self._weights["coarse_energies"])
        yield stage
        for cut in cuts[1:]:
            stage = self._weigh(self._refine(stage, cut), self._weights["fine_energies"])
            yield stage

    def _hidden(self, inputs: Tensor, name: str) -> Tensor:
        return self._ops.rectify(inputs @ self._weights[f"{name}.in"], self._weights[f"{name}.bias"])

    def _update(self, states: Tensor, inputs: Tensor, name: str) -> Tensor:
        return self._ops.normalise(self._hidden(inputs, name) @ self._weights[f"{name}.out"], states)

    def _exchange(self, name: str) -> None:
        """One round of messages between neighbouring sites."""
        ops = self._ops
        messages = ops.messages(
            self._neighbourhoods, self._edges, self._nodes @ self._weights[f"{name}.ends"]
        )
        self._nodes = self._update(self._nodes, ops.join([self._nodes, messages * 0.1], 1), name)

    def _read_context(self) -> None:
        ops, weights = self._ops, self._weights
        self._neighbourhoods = Neighbourhoods(self._sites)
        blocks = self._neighbourhoods.edge_features(ops.block_edges)
        self._edges = ops.join(
            [self._hidden(ops.tensor(rows), "edge") @ weights["edge.out"] for rows in blocks]
        )
        features = ops.tensor(node_features(self._sites))
        nodes = ops.normalise(
            features @ weights["node.features"], ops.take(weights["node.kinds"], self._sites.kinds)
        )
        self._nodes = self._update(nodes, nodes, "node")
        for layer in range(CONTEXT_LAYERS):
            self._exchange(f"context{layer}")

    def _score_rotamers(self) -> None:
        """A score for every rotamer of every variable, from the context alone."""
        ops, weights = self._ops, self._weights
        kinds = self._sites.kinds[self.variable_sites]
        firsts = ops.array(weights["rotamer_starts"]).astype(np.int32)
        self.rotamer_starts = starts_of(np.diff(firsts)[kinds])
        owners = owners_of(self.rotamer_starts)
        self.rotamers = (
            np.arange(len(owners), dtype=np.int32) + (firsts[kinds] - self.rotamer_starts[:-1])[owners]
        )
        self._variable_nodes = ops.take(self._nodes, self.variable_sites)
        scores = self._variable_nodes @ weights["rotamer.scores"] + weights["rotamer.bias"]
        self.rotamer_scores = ops.take(scores.reshape(-1), owners * len(self._centres) + self.rotamers)

    def _propose(self, cut: Cut) -> Proposals:
        ops, weights = self._ops, self._weights
        scores = ops.array(self.rotamer_scores)
        chosen = self._shortlist(scores, cut)
        rotamers, starts = (
            self.rotamers[chosen],
            np.searchsorted(chosen, self.rotamer_starts).astype(np.int32),
        )
        states = ops.take(self._variable_nodes @ weights["proposal.in"], owners_of(starts))
        states = ops.rectify(
            states * ops.take(weights["proposal.scales"], rotamers),
            weights["proposal.shifts"],
            rotamers,
        )
        head = states @ weights["proposal.head"] + ops.take(weights["proposal.head_bias"], rotamers)
        joints = self._move(self._centres[rotamers], head)
        return Proposals(
            self._build(starts, joints), rotamers, states, ops.tensor(scores[chosen]), joints, head
        )

    def _shortlist(self, scores: Floats, cut: Cut) -> Indices:
        """The context network does not see obstacles, so a site that can reach one keeps more rotamers."""
        sites = self.variable_sites[owners_of(self.rotamer_starts)]
        if self._prior_chi is not None:
            scores = scores + prior_bonus(
                self._sites.kinds[sites], self._centres[self.rotamers], self._prior_chi[sites]
            )
        chosen = cut.apply(self.rotamer_starts, scores)
        if not len(self._sites.obstacles):
            return chosen
        contacts = NeighbourSearch(self._sites.obstacles, OBSTACLE_REACH).around(self._sites.backbone[:, 1])
        more = Cut(2 * cut.most, cut.window + 3).apply(self.rotamer_starts, scores)
        more = more[np.diff(contacts.starts)[sites[more]] > 0]
        return np.flatnonzero(np.bincount(np.concatenate([chosen, more]))).astype(np.int32)

    def _move(self, chis: Floats, head: Tensor) -> Tensor:
        """Chi angles move on from where they are; bends are predicted afresh."""
        joints = np.zeros((len(chis), JOINTS), np.float32)
        joints[:, :MAX_CHIS] = chis
        return head[:, MOVES] * self._ops.tensor(_MOVE_SCALES) + self._ops.tensor(joints)

    def _build(self, starts: Indices, predicted: Tensor) -> Candidates:
        joints = self._ops.array(predicted).copy()
        joints[:, :MAX_CHIS] *= HAS_CHI[self._sites.kinds[self.variable_sites[owners_of(starts)]]]
        joints[:, MAX_CHIS:] = joints[:, MAX_CHIS:].clip(-MOST_BEND, MOST_BEND)
        return Candidates.build(self._sites, self.variable_sites, starts, joints)

    def _weigh(self, proposals: Proposals, values: Tensor) -> Stage:
        ops, candidates = self._ops, proposals.candidates
        meetings = self._fixed_field.meet(candidates, ops.block_atoms)
        unary = ops.join([ops.energies(lookups, values) for *_, lookups in meetings])
        unary = unary - proposals.base_scores - proposals.head[:, 0]
        if self._prior_chi is not None:
            unary = unary - prior_bonus(
                candidates.kinds, candidates.joints, self._prior_chi[candidates.sites]
            )
        pairs = pair_lookups(ENERGY, self._sites, candidates, ops.block_atoms)
        blocks = [(edges, ops.energies(lookups, values)) for edges, lookups in pairs]
        edges, tables = (
            np.concatenate([block[0] for block in blocks]),
            ops.join([block[1] for block in blocks]),
        )
        log_beliefs, pair_beliefs = ops.beliefs(candidates, unary, edges, tables)
        return Stage(
            **vars(proposals),
            unary=unary,
            edges=edges,
            tables=tables,
            log_beliefs=log_beliefs,
            beliefs=np.exp(ops.array(log_beliefs)),
            pair_beliefs=pair_beliefs,
        )

    def _refine(self, stage: Stage, cut: Cut) -> Proposals:
        ops, weights = self._ops, self._weights
        chosen = cut.apply(stage.candidates.starts, ops.array(stage.log_beliefs))
        candidates, states = stage.candidates.select(chosen), ops.take(stage.states, chosen)

        expected = ops.pool(
            states * ops.tensor(stage.beliefs[chosen, None]), candidates.sites, len(self._nodes)
        )
        self._nodes = ops.normalise(expected @ weights["feedback.states"], self._nodes)
        self._exchange("feedback")

        context = self._nodes @ weights["refine.context"] + weights["refine.bias"]
        status = ops.tensor(self._status(stage, chosen))
        updates = []
        for block, felt in self._feel(stage, chosen, candidates, states):
            inputs = ops.join([*felt, status[block], states[block]], 1) @ weights["refine.in"]
            hidden = ops.rectify(inputs, context, candidates.sites[block])
            updated = ops.normalise(hidden @ weights["refine.out"], states[block])
            updates.append(self._update(updated, updated, "polish"))
        states, rotamers = ops.join(updates), stage.rotamers[chosen]
        head = states @ weights["refine.head"] + ops.take(weights["refine.head_bias"], rotamers)
        joints = self._move(candidates.joints[:, :MAX_CHIS], head)
        base_scores = ops.take(stage.base_scores, chosen)
        return Proposals(self._build(candidates.starts, joints), rotamers, states, base_scores, joints, head)

    def _status(self, stage: Stage, chosen: Indices) -> Floats:
        """Where each candidate's joints stand, and how it fared in the graph."""
        candidates, array = stage.candidates, self._ops.array
        joints = candidates.joints[chosen]
        turns = joints[:, :MAX_CHIS] * CHI_SYMMETRY[candidates.kinds[chosen]]
        joints[:, :MAX_CHIS] -= self._centres[stage.rotamers[chosen]]
        scores = np.stack([-array(stage.unary), array(stage.base_scores)], axis=1)
        scores -= np.maximum.reduceat(scores, candidates.starts[:-1])[candidates.variables]
        standings = [scores[chosen].clip(-12, 0) / 3, array(stage.log_beliefs)[chosen, None] / 2]
        return np.concatenate(
            [
                np.sin(turns),
                np.cos(turns),
                joints / _MOVE_SCALES / 2,
                *standings,
                2 * stage.beliefs[chosen, None],
            ],
            axis=1,
        )

    def _feel(
        self, stage: Stage, chosen: Indices, candidates: Candidates, states: Tensor
    ) -> Iterator[tuple[slice, tuple[Tensor, Tensor]]]:
        """For each block of candidates, what their atoms make of their surroundings, and their torques."""
        ops, weights, atoms = self._ops, self._weights, candidates.atoms
        surroundings = self.fixed + atoms
        site_gates = (self._nodes @ weights["gates.sites"]).reshape(-1, CHANNELS)
        candidate_gates = (states @ weights["gates.candidates"]).reshape(-1, CHANNELS)
        gates = 1 + ops.join([weights["gates.kept"], site_gates, candidate_gates])
        candidate_rows = 1 + len(site_gates) + atoms.candidates * CANDIDATE_GATES + IS_POLAR[atoms.labels]
        gate_rows = np.concatenate([self._fixed_gate_rows, candidate_rows], dtype=np.int32)
        counts = stage.candidates.state_counts
        conditionals = Conditionals(stage, starts_of(counts[stage.edges[:, 0]] * counts[stage.edges[:, 1]]))
        atom_states = np.append(chosen, np.int32(len(stage.beliefs)))[surroundings.candidates]
        for block, contacts, lookups in FixedField(FIELD, self._sites, surroundings).meet(
            candidates, ops.block_atoms
        ):
            rows, labels = block.candidates, atoms.labels[block.atoms]
            backbone = self._sites.backbone.take(candidates.sites[rows], axis=0)
            frames, levers = frames_and_levers(candidates.kinds[rows], backbone, candidates.xyz[rows])
            owners = atoms.candidates[block.atoms] - rows.start
            felt = Fields(
                contacts,
                lookups,
                weights=conditionals.weigh(contacts, chosen[atoms.candidates[block.atoms]], atom_states),
                xyz=atoms.xyz[block.atoms],
                frames=frames,
                levers=levers * np.float32(0.25),
                owners=owners,
                other_xyz=surroundings.xyz,
                gate_rows=gate_rows,
            )
            count = rows.stop - rows.start
            fields, torques = ops.fields(felt, (len(labels), count), weights["field_table"], gates)
            hidden = ops.rectify(fields @ weights["atom.in"], weights["atom.labels"], labels)
            pooled = ops.pool(hidden, owners * ATOM_GROUPS + _GROUP_OF_LABEL[labels], count * ATOM_GROUPS)
            yield rows, (pooled.reshape(count, -1), torques)
