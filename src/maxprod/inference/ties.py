"""Finding all tied optima as a product of independent subnetworks (Yeang et al. 2005).

Fix the variables whose max-marginals have one best state, eliminate the auxiliary ones, and split the rest
into components. A narrow component is described by its junction tree; a wide one by fixing a variable in each
of its best states and going on.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from maxprod.errors import InputError
from maxprod.inference.budget import STEP_WORK, Budget
from maxprod.inference.exact import exact, rounding
from maxprod.inference.graph import FactorGraph
from maxprod.inference.junction_tree import JunctionTree
from maxprod.inference.narrowing import keystone, narrow, with_state
from maxprod.inference.optima import Choice, Optima, Product, Subnetwork, TreeOptima, Union
from maxprod.inference.ordering import Plan, best_plan, greedy_plan, hold_cutset
from maxprod.inference.ragged import Ints, spans
from maxprod.inference.reduction import Reduction, component_labels, condition, parts, restrict

_MAX_DEPTH = 100
_HURRIED_CLIQUE_CELLS = 2**12


def tied_optima(
    graph: FactorGraph,
    variables: Iterable[int | str] | None = None,
    *,
    start: Ints | None = None,
    tolerance: float | None = None,
    time_limit: float | None = None,
    work_limit: float | None = None,
    budget: Budget | None = None,
    max_tree_cells: float = 1e7,
) -> Optima:
    """All configurations of `variables` (by default, every variable) that are part of an optimum.

    Energies within `tolerance` (about 1e-9) tie. If the budget runs out, the result holds the ties around
    the best configuration found, which is no worse than `start`, and is not `proved`.
    """
    budget, chosen = budget or Budget(time_limit, work_limit), _chosen(graph, variables)
    solution = exact(graph, start=start, budget=budget)
    best, scope = solution.assignment, restrict(graph)
    if not solution.optimal and solution.energy < np.inf:
        scope, plan = hold_cutset(graph, best, _HURRIED_CLIQUE_CELLS)
        best = scope.lift(JunctionTree(plan, Budget()).decode())
    energy = graph.energy(best)
    finder = _Finder(budget, rounding(energy) if tolerance is None else tolerance, max_tree_cells)
    product, numbers = Product(), np.full(graph.variable_count, -1)
    if energy < np.inf:
        numbers[chosen] = chosen
        whole = _Piece(graph, numbers, spans(np.zeros_like(numbers), graph.state_counts), best)
        finder.describe(whole.reduced(scope, product), product)
    invariant = np.array([product.fixed.get(variable, -1) for variable in chosen.tolist()], np.intp)
    subnetworks = sorted(map(Subnetwork.of, product.parts), key=lambda part: part.variables[0])
    proved = solution.optimal and finder.complete
    return Optima(chosen, invariant, tuple(subnetworks), best, energy, min(solution.bound, energy), proved)


def _chosen(graph: FactorGraph, variables: Iterable[int | str] | None) -> Ints:
    if variables is None:
        return np.arange(graph.variable_count)
    chosen = np.array([graph.variable_number(variable) for variable in variables], np.intp)
    if len(set(chosen.tolist())) < len(chosen):
        raise InputError("the chosen variables must be distinct")
    return chosen


@dataclass(frozen=True, eq=False)
class _Piece:
    """A graph, one of its optima, and the caller's numbers for its variables (-1 if auxiliary) and states."""

    graph: FactorGraph
    variables: Ints
    states: Ints
    optimum: Ints
    pruned: bool = False  # every state is known to be in an optimum

    def reduced(self, reduction: Reduction, product: Product) -> _Piece:
        """Apply a reduction, and record in `product` the chosen variables that it settles."""
        settled = self.variables >= 0
        settled[reduction.variables] = False
        states = self.states[self.graph.state_starts[:-1] + reduction.settled]
        product.fixed.update(zip(self.variables[settled].tolist(), states[settled].tolist(), strict=True))
        variables, optimum = self.variables[reduction.variables], reduction.project(self.optimum)
        return _Piece(reduction.graph, variables, self.states[reduction.states], optimum, self.pruned)

    def part(self, members: Ints, graph: FactorGraph) -> _Piece:
        states = self.states[spans(self.graph.state_starts[members], graph.state_counts)]
        return _Piece(graph, self.variables[members], states, self.optimum[members], self.pruned)


