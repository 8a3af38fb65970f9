"""The learned energy's factor graph, its own choice of rotamers, and the finished side chains."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maxprod.inference import FactorGraph, Solution
from maxprod.inference.ragged import Floats as Doubles
from maxprod.inference.ragged import Ints
from maxprod.protein.candidates import Atoms, Candidates
from maxprod.protein.contacts import starts_of
from maxprod.protein.geometry import JOINTS, build_side_chains, measure_chis
from maxprod.protein.learned.atom_types import OBSTACLE_WALLS
from maxprod.protein.learned.backend import Backend
from maxprod.protein.learned.bridges import bridged_sulfurs
from maxprod.protein.learned.context import Weights
from maxprod.protein.learned.decoding import blend, choose, confidences
from maxprod.protein.learned.distribution import Spreads
from maxprod.protein.learned.model import load_model
from maxprod.protein.learned.network import Network
from maxprod.protein.learned.relief import relieve
from maxprod.protein.learned.stages import Cut, Scene, Stage, Weighing
from maxprod.protein.prior import chi_offsets, leading_agreement
from maxprod.protein.residues import KIND, MAX_CHIS
from maxprod.protein.rotamer_graph import RotamerGraph
from maxprod.protein.settings import Settings
from maxprod.protein.sites import Floats, Indices, SideChains, Sites

CUTS = {
    "default": [Cut(14, 5.0), Cut(4, 3.5), Cut(3, 2.5)],
    "high": [Cut(24, 7.5), Cut(10, 6.0), Cut(8, 5.0), Cut(6, 5.0), Cut(6, 5.0)],
}


def rotamer_graph(sites: Sites, settings: Settings, prior_chi: Floats | None = None) -> "LearnedGraph":
    """Every movable site that has a chi angle is a variable."""
    scene, weights, cuts = (
        Scene(Backend(), sites, prior_chi),
        load_model(settings.model),
        CUTS[settings.effort],
    )
    if len(sites.obstacles):
        weights = {
            **weights,
            **{name: weights[name] + OBSTACLE_WALLS for name in ("coarse_energies", "fine_energies")},
        }
    run = _run_whole if len(sites.kinds) <= largest_tile(len(sites.kinds)) else _run_by_tiles
    candidates, head, weighing = run(scene, weights, cuts)
    graph = FactorGraph.from_pairwise(
        candidates.state_counts, weighing.unary, weighing.edges, weighing.tables
    )
    if prior_chi is not None:
        candidates = _meet_halfway(sites, candidates, prior_chi)
    return LearnedGraph(
        sites, candidates, graph, weighing.beliefs, Spreads.of(head), scene.fixed, settings.freeze_disulfides
    )


def _last_stage(scene: Scene, weights: Weights, cuts: list[Cut]) -> Stage:
    return deque(Network(scene, weights).stages(cuts), maxlen=1)[0]


def _run_whole(scene: Scene, weights: Weights, cuts: list[Cut]) -> tuple[Candidates, Floats, Weighing]:
    proposals, weighing = _last_stage(scene, weights, cuts)
    return proposals.candidates, proposals.head, weighing


def _run_by_tiles(scene: Scene, weights: Weights, cuts: list[Cut]) -> tuple[Candidates, Floats, Weighing]:
    """Each site's last candidates come from its own tile, and are then weighed in one graph."""
    from maxprod.protein.learned.tiles import tiles

    parts = []
    for tile in tiles(scene.sites, largest_tile(len(scene.sites.kinds))):
        prior_chi = None if scene.prior_chi is None else scene.prior_chi[tile.members]
        last = _last_stage(Scene(scene.ops, tile.sites, prior_chi), weights, cuts).proposals
        columns = tile.members[last.candidates.sites], last.candidates.joints, last.scores, last.head
        parts.append([column[tile.core[last.candidates.sites]] for column in columns])
        del last
    homes, joints, scores, head = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(homes, kind="stable")
    starts = starts_of(np.bincount(homes, minlength=len(scene.sites.kinds))[scene.variable_sites])
    candidates = Candidates.build(scene.sites, scene.variable_sites, starts, joints[order])
    return candidates, head[order], scene.weigh(candidates, scores[order], weights["fine_energies"])


def largest_tile(site_count: int) -> int:
    """The network needs about 22 KiB a site: this keeps a run within 100 MiB plus 12 KiB a residue."""
    return 2000 + site_count // 4


def _meet_halfway(sites: Sites, candidates: Candidates, prior_chi: Floats) -> Candidates:
    """Where a candidate and the input are the same rotamer, they are two estimates of its angles."""
    kinds, joints, prior = candidates.kinds, candidates.joints.copy(), prior_chi[candidates.sites]
    agrees = leading_agreement(kinds, joints, prior)
    joints[:, :MAX_CHIS] += np.where(agrees, chi_offsets(kinds, joints, prior) / 2, 0)
    return Candidates.build(sites, candidates.variable_sites, candidates.starts, joints)


@dataclass(frozen=True, eq=False, repr=False)
class LearnedGraph(RotamerGraph):
    beliefs: Floats
    spreads: Spreads
    fixed: Atoms
    forms_disulfides: bool

    @cached_property
    def marginals(self) -> Doubles:
        return self.beliefs.astype(np.float64)

    def decode(self) -> Solution:
        assignment = choose(self.candidates, self.beliefs, self.spreads, self.graph)
        return Solution(assignment, self.graph.energy(assignment), "sum-product", converged=True)

    def finish(self, assignment: Ints) -> SideChains:
        sites, variable_sites = self.sites, self.candidates.variable_sites
        rows, chosen = self._choose(assignment)
        bridges = self._bridges(chosen.atoms + self.fixed)
        relieved = relieve(sites, self.fixed, chosen, self.spreads.precisions[rows], bridges)
        joints = np.zeros((len(sites.kinds), JOINTS), np.float32)
        joints[variable_sites] = relieved
        xyz = build_side_chains(sites.kinds, sites.backbone, joints)
        confidence = np.ones(len(sites.kinds), np.float32)
        confidence[variable_sites] = confidences(self.candidates, self.beliefs, self.spreads, relieved)
        return SideChains(xyz, measure_chis(sites.kinds, sites.backbone, xyz), confidence)

    def disulfides(self, assignment: Ints) -> Indices:
        if np.count_nonzero(self.sites.kinds == KIND["CYS"]) < 2:
            return super().disulfides(assignment)
        atoms = self._choose(assignment)[1].atoms + self.fixed
        return np.sort(atoms.sites[self._bridges(atoms)], axis=1)

    def _choose(self, assignment: Ints) -> tuple[Indices, Candidates]:
        rows = (self.candidates.starts[:-1] + assignment).astype(np.int32)
        joints, starts = blend(self.candidates, self.beliefs, rows), np.arange(len(rows) + 1, dtype=np.int32)
        return rows, Candidates.build(self.sites, self.candidates.variable_sites, starts, joints)

    def _bridges(self, atoms: Atoms) -> Indices:
        return bridged_sulfurs(atoms) if self.forms_disulfides else np.empty((0, 2), np.int32)
