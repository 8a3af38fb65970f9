"""Finding disulfides from the backbone alone, by turning both cysteines until their sulfurs bond well."""

from dataclasses import dataclass

import numpy as np

from maxprod.protein.contacts import NeighbourSearch
from maxprod.protein.geometry import bond_angles, build_side_chains, dihedrals, lengths
from maxprod.protein.residues import KIND
from maxprod.protein.sites import Flags, Floats, Indices, Sites

MOST_STRAIN = 20.0
_BOND, _ANGLE, _TWIST = (2.04, 0.08), (np.radians(104), np.radians(8)), (np.radians(90), np.radians(22))
"""Each one's ideal value and spread."""
_CHI1_GRID = np.linspace(-np.pi, np.pi, 120, endpoint=False, dtype=np.float32)
_CHI1_STRAIN = 3 * (1 + np.cos(3 * _CHI1_GRID)) + 1 + np.sin(_CHI1_GRID)  # staggered is best, -60 most of all
_FARTHEST_BETA_CARBONS = 5.0
_TAKEN_WITHIN = 2.6
_ORGANIC_ELEMENTS = (6, 7, 8)
_CONFIDENCE = (4.0, -0.2)  # log-odds at no strain, and per unit of it


@dataclass(frozen=True)
class Disulfides:
    """Bonded `pairs` (k, 2) of sites, the side chains `xyz` (k, 2, 10, 3) that bond them, and their `strain` (k,)."""

    pairs: Indices
    xyz: Floats
    strain: Floats

    @property
    def confidence(self) -> Floats:
        """The probability that a cysteine's chi1 is within 40 degrees of the truth, (k,)."""
        confidence: Floats = 1 / (1 + np.exp(-_CONFIDENCE[0] - _CONFIDENCE[1] * self.strain))
        return confidence


def find_disulfides(sites: Sites, most_strain: float = MOST_STRAIN) -> Disulfides:
    """Bonds from movable cysteines to each other or to free kept ones. The least strained come first and win."""
    cysteines = np.flatnonzero(
        (sites.kinds == KIND["CYS"]) & (sites.movable | ~np.isnan(sites.kept[:, :2, 0]).any(1))
    )
    bridges = []
    if len(cysteines) > 1 and sites.movable[cysteines].any():
        options = _options(sites, cysteines)
        for first, second in _close_pairs(sites, cysteines, options):
            strain, chosen = _best_bond(options[first], options[second])
            if strain < most_strain:
                bridges.append((strain, cysteines[[first, second]], options[[first, second], chosen]))
    pairs, xyz, strains, bonded = [], [], [], set[int]()
    for strain, pair, atoms in sorted(bridges, key=lambda bridge: bridge[0]):
        if bonded.isdisjoint(pair):
            bonded.update(pair)
            pairs.append(pair)
            xyz.append(atoms)
            strains.append(strain)
    side_chains = np.full((len(pairs), 2, *sites.kept.shape[1:]), np.nan, np.float32)
    side_chains[:, :, :2] = np.reshape(xyz, (-1, 2, 2, 3))
    return Disulfides(np.array(pairs, np.int32).reshape(-1, 2), side_chains, np.array(strains, np.float32))


def _options(sites: Sites, cysteines: Indices) -> Floats:
    """CB and SG at every chi1, (c, grid, 2, 3). A kept cysteine has the same atoms throughout."""
    kinds, backbone = sites.kinds[cysteines], sites.backbone[cysteines]
    # SG moves on a circle, so three builds give it all.
    at_0, at_90, at_180 = (
        build_side_chains(kinds, backbone, np.full((len(kinds), 1), chi, np.float32))[:, None, :2]
        for chi in (0, np.pi / 2, np.pi)
    )
    centre, chi = (at_0 + at_180) / 2, _CHI1_GRID[:, None, None]
    turned = centre + np.cos(chi) * (at_0 - centre) + np.sin(chi) * (at_90 - centre)
    return np.where(sites.movable[cysteines, None, None, None], turned, sites.kept[cysteines, None, :2])


def _close_pairs(sites: Sites, cysteines: Indices, options: Floats) -> Indices:
    beta_carbons, movable = options[:, 0, 0], sites.movable[cysteines]
    contacts = NeighbourSearch(beta_carbons, _FARTHEST_BETA_CARBONS).around(beta_carbons)
    pairs = np.column_stack([contacts.points, contacts.others])
    pairs = pairs[(pairs[:, 0] < pairs[:, 1]) & movable[pairs].any(1)]
    return pairs[~_taken(sites, options, movable)[pairs].any(1)] if len(pairs) else pairs


def _taken(sites: Sites, options: Floats, movable: Flags) -> Flags:
    """Which cysteines can reach a metal or a ligand's sulfur, or are kept and already bonded."""
    binders = sites.obstacles[~np.isin(sites.obstacle_elements, _ORGANIC_ELEMENTS)]
    sulfurs = options[:, ::5, 1]
    reached = np.diff(NeighbourSearch(binders, _TAKEN_WITHIN).around(sulfurs.reshape(-1, 3)).starts)
    taken: Flags = reached.reshape(len(options), -1).any(1)
    kept = sulfurs[~movable, 0]
    partners = NeighbourSearch(np.concatenate([kept, sites.obstacles]), _TAKEN_WITHIN).around(kept)
    taken[~movable] |= np.diff(partners.starts) > 1
    return taken


def _best_bond(first: Floats, second: Floats) -> tuple[float, tuple[int, int]]:
    """The least strain over both cysteines' options, and the options that give it."""
    distance = lengths(first[:, None, 1] - second[:, 1])
    i, j = np.nonzero(abs(distance - _BOND[0]) < 5 * _BOND[1])
    if not len(i):
        return np.inf, (0, 0)
    atoms = first[i, 0], first[i, 1], second[j, 1], second[j, 0]
    measures = (
        (distance[i, j], _BOND),
        (bond_angles(*atoms[:3]), _ANGLE),
        (bond_angles(*atoms[1:]), _ANGLE),
        (abs(dihedrals(*atoms)), _TWIST),
    )
    strain = (
        _CHI1_STRAIN[i]
        + _CHI1_STRAIN[j]
        + sum(((value - ideal) / spread) ** 2 for value, (ideal, spread) in measures)
    )
    best = strain.argmin()
    return float(strain[best]), (i[best], j[best])
