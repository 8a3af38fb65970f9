"""The score of a configuration, once path activities and effects have been set to their best states.

Edge `e` has the binary variables 3e (present), 3e + 1 (reversed) and 3e + 2 (repressing). A path explains its
effect when some variables take given values and the sum of its sign variables has a given parity.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from maxprod.network.evidence import log_likelihood_ratio, presence_energies
from maxprod.network.graphs import components
from maxprod.network.paths import Paths
from maxprod.network.settings import Settings
from maxprod.network.study import Bits, Changes, Flags, Floats, Interactions, Ints

PRESENCE, DIRECTION, SIGN = range(3)
SUMMED = 2  # in `wanted`: the variable counts towards the parity
FREE = -1  # in a partial configuration
TIE = 1e-7  # scores closer than this are equal


def variables_of(edges: Ints) -> Ints:
    return np.ravel(3 * edges[:, None] + np.arange(3)).astype(np.int32)


@dataclass(frozen=True)
class Objective:
    """Score = reward per explained effect + bonus per explaining path - price of going against presence.

    Attributes
    ----------
    variable, wanted
        Shape (paths, terms): what each path asks for. `variable` is -1 in unused places.
    odd
        Per path, the parity that its summed variables must have.
    effect
        Per path, ascending.
    number
        Per path, an identity that selections keep.
    reward
        Per effect.
    price
        Per variable, the score lost by state 1 relative to state 0.
    """

    variable: Ints
    wanted: Bits
    odd: Bits
    effect: Ints
    number: Ints
    reward: Floats
    price: Floats
    bonus: float

    def __len__(self) -> int:
        return len(self.effect)

    @property
    def variables(self) -> Ints:
        """Those that some path asks about, ascending."""
        return np.unique(self.variable[self.variable >= 0])

    @property
    def cheapest(self) -> Bits:
        """The configuration that pays no price."""
        return (self.price < 0).astype(np.uint8)

    @property
    def ceiling(self) -> float:
        """The score if every path explained its effect at no price."""
        return float(self.reward[np.unique(self.effect)].sum() + self.bonus * len(self))

    def select(self, paths: Flags | Ints) -> "Objective":
        rows = (
            self.variable[paths],
            self.wanted[paths],
            self.odd[paths],
            self.effect[paths],
            self.number[paths],
        )
        return Objective(*rows, self.reward, self.price, self.bonus)

    def compact(self) -> tuple["Objective", Ints]:
        """This objective with paths, effects and edges numbered afresh, and each variable's old number."""
        former = variables_of(np.unique(self.variables // 3))
        variable = np.where(self.variable < 0, -1, np.searchsorted(former, self.variable)).astype(np.int32)
        effects, effect = np.unique(self.effect, return_inverse=True)
        rows = variable, self.wanted, self.odd, effect.astype(np.int32), np.arange(len(self), dtype=np.int32)
        return Objective(*rows, self.reward[effects], self.price[former], self.bonus), former

    def given(self, partial: Ints) -> "Objective":
        """Substitute every variable that is not FREE, and drop the paths that this rules out."""
        value = partial[self.variable]
        known = (self.variable >= 0) & (value != FREE)
        summed = self.wanted == SUMMED
        variable = np.where(known, -1, self.variable).astype(np.int32)
        odd = ((self.odd + np.sum(value, axis=1, where=known & summed)) & 1).astype(np.uint8)
        broken = np.any(known & ~summed & (value != self.wanted), axis=1)
        wrong_sign = (odd == 1) & ~np.any(summed & (variable >= 0), axis=1)
        return replace(self, variable=variable, odd=odd).select(~broken & ~wrong_sign)

    def unsettled(self) -> "Objective":
        """Drop the paths that ask for nothing more, and the rewards that they have secured."""
        settled = np.all(self.variable < 0, axis=1)
        reward = self.reward.copy()
        reward[self.effect[settled]] = 0
        return replace(self, reward=reward).select(~settled)

    @property
    def certain(self) -> Ints:
        """A partial configuration of the edges that evidence favours: no path gains from their absence."""
        return np.where(self.price < -TIE, 1, FREE).astype(np.int32)

    def faults(self, state: Bits) -> Ints:
        """Per path, bit 0 if the parity is wrong, and bit 1 + j if term j is not as wanted."""
        value, used, summed = state[self.variable], self.variable >= 0, self.wanted == SUMMED
        parity = (self.odd + np.sum(value, axis=1, where=used & summed, dtype=np.int32)) & 1
        unmet = used & ~summed & (value != self.wanted)
        return np.asarray(parity + unmet @ (2 << np.arange(unmet.shape[1])), dtype=np.int32)

    def explaining(self, state: Bits) -> Flags:
        return np.asarray(self.faults(state) == 0)

    def score(self, state: Bits) -> float:
        effects = self.effect[self.explaining(state)]
        paid = np.abs(self.price)[state != self.cheapest].sum()
        return float(self.reward[np.unique(effects)].sum() + self.bonus * len(effects) - paid)

    def parts(self) -> Ints:
        """Per path, a label shared by the paths that are linked to it by variables or by a reward."""
        path, term = np.nonzero(self.variable >= 0)
        rivals = np.flatnonzero((self.effect[1:] == self.effect[:-1]) & (self.reward[self.effect[1:]] > 0))
        first = np.concatenate([path, rivals]).astype(np.int32)
        second = np.concatenate([len(self) + self.variable[path, term], rivals + 1])
        return components(first, second, len(self) + len(self.price))[: len(self)]

    def part_scores(self, state: Bits, part: Ints) -> Floats:
        """The score by label of `parts`, leaving out the prices of variables that no path asks about."""
        scores = np.zeros(part.max(initial=-1) + 1)
        explaining = np.flatnonzero(self.explaining(state))
        np.add.at(scores, part[explaining], self.bonus)
        effects, first = np.unique(self.effect[explaining], return_index=True)
        np.add.at(scores, part[explaining[first]], self.reward[effects])
        path, term = np.nonzero((self.variable >= 0) & (state != self.cheapest)[self.variable])
        paying, first = np.unique(self.variable[path, term], return_index=True)
        np.subtract.at(scores, part[path[first]], np.abs(self.price[paying]))
        return scores


def build_objective(
    interactions: Interactions, effects: Changes, paths: Paths, settings: Settings
) -> Objective:
    """The objective for `paths`, whose pairs index `effects`."""
    edge = paths.arcs >> 1
    variable = 3 * edge[:, :, None] + np.arange(3)
    variable[paths.arcs < 0] = -1
    variable[interactions.binds_dna[edge], DIRECTION] = -1
    wanted = np.stack([np.ones_like(edge), paths.arcs & 1, np.full_like(edge, SUMMED)], axis=2)
    absent, present = presence_energies(interactions.pvalue, interactions.confidence, settings).T
    price = np.zeros((len(absent), 3))
    price[:, PRESENCE] = present - absent
    shape = len(paths), 3 * settings.max_length
    return Objective(
        variable.reshape(shape).astype(np.int32),
        wanted.reshape(shape).astype(np.uint8),
        (effects.direction[paths.pair] > 0).astype(np.uint8),
        paths.pair,
        np.arange(len(paths), dtype=np.int32),
        np.clip(log_likelihood_ratio(effects.pvalue, settings), 0, _unexplained_penalty(settings)),
        price.ravel(),
        math.log(settings.path_explaining / settings.path_off),
    )


def _unexplained_penalty(settings: Settings) -> float:
    """The cheaper way to keep an effect that no path explains: a failing path on, or every path off."""
    return min(math.log(settings.path_off / settings.path_failing), -math.log(settings.no_path_on))


def resting_energy(interactions: Interactions, effects: Changes, paths: Paths, settings: Settings) -> float:
    """The full model's energy at a score of zero. Energy is this minus the score."""
    edges = paths.edges
    presence = presence_energies(interactions.pvalue[edges], interactions.confidence[edges], settings)
    evidence = log_likelihood_ratio(effects.pvalue[np.unique(paths.pair)], settings)
    unexplained = np.minimum(0, _unexplained_penalty(settings) - evidence)
    return float(presence.min(axis=1).sum() + unexplained.sum() - len(paths) * math.log(settings.path_off))
