"""Seeded samples from a graph's distribution."""

import numpy as np

from maxprod.errors import InputError
from maxprod.inference.belief_propagation import Propagation, Schedule
from maxprod.inference.budget import Budget
from maxprod.inference.exact import exact
from maxprod.inference.graph import FactorGraph
from maxprod.inference.junction_tree import JunctionTree, fitting_plan
from maxprod.inference.local_kernel import move_each
from maxprod.inference.ragged import Ints
from maxprod.inference.reduction import restrict
from maxprod.inference.results import Samples

_WORK_TO_FIND_A_START = 2e9


def sample(
    graph: FactorGraph, count: int, *, seed: int = 0, memory_limit: float = 2**27, gibbs_sweeps: int = 20
) -> Samples:
    """`count` configurations, none of them forbidden.

    They are exact if the junction tree fits in `memory_limit` bytes. Otherwise each is drawn variable by variable
    from sum-product's beliefs and then given `gibbs_sweeps` of Gibbs sampling.
    """
    if count < 0:
        raise InputError(f"cannot draw {count} samples")
    reduction, generator = restrict(graph), np.random.default_rng(seed)
    rest = reduction.graph
    rows = np.empty((count, rest.variable_count), np.intp)
    if plan := fitting_plan(rest, memory_limit, Budget()):
        tree = JunctionTree(plan, Budget(), soft=True)
        if tree.energy == np.inf:
            raise InputError("every configuration is forbidden, so there is nothing to sample")
        for row in rows:
            row[:] = tree.decode(-generator.gumbel(size=len(rest.unary)))
    else:
        _approximate(rest, rows, generator, gibbs_sweeps)
    return Samples(reduction.lift(rows), exact=plan is not None)


def _approximate(graph: FactorGraph, rows: Ints, generator: np.random.Generator, sweeps: int) -> None:
    run, allowed = Propagation(graph, Schedule(20, 0.2, 1e-3), soft=True), None
    for row in rows:
        row[:] = run.draw(generator)
        if graph.energy(row) == np.inf:
            allowed = allowed or exact(graph, budget=Budget(work_limit=_WORK_TO_FIND_A_START))
            if allowed.energy == np.inf:
                raise InputError("no allowed configuration was found, so there is nothing to sample")
            row[:] = allowed.assignment
        for _ in range(sweeps):
            move_each(graph.layout, row, graph.unary - generator.gumbel(size=len(graph.unary)))
