"""Sites in, side chains out: the one path that every way of packing takes."""

from dataclasses import dataclass, replace

import numpy as np

from maxprod import inference
from maxprod.inference import FactorGraph, Solution
from maxprod.protein.disulfides import Disulfides, find_disulfides
from maxprod.protein.geometry import measure_chis, wrap
from maxprod.protein.residues import CHI_COUNTS, HAS_CHI, MAX_CHIS
from maxprod.protein.rotamer_graph import RotamerGraph
from maxprod.protein.settings import Settings
from maxprod.protein.shell import Shell
from maxprod.protein.sites import Floats, Indices, SideChains, Sites

__all__ = ["Packing", "Rotamers", "Settings", "pack_sites"]

SEARCH_WORK, SEARCH_WORK_PER_VARIABLE = 3e9, 2e6
"""Table cells that a search may visit, at about a nanosecond each, before it returns its best unproved."""


@dataclass(frozen=True, eq=False)
class Rotamers:
    """The states of the graph's variables, in order.

    Attributes
    ----------
    sites : (v,)
        The site that each variable stands for, ascending.
    starts : (v + 1,)
        Variable k's states are rows `starts[k]` to `starts[k + 1]`.
    chi : (r, 4)
        In radians; NaN beyond a residue's last.
    probability : (r,)
        Marginal probabilities, which sum to 1 for each variable.
    """

    sites: Indices
    starts: Indices
    chi: Floats
    probability: Floats


@dataclass(frozen=True, eq=False)
class Packing:
    """What `pack_sites` found. Energies describe the discrete graph, and are no estimate of stability.

    Attributes
    ----------
    side_chains
        One packing, or the best ones in order, or the samples.
    energies
        The energy of each one's rotamers.
    lower_bound, optimal
        No packing is below the bound; `optimal` says that these are proved the lowest.
        None where the solver does not say.
    rotamers
        Each variable's candidates and their probabilities.
    entropy : (n,)
        Of each site's rotamer probabilities, in nats. NaN for sites that are not movable.
    graph
        The factor graph that was solved. Glycine, alanine and frozen cysteines need no variable.
    disulfides : (k, 2)
        Pairs of sites whose sulfurs were bonded, at least one of them movable.
    """

    side_chains: tuple[SideChains, ...]
    energies: tuple[float, ...]
    lower_bound: float | None
    optimal: bool | None
    rotamers: Rotamers
    entropy: Floats
    graph: FactorGraph
    disulfides: Indices


def pack_sites(sites: Sites, settings: Settings, prior: Floats | None = None) -> Packing:
    """Build the movable side chains.

    `prior` holds side chains to lean towards, as (n, 10, 3) atoms by slot with NaN where there are none.
    """
    shell = Shell.of(sites)
    # The learned energy finds disulfides better for itself.
    frozen_first = settings.freeze_disulfides and settings.energy == "scwrl"
    bridges = find_disulfides(shell.sites) if frozen_first else Disulfides.none()
    prior_chi = None
    if prior is not None:
        prior_chi = measure_chis(shell.sites.kinds, sites.backbone[shell.members], prior[shell.members])
    problem = _rotamer_graph(bridges.frozen_in(shell.sites), settings, prior_chi)
    solutions = _solve(problem, settings)
    candidates, probability = problem.candidates, problem.marginals.astype(np.float32)
    chi = np.where(HAS_CHI[candidates.kinds], wrap(candidates.joints[:, :MAX_CHIS]), np.float32(np.nan))
    surprise = -probability * np.log(np.maximum(probability, np.finfo(np.float32).tiny))
    return Packing(
        side_chains=tuple(_placed(problem.finish(one.assignment), bridges, shell) for one in solutions),
        energies=tuple(one.energy for one in solutions),
        lower_bound=solutions[0].lower_bound,
        optimal=None if solutions[0].lower_bound is None else all(one.optimal for one in solutions),
        rotamers=Rotamers(shell.members[candidates.variable_sites], candidates.starts, chi, probability),
        entropy=shell.spread(np.bincount(candidates.sites, surprise, len(shell.members)).astype(np.float32)),
        graph=problem.graph,
        disulfides=shell.members[
            np.concatenate([bridges.pairs, problem.disulfides(solutions[0].assignment)])
        ],
    )


def _rotamer_graph(sites: Sites, settings: Settings, prior_chi: Floats | None) -> RotamerGraph:
    # With only glycines and alanines to build, there is nothing for the network to decide.
    if settings.energy == "learned" and CHI_COUNTS[sites.kinds[sites.movable]].any():
        from maxprod.protein.learned import graph as learned

        return learned.rotamer_graph(sites, settings, prior_chi)
    from maxprod.protein import scwrl

    return scwrl.rotamer_graph(sites, settings, prior_chi)


def _solve(problem: RotamerGraph, settings: Settings) -> list[Solution]:
    graph = problem.graph
    if settings.samples:
        drawn = inference.sample(graph, settings.samples, seed=settings.seed).assignments
        return [Solution(states, graph.energy(states), "sample", converged=True) for states in drawn]
    work_limit = SEARCH_WORK + SEARCH_WORK_PER_VARIABLE * graph.variable_count
    if settings.best > 1:
        return inference.m_best(
            graph, settings.best, work_limit=work_limit + SEARCH_WORK * settings.best / 20
        )
    if settings.solver == "junction-tree":
        # With every rotamer in it, a protein's graph is far too wide. Dead ends are in no optimum.
        narrowed = inference.eliminate_dead_ends(graph)
        solution = inference.solve(narrowed.graph, settings.solver)
        return [replace(solution, assignment=narrowed.lift(solution.assignment))]
    if settings.solver:
        return [inference.solve(graph, settings.solver, work_limit=work_limit)]
    return [problem.decode()]


def _placed(side_chains: SideChains, bridges: Disulfides, shell: Shell) -> SideChains:
    """With the frozen cysteines put back, in the whole structure's order and coordinates."""
    whole = bridges.added_to(side_chains, shell.sites)
    return SideChains(
        shell.spread(whole.xyz + shell.origin), shell.spread(whole.chi), shell.spread(whole.confidence)
    )
