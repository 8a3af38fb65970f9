"""Annealing and probing, for the parts of a network that are too tangled to solve exactly."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array

from maxprod.network.objective import FREE, SIGN, SUMMED, TIE, Objective
from maxprod.network.search_kernel import Landscape, Prober, Rows, Walk
from maxprod.network.study import Bits, Flags, Floats, Ints

_SWEEPS = 300
_HOT, _COLD = (5.0, 16.0), 0.4  # in nats
_PATHS_PER_ROUND = 100_000  # a round anneals at most this many paths, over all its restarts
_RESTARTS = 2, 8
_QUIET_SWEEPS = 4, 40  # probing sweeps without a gain before a survey is trusted


@dataclass(frozen=True)
class Survey:
    """A configuration that no probe improves, the gap seen per variable, and the paths that ties change."""

    state: Bits
    gaps: Floats
    loose: Flags


def _rows(matrix: csr_array) -> Rows:
    matrix = csr_array(matrix)
    matrix.sort_indices()
    return Rows(matrix.indptr, matrix.indices, matrix.data)


def _incidence(row: Ints, column: Ints, shape: tuple[int, int]) -> csr_array:
    return coo_array((np.ones(len(row), dtype=np.int64), (row, column)), shape=shape).tocsr()


def _moves(objective: Objective, ends: Ints) -> tuple[csr_array, int]:
    """Shape (moves, variables), and how many of the moves can gain."""
    used = objective.variables
    signs = used[used % 3 == SIGN]
    certain = objective.certain[used] != FREE
    gates = used[(used % 3 != SIGN) & ~certain]
    _, gene = np.unique(ends[:, signs // 3], return_inverse=True)
    # Flipping every sign around a gene leaves the paths through it intact, which single flips cannot do.
    families = [
        (np.arange(len(used) - certain.sum()), used[~certain]),
        (np.tile(np.arange(len(gates)), 2), np.concatenate([gates, gates - gates % 3 + SIGN])),
        (gene.ravel(), np.tile(signs, 2)),
        (np.arange(certain.sum()), used[certain]),
    ]
    starts = np.cumsum([0, *(move.max(initial=-1) + 1 for move, _ in families)])
    move = np.concatenate([move + start for (move, _), start in zip(families, starts, strict=False)])
    variable = np.concatenate([variable for _, variable in families])
    return _incidence(move, variable, (starts[-1], len(objective.price))), int(starts[-2])


def _toggles(objective: Objective, moves: csr_array) -> csr_array:
    """Shape (moves, paths): the fault bits that each move toggles."""
    path, term = np.nonzero(objective.variable >= 0)
    summed = objective.wanted[path, term] == SUMMED
    # Parity flips are counted above bit 32, where their carries cannot reach the other faults.
    bit = np.where(summed, 1 << 32, 2 << term)
    shape = len(objective.price), len(objective)
    toggles = moves @ coo_array((bit, (objective.variable[path, term], path)), shape=shape).tocsr()
    toggles.data = (toggles.data & 0x7FFFFFFF) | (toggles.data >> 32 & 1)
    toggles.eliminate_zeros()
    return toggles


class Search:
    """Local search on one objective. `ends` holds the two genes of each edge, shape (2, edges)."""

    def __init__(self, objective: Objective, ends: Ints, effort: float, rng: np.random.Generator) -> None:
        self.objective, self._rng = objective, rng
        affordable = _PATHS_PER_ROUND / len(objective)
        self.is_cheap = affordable >= _RESTARTS[1]
        self._restarts = max(1, round(effort * np.clip(affordable, *_RESTARTS)))
        self._quiet_sweeps = int(np.clip(affordable / 2, *_QUIET_SWEEPS))
        moves, self._searched = _moves(objective, ends)
        self._moves = moves.shape[0]
        toggles = _toggles(objective, moves)
        paths = np.arange(len(objective), dtype=np.int32)
        siblings = _incidence(objective.effect, paths, (len(objective.reward), len(paths)))
        tables = toggles, moves, moves.T, toggles[: self._searched].T, siblings
        self._landscape = Landscape(tuple(map(_rows, tables)), objective, self._searched)

    def improve(self, state: Bits | None = None) -> Bits:
        """One round: anneal from scratch several times, and fuse each outcome with the best so far."""
        best = self._anneal() if state is None else self._polish(state, 2)
        for _ in range(self._restarts - (state is None)):
            best = self.fuse(best, self._anneal())
        return best

    def fuse(self, first: Bits, second: Bits) -> Bits:
        """Take the better of two configurations in each independent region where they differ."""
        first, second = first.copy(), second.copy()
        while self._walk(second).approach(first) + self._walk(first).approach(second):
            pass
        agreed = np.where(first == second, first.astype(np.int32), FREE)
        contested = self.objective.given(agreed).unsettled()
        part = contested.parts()
        lead = contested.part_scores(second, part) - contested.part_scores(first, part)
        taken = contested.select(lead[part] > TIE).variables
        first[taken] = second[taken]
        return self._polish(first, 1)

    def survey(self, state: Bits) -> Survey:
        """Wander among the ties of `state`, probing every move, and start over whenever that finds a gain."""
        state = state.copy()
        while True:
            gaps, loose = np.full(len(state), np.inf), np.zeros(len(self.objective), np.uint8)
            prober = Prober(self._walk(state), gaps, loose)
            if not any(prober.sweep(self._shuffled(self._moves)) for _ in range(self._quiet_sweeps)):
                return Survey(state, gaps, loose.astype(np.bool_))

    def _anneal(self) -> Bits:
        state = self.objective.cheapest
        self._walk(state).anneal(np.geomspace(self._rng.uniform(*_HOT), _COLD, _SWEEPS))
        return self._polish(state, 2 if self.is_cheap else 1)

    def _polish(self, state: Bits, sweeps: int) -> Bits:
        state = state.copy()
        prober = Prober(self._walk(state), np.zeros(len(state)), np.zeros(len(self.objective), np.uint8))
        for _ in range(sweeps):
            prober.sweep(self._shuffled(self._searched))
        return state

    def _walk(self, state: Bits) -> Walk:
        return Walk(self._landscape, state, self.objective.faults(state), int(self._rng.integers(1 << 62)))

    def _shuffled(self, moves: int) -> Ints:
        return self._rng.permutation(moves).astype(np.int32)
