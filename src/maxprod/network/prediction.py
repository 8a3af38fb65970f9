"""What the remaining configurations predict for a deletion, and which deletion tells them apart best."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from maxprod.network.model import SAMPLES, NetworkModel
from maxprod.network.objective import DIRECTION, FREE, PRESENCE, SIGN
from maxprod.network.paths import Paths, Router, arc_ends
from maxprod.network.responses_kernel import joint_entropy, vote
from maxprod.network.study import Ints

_MOST_GROUPS = 32
_MOST_PATHS = 4_000_000  # from all genes together


@dataclass(frozen=True)
class Response:
    """The shares of the best configurations in which a gene goes up, goes down or stays as it is."""

    affected: str
    up: float
    down: float
    unchanged: float

    @property
    def direction(self) -> int | None:
        """1, -1 or 0 if all sampled configurations agree."""
        return {self.up: 1, self.down: -1, self.unchanged: 0}.get(1)


@dataclass(frozen=True)
class Experiment:
    """A deletion, the bits that it would yield, and how many genes' responses are in doubt."""

    deleted: str
    bits: float
    uncertain_responses: int


class Predictor:
    """Sends deletions through the model's used edges, in a sample of its best configurations."""

    def __init__(self, model: NetworkModel) -> None:
        self._study, self._edges = model.study, model.used_paths.edges
        self._router = Router(model.study, model.settings, self._edges)
        self._longest = model.settings.max_length
        optima = model.solution.optima
        drawn = model.samples.view(np.int8).reshape(-1, 3, SAMPLES)
        strength, reverse = drawn[:, PRESENCE] * (1 - 2 * drawn[:, SIGN]), drawn[:, DIRECTION]
        self._transmission = np.stack([strength * (1 - reverse), strength * reverse], axis=1).reshape(
            -1, SAMPLES
        )
        subnetwork = np.where(optima.invariant == FREE, len(optima.subnetworks), -1)
        for number, tied in enumerate(optima.subnetworks):
            subnetwork[tied.variables] = number
        self._subnetwork = subnetwork.reshape(-1, 3).max(axis=1)

    @cached_property
    def _routes(self) -> tuple[int, dict[int, Paths]]:
        """The greatest affordable length, and the paths from each gene on a used edge."""
        genes = np.unique(arc_ends(self._study.interactions)[0].reshape(-1, 2)[self._edges]).tolist()
        for length in range(self._longest, 0, -1):
            routes, room = {}, max(_MOST_PATHS, len(self._edges))
            for gene in genes:
                paths = self._router.leaving(gene, length, room)
                if paths is None:
                    break
                routes[gene], room = paths, room - len(paths)
            else:
                break
        return length, routes

    @property
    def length(self) -> int:
        """Most edges on a predicting path: the model's own limit, unless that makes too many paths."""
        return self._routes[0]

    def respond(self, paths: Paths) -> tuple[Ints, NDArray[np.int8]]:
        """The pairs that used edges join, and each one's response in each sample."""
        paths = paths.select(
            np.all((paths.arcs < 0) | np.isin(paths.arcs >> 1, self._edges, kind="table"), axis=1)
        )
        pairs, starts = np.unique(paths.pair, return_index=True)
        own = 2 * np.searchsorted(self._edges, paths.arcs >> 1) + (paths.arcs & 1)
        arcs = np.where(paths.arcs < 0, -1, own).astype(np.int32)
        return pairs, vote(self._transmission, arcs, np.append(starts, len(paths)))

    def predict(self, gene: str) -> list[Response]:
        """The genes that may respond to deleting `gene`."""
        paths = self._routes[1].get(self._study.find(gene))
        if paths is None:
            return []
        pairs, responses = self.respond(paths)
        shares = np.column_stack([np.mean(responses == way, axis=1) for way in (1, -1, 0)]).tolist()
        return [
            Response(self._study.genes[affected], up, down, unchanged)
            for affected, (up, down, unchanged) in zip(self._router.targets[pairs], shares, strict=True)
            if unchanged < 1
        ]

    def rank(self) -> list[Experiment]:
        """The informative deletions not yet profiled, best first.

        A configuration fixes the responses, so their mutual information is the entropy of the responses.
        """
        profiled = self._study.profiled
        experiments = [
            self._weigh(gene, paths) for gene, paths in self._routes[1].items() if not profiled[gene]
        ]
        return sorted((found for found in experiments if found.bits > 0), key=lambda found: -found.bits)

    def _weigh(self, gene: int, paths: Paths) -> Experiment:
        pairs, responses = self.respond(paths)
        uncertain = np.flatnonzero(np.any(responses != responses[:, :1], axis=1))
        # Responses that hang on the same subnetwork go side by side, where the chain rule sees their overlap.
        hangs_on = np.full(len(self._router.targets), -1)
        np.maximum.at(
            hangs_on, paths.pair, np.where(paths.arcs < 0, -1, self._subnetwork[paths.arcs >> 1]).max(axis=1)
        )
        rows = responses[uncertain[np.argsort(hangs_on[pairs[uncertain]], kind="stable")]]
        # A response that repeats or mirrors an earlier one adds nothing.
        first_change = np.take_along_axis(rows, np.argmax(rows != 0, axis=1)[:, None], axis=1)
        distinct = {row.tobytes(): row for row in rows * first_change}
        bits = joint_entropy(np.array(list(distinct.values())), _MOST_GROUPS) if distinct else 0
        return Experiment(self._study.genes[gene], round(bits, 1), len(uncertain))
