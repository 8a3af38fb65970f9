"""Choosing one candidate for each site from the marginals, and saying how likely it is to be right."""

import numpy as np

from maxprod.inference import FactorGraph, max_product
from maxprod.inference.ragged import Ints, spans
from maxprod.protein.candidates import Candidates
from maxprod.protein.learned.distribution import Spreads
from maxprod.protein.prior import chi_offsets
from maxprod.protein.residues import MAX_CHIS
from maxprod.protein.sites import Floats, Indices

CLOSE, RIGHT = float(np.radians(20)), float(np.radians(40))
# What a choice is worth: 1 if every chi is close, and these for each leading chi that is right.
CHI_WORTHS = np.array([0.8, 0.4, 0.2, 0.1], np.float32)
TOLERATED_ENERGY = 2.0
CLASH_COST = 0.05  # for each nat of a pair's energy beyond that


def choose(candidates: Candidates, beliefs: Floats, spreads: Spreads, graph: FactorGraph) -> Ints:
    """The states of greatest expected worth. Choices made apart may collide, so collisions carry a cost."""
    counts = graph.state_counts[candidates.variables]
    guesses = np.arange(len(counts)).repeat(counts)
    truths = spans(graph.state_starts[candidates.variables], counts)
    kinds, chis = candidates.kinds[guesses], candidates.joints[:, :MAX_CHIS]
    offsets = chis[guesses] - chis[truths]
    worths = spreads.chance_within(truths, kinds, offsets, CLOSE).prod(1)
    worths += spreads.chance_within(truths, kinds, offsets, RIGHT).cumprod(1) @ CHI_WORTHS
    expected = np.bincount(guesses, worths * beliefs[truths], len(counts))

    costs = np.maximum(graph.tables - TOLERATED_ENERGY, 0) * CLASH_COST
    colliding = np.maximum.reduceat(costs, graph.table_starts[:-1]) > 0
    edges, costs = (
        graph.scopes.reshape(-1, 2)[colliding],
        costs[colliding.repeat(np.diff(graph.table_starts))],
    )
    choice = FactorGraph.from_pairwise(graph.state_counts, -expected, edges, costs)
    return max_product(choice, max_sweeps=6, tolerance=1e-3).assignment


def blend(candidates: Candidates, beliefs: Floats, rows: Indices) -> Floats:
    """The joints of candidates `rows`, one for each variable, each averaged with those that lie close to it.

    No rival counts for more than the choice itself, so that different choices stay different.
    """
    own = rows.take(candidates.variables)
    offsets = chi_offsets(candidates.kinds, candidates.joints.take(own, axis=0), candidates.joints)
    shares = np.minimum(beliefs / np.maximum(beliefs.take(own), 1e-30), 1)
    weights = shares[:, None] * np.exp(np.square(offsets).cumsum(1) * (-0.5 / CLOSE**2))
    weights[rows] = 1
    joints, firsts = candidates.joints.take(rows, axis=0), candidates.starts[:-1]
    joints[:, :MAX_CHIS] += np.add.reduceat(weights * offsets, firsts) / np.add.reduceat(weights, firsts)
    return joints


def confidences(candidates: Candidates, beliefs: Floats, spreads: Spreads, joints: Floats) -> Floats:
    """For each variable, the chance that every true chi is within 40 degrees of its row of `joints`."""
    offsets = (joints[candidates.variables] - candidates.joints)[:, :MAX_CHIS]
    chances = spreads.chance_within(np.arange(len(beliefs)), candidates.kinds, offsets, RIGHT).prod(1)
    return np.bincount(candidates.variables, chances * beliefs, len(joints)).astype(np.float32)
