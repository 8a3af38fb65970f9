"""The learned energy's factor graph, its own choice of rotamers, and the finished side chains."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maxprod.inference import FactorGraph, Solution
from maxprod.inference.ragged import Floats as Doubles
from maxprod.inference.ragged import Ints
from maxprod.protein.candidates import Atoms, Candidates
from maxprod.protein.geometry import JOINTS, build_side_chains, measure_chis
from maxprod.protein.learned.backend import Backend
from maxprod.protein.learned.decoding import choose, confidences
from maxprod.protein.learned.distribution import Spreads
from maxprod.protein.learned.model import load_model
from maxprod.protein.learned.network import Cut, Network
from maxprod.protein.learned.relief import relieve
from maxprod.protein.prior import chi_offsets, leading_agreement
from maxprod.protein.residues import MAX_CHIS
from maxprod.protein.rotamer_graph import RotamerGraph
from maxprod.protein.settings import Settings
from maxprod.protein.sites import Floats, SideChains, Sites

CUTS = {
    "default": [Cut(14, 5.5), Cut(5, 4.5), Cut(4, 4.0)],
    "high": [Cut(24, 7.5), Cut(10, 6.0), Cut(8, 5.0), Cut(6, 5.0), Cut(6, 5.0)],
}


def rotamer_graph(sites: Sites, settings: Settings, prior_chi: Floats | None = None) -> "LearnedGraph":
    """Every movable site that has a chi angle is a variable."""
    network = Network(Backend(), load_model(settings.model), sites, prior_chi)
    for stage in network.stages(CUTS[settings.effort]):  # noqa: B007
        pass
    graph = FactorGraph.from_pairwise(stage.candidates.state_counts, stage.unary, stage.edges, stage.tables)
    candidates = stage.candidates if prior_chi is None else _meet_halfway(sites, stage.candidates, prior_chi)
    return LearnedGraph(sites, candidates, graph, stage.beliefs, Spreads.of(stage.head), network.fixed)


def _meet_halfway(sites: Sites, candidates: Candidates, prior_chi: Floats) -> Candidates:
    """Where a candidate and the input are the same rotamer, they are two estimates of its angles."""
    kinds, joints, prior = candidates.kinds, candidates.joints.copy(), prior_chi[candidates.sites]
    agrees = leading_agreement(kinds, joints, prior)
    joints[:, :MAX_CHIS] += np.where(agrees, chi_offsets(kinds, joints, prior) / 2, 0)
    return Candidates.build(sites, candidates.variable_sites, candidates.starts, joints)


@dataclass(frozen=True)
class LearnedGraph(RotamerGraph):
    beliefs: Floats
    spreads: Spreads
    fixed: Atoms

    @cached_property
    def marginals(self) -> Doubles:
        return self.beliefs.astype(np.float64)

    def decode(self) -> Solution:
        assignment = choose(self.candidates, self.beliefs, self.spreads, self.graph)
        return Solution(assignment, self.graph.energy(assignment), "sum-product", converged=True)

    def finish(self, assignment: Ints) -> SideChains:
        sites, variable_sites = self.sites, self.candidates.variable_sites
        rows = (self.candidates.starts[:-1] + assignment).astype(np.int32)
        chosen = relieve(sites, self.fixed, self.candidates.select(rows), self.spreads.precisions[rows])
        joints = np.zeros((len(sites.kinds), JOINTS), np.float32)
        joints[variable_sites] = chosen.joints
        xyz = build_side_chains(sites.kinds, sites.backbone, joints)
        confidence = np.ones(len(sites.kinds), np.float32)
        confidence[variable_sites] = confidences(self.candidates, self.beliefs, self.spreads, chosen.joints)
        return SideChains(xyz, measure_chis(sites.kinds, sites.backbone, xyz), confidence)
