"""Sites in, side chains out: the one path that every way of packing takes."""

from dataclasses import dataclass
from typing import Any

from maxprod.protein.settings import Settings
from maxprod.protein.sites import Floats, Indices, SideChains, Sites

__all__ = ["Packing", "Rotamers", "Settings", "pack_sites"]


@dataclass(frozen=True)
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


@dataclass(frozen=True)
class Packing:
    """What `pack_sites` found. Energies describe the discrete graph, and are no estimate of stability.

    Attributes
    ----------
    side_chains
        One packing, or the best ones in order, or the samples.
    energies
        The energy of each one's rotamers.
    lower_bound, optimal
        No packing is below the bound; `optimal` says that the first is proved the lowest.
        None where the solver does not say.
    rotamers
        Each variable's candidates and their probabilities.
    entropy : (n,)
        Of each site's rotamer probabilities, in nats. NaN for sites that are not movable.
    graph
        The factor graph that was solved.
    disulfides : (k, 2)
        Pairs of sites whose sulfurs are bonded in the first packing, at least one of them movable.
    """

    side_chains: tuple[SideChains, ...]
    energies: tuple[float, ...]
    lower_bound: float | None
    optimal: bool | None
    rotamers: Rotamers
    entropy: Floats
    graph: Any
    disulfides: Indices


def pack_sites(sites: Sites, settings: Settings, prior: Floats | None = None) -> Packing:
    """Build the movable side chains.

    `prior` holds side chains to lean towards, as (n, 10, 3) atoms by slot with NaN where there are none.
    """
    raise NotImplementedError
