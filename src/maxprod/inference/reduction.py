"""Smaller graphs made from a larger one: fewer states, or fewer variables."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from maxprod.inference.graph import FactorGraph
from maxprod.inference.ragged import Floats, Ints, Mask, lengths_of, reduce_rows, spans, starts_of
from maxprod.inference.restriction_kernel import restrict_factors

NO_VARIABLES = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False)
class Reduction:
    """`graph` is `source` with some states removed. Configurations keep their energies.

    `variables` are the source's variables that still have a choice, `states` the places of their states in
    the source's `unary`, and `settled` gives every source variable its first remaining state.
    """

    source: FactorGraph
    graph: FactorGraph
    variables: Ints
    states: Ints
    settled: Ints

    def lift(self, assignment: Ints) -> Ints:
        """From an assignment of `graph`, or rows of them, to the same of `source`."""
        full = np.empty((*assignment.shape[:-1], len(self.settled)), np.intp)
        full[...] = self.settled
        places = self.states[self.graph.state_starts[:-1] + assignment]
        full[..., self.variables] = places - self.source.state_starts[self.variables]
        return full

    def project(self, assignment: Ints) -> Ints:
        """From `source` to `graph`. A state that was removed becomes one that was not."""
        places = self.states.searchsorted((self.source.state_starts[:-1] + assignment)[self.variables])
        states: Ints = np.minimum(places - self.graph.state_starts[:-1], self.graph.state_counts - 1)
        return states

    def spread(self, values: Floats, *, settled: float, removed: float) -> Floats:
        """From a value for each state of `graph` to one for each state of `source`."""
        full = np.full(len(self.source.unary), removed, np.float64)
        full[self.source.state_starts[:-1] + self.settled] = settled
        full[self.states] = values
        return full

    def then(self, further: Reduction) -> Reduction:
        """This reduction followed by one of its `graph`."""
        variables, states = self.variables[further.variables], self.states[further.states]
        return Reduction(self.source, further.graph, variables, states, self.lift(further.settled))


def restrict(graph: FactorGraph, alive: Mask | None = None) -> Reduction:
    """Keep the states that are `alive` and allowed. If a variable has none, the constant is infinite."""
    alive = graph.unary < np.inf if alive is None else alive & (graph.unary < np.inf)
    counts = np.add.reduceat(alive, graph.state_starts[:-1], dtype=np.intp)
    if not counts.all():
        impossible = replace(FactorGraph.from_pairwise([], [], [], []), constant=np.inf)
        return Reduction(graph, impossible, NO_VARIABLES, NO_VARIABLES, np.zeros_like(counts))
    places, starts = alive.nonzero()[0], starts_of(counts)
    unary = graph.unary[places]
    scope_starts, scopes, table_starts, tables, constant = restrict_factors(
        graph.layout, alive.view(np.uint8), counts, starts, unary
    )
    free = counts > 1
    kept = free.repeat(counts)
    constant += graph.constant + float(unary[~kept].sum())
    numbers = free.cumsum() - 1
    rest = FactorGraph(
        counts[free], unary[kept], scope_starts, numbers[scopes], table_starts, tables, constant
    )
    return Reduction(
        graph, rest, free.nonzero()[0], places[kept], places[starts[:-1]] - graph.state_starts[:-1]
    )


def condition(graph: FactorGraph, fixed: Mask, assignment: Ints) -> Reduction:
    """Hold the `fixed` variables at their states in `assignment`."""
    alive = (~fixed).repeat(graph.state_counts)
    alive[graph.state_starts[:-1] + assignment] = True
    return restrict(graph, alive)


def subgraph(graph: FactorGraph, variables: Ints, factors: Ints | None = None) -> FactorGraph:
    """Some variables, in ascending order, with the given factors or all those among them; no constant."""
    if factors is None:
        inside = np.zeros(graph.variable_count, bool)
        inside[variables] = True
        factors = reduce_rows(np.logical_and, inside[graph.scopes], graph.scope_starts).nonzero()[0]
    counts, arities = graph.state_counts[variables], graph.arities[factors]
    firsts = graph.table_starts[factors]
    sizes = graph.table_starts[factors + 1] - firsts
    return FactorGraph(
        counts,
        graph.unary[spans(graph.state_starts[variables], counts)],
        starts_of(arities),
        variables.searchsorted(graph.scopes[spans(graph.scope_starts[factors], arities)]),
        starts_of(sizes),
        graph.tables[spans(firsts, sizes)],
    )


def component_labels(graph: FactorGraph) -> Ints:
    labels: Ints = graph.layout.breadth_first(NO_VARIABLES)[1]
    return labels


def group(labels: Ints, count: int = 0) -> tuple[Ints, Ints]:
    """Positions sorted by label, and where each label's run starts."""
    return labels.argsort(kind="stable"), starts_of(np.bincount(labels, minlength=count))


def parts(graph: FactorGraph, labels: Ints) -> Iterator[tuple[Ints, FactorGraph]]:
    """The variables and the subgraph for each label, smallest first. No factor may span two labels."""
    variables, starts = group(labels)
    factors, factor_starts = group(labels[graph.scopes[graph.scope_starts[:-1]]], len(starts))
    sizes = lengths_of(starts)
    for label in sizes.argsort(kind="stable")[np.count_nonzero(sizes == 0) :]:
        members = variables[starts[label] : starts[label + 1]]
        yield members, subgraph(graph, members, factors[factor_starts[label] : factor_starts[label + 1]])


def softened(graph: FactorGraph) -> FactorGraph:
    """The graph with a penalty in place of infinity, so that local moves can count what they violate."""
    largest = max(np.abs(part[part < np.inf]).max(initial=1) for part in (graph.unary, graph.tables))
    penalty = 1000 * float(largest)
    return replace(graph, unary=np.minimum(graph.unary, penalty), tables=np.minimum(graph.tables, penalty))
