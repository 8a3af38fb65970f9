"""The learned energy's factor graph, its own choice of rotamers, and the finished side chains."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maxprod.inference import FactorGraph, Solution
from maxprod.inference.ragged import Floats as Doubles
from maxprod.inference.ragged import Ints
from maxprod.protein.candidates import Atoms, Candidates
from maxprod.protein.geometry import JOINTS, build_side_chains, measure_chis
from maxprod.protein.learned.atom_types import OBSTACLE_WALLS
from maxprod.protein.learned.backend import Backend
from maxprod.protein.learned.blas import one_blas_thread
from maxprod.protein.learned.bridges import bridged_sulfurs
from maxprod.protein.learned.context import Weights
from maxprod.protein.learned.decoding import blend, choose, confidences
from maxprod.protein.learned.distribution import Spreads
from maxprod.protein.learned.model import load_model
from maxprod.protein.learned.prediction import predict
from maxprod.protein.learned.relief import relieve
from maxprod.protein.learned.stages import Cut, Scene
from maxprod.protein.prior import chi_offsets, leading_agreement
from maxprod.protein.residues import KIND, MAX_CHIS
from maxprod.protein.rotamer_graph import RotamerGraph
from maxprod.protein.settings import Settings
from maxprod.protein.sites import Floats, Indices, SideChains, Sites

CUTS = {
    "default": [Cut(14, 5.5), Cut(5, 4.0)],
    "high": [Cut(24, 7.0), Cut(8, 6.0), Cut(5, 4.5), Cut(4, 4.0), Cut(3, 3.0)],
}


def rotamer_graph(sites: Sites, settings: Settings, prior_chi: Floats | None = None) -> "LearnedGraph":
    """Every movable site that has a chi angle is a variable."""
    scene = Scene(Backend(), sites, prior_chi)
    members = load_model(settings.model, with_snapshots=settings.effort == "high")
    if len(sites.obstacles):
        members = [_with_obstacle_walls(weights) for weights in members]
    with one_blas_thread():
        candidates, head, beliefs, weighing = predict(scene, members, CUTS[settings.effort])
    graph = FactorGraph.from_pairwise(
        candidates.state_counts, weighing.unary, weighing.edges, weighing.tables
    )
    if prior_chi is not None:
        candidates = _meet_halfway(sites, candidates, prior_chi)
    spreads = Spreads.of(head)
    return LearnedGraph(sites, candidates, graph, beliefs, spreads, scene.fixed, settings.freeze_disulfides)


def _with_obstacle_walls(weights: Weights) -> Weights:
    return {
        **weights,
        **{name: weights[name] + OBSTACLE_WALLS for name in ("coarse_energies", "fine_energies")},
    }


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
        offered = self.candidates
        rows = (offered.starts[:-1] + assignment).astype(np.int32)
        joints = blend(offered.kinds, offered.starts, offered.joints, self.beliefs, rows)
        starts = np.arange(len(rows) + 1, dtype=np.int32)
        return rows, Candidates.build(self.sites, offered.variable_sites, starts, joints)

    def _bridges(self, atoms: Atoms) -> Indices:
        return bridged_sulfurs(atoms) if self.forms_disulfides else np.empty((0, 2), np.int32)