class _Finder:
    def __init__(self, budget: Budget, tolerance: float, max_tree_cells: float) -> None:
        self._budget, self._tolerance, self._max_tree_cells = budget, tolerance, max_tree_cells
        self._depth = 0
        self.complete = True

    def describe(self, piece: _Piece, product: Product) -> None:
        """Add the piece's optima to `product`."""
        pending = self._split(self._prune(piece, product), product)
        while pending:
            if simpler := self._simplify(pending.pop(), product):
                pending += self._split(simpler, product)

    def _plan(self, graph: FactorGraph) -> Plan | None:
        """A plan that is cheap enough, which it is at any size if its cliques are small."""
        cells = self._max_tree_cells
        plan = greedy_plan(graph, cells) if self._budget.exhausted else best_plan(graph, cells, self._budget)
        small = plan.complete and plan.clique_cells.max(initial=0) <= min(cells, _HURRIED_CLIQUE_CELLS)
        return plan if small or plan.cells <= cells else None

    def _prune(self, piece: _Piece, product: Product) -> _Piece:
        """Remove states that are in no optimum: all of them, if exact max-marginals are affordable."""
        if not piece.pruned:
            piece = piece.reduced(
                narrow(piece.graph, piece.optimum, 2 * self._tolerance, self._budget), product
            )
            if plan := self._plan(piece.graph):
                alive = JunctionTree(plan, Budget()).calibrate() <= self._tolerance
                alive[piece.graph.state_starts[:-1] + piece.optimum] = True
                piece = replace(piece.reduced(restrict(piece.graph, alive), product), pruned=True)
        return piece

    def _split(self, piece: _Piece, product: Product) -> list[_Piece]:
        """The components that have a chosen variable. Lone variables go straight to `product`."""
        graph, labels = piece.graph, component_labels(piece.graph)
        for variable in ((graph.degrees == 0) & (piece.variables >= 0)).nonzero()[0].tolist():
            own = slice(graph.state_starts[variable], graph.state_starts[variable + 1])
            states = piece.states[own][graph.unary[own] <= graph.unary[own].min() + self._tolerance].tolist()
            if len(states) == 1:
                product.fixed[int(piece.variables[variable])] = states[0]
            else:
                product.parts.append(Choice(int(piece.variables[variable]), states))
        wanted = (np.bincount(labels, piece.variables >= 0) > 0)[labels] & (graph.degrees > 0)
        components = parts(graph, np.where(wanted, labels + 1, 0))
        return [piece.part(members, part) for members, part in components if wanted[members[0]]]

    def _simplify(self, piece: _Piece, product: Product) -> _Piece | None:
        """Make a connected piece smaller, or describe it in `product` and return None."""
        graph, chosen = piece.graph, piece.variables >= 0
        smaller = self._prune(piece, product)
        if len(smaller.states) < len(piece.states) or smaller.pruned != piece.pruned:
            return smaller
        if not chosen.all():
            plan = greedy_plan(graph, min(self._max_tree_cells, 16 * _HURRIED_CLIQUE_CELLS), kept=chosen)
            if len(plan.order):
                members = plan.left_over().nonzero()[0]
                piece = piece.part(members, JunctionTree(plan, Budget()).remainder(members))
                return piece.reduced(restrict(piece.graph), product)
        elif whole := self._plan(graph):
            tree = JunctionTree(whole, Budget())
            product.parts.append(TreeOptima(tree, self._tolerance, piece.variables, piece.states))
            return None
        if self._budget.exhausted or self._depth >= _MAX_DEPTH:
            return self._give_up_some(piece, product)
        return self._branch(piece, product)

    def _give_up_some(self, piece: _Piece, product: Product) -> _Piece:
        """Hold what makes the piece too wide at the known optimum, which may lose some ties."""
        self.complete = False
        if (piece.variables < 0).any():
            rest = condition(piece.graph, piece.variables < 0, piece.optimum)
        else:
            rest, _ = hold_cutset(
                piece.graph, piece.optimum, min(self._max_tree_cells, _HURRIED_CLIQUE_CELLS)
            )
        return replace(piece.reduced(rest, product), pruned=False)

    def _branch(self, piece: _Piece, product: Product) -> _Piece | None:
        graph, ceiling = piece.graph, piece.graph.energy(piece.optimum) + self._tolerance
        variable = keystone(graph, piece.optimum, piece.variables >= 0, self._budget)
        branches = []
        for state in range(graph.state_counts[variable]):
            self._budget.spend(STEP_WORK)
            rest, optimum = restrict(graph, with_state(graph, variable, state)), piece.optimum
            if state != optimum[variable]:
                rival = exact(
                    rest.graph,
                    start=rest.project(optimum),
                    ceiling=ceiling + self._tolerance,
                    budget=self._budget,
                )
                if rival.energy > ceiling:
                    self.complete &= rival.optimal or rival.bound > ceiling
                    continue
                optimum = rest.lift(rival.assignment)
            branches.append((replace(piece, optimum=optimum, pruned=False), rest))
        if len(branches) == 1:
            return branches[0][0].reduced(branches[0][1], product)
        options = [Product() for _ in branches]
        self._depth += 1
        for (branch, rest), option in zip(branches, options, strict=True):
            self.describe(branch.reduced(rest, option), option)
        self._depth -= 1
        for number, state in set.intersection(*(set(option.fixed.items()) for option in options)):
            product.fixed[number] = state
            for option in options:
                del option.fixed[number]
        product.parts.append(Union(options))
        return None
