"""Enumeration of every configuration: the oracle that the other solvers are tested against."""

import math

import numpy as np

from maxprod.errors import LimitError
from maxprod.inference.graph import FactorGraph
from maxprod.inference.ragged import Floats

MAX_CONFIGURATIONS = 10**8


def energy_table(graph: FactorGraph) -> Floats:
    """The energy of every configuration, in an array with one axis for each variable."""
    shape = graph.state_counts.tolist()
    if len(shape) > 32 or math.prod(shape) > MAX_CONFIGURATIONS:
        raise LimitError(f"brute force takes at most 32 variables and {MAX_CONFIGURATIONS:,} configurations")
    states = np.indices(shape, sparse=True)
    energies = np.full(shape, graph.constant)
    for variable, own in enumerate(graph.split(graph.unary)):
        energies += own[states[variable]]
    for factor in range(graph.factor_count):
        scope = graph.scopes[graph.scope_starts[factor] : graph.scope_starts[factor + 1]]
        table = graph.tables[graph.table_starts[factor] : graph.table_starts[factor + 1]]
        energies += table.reshape(graph.state_counts[scope])[tuple(states[variable] for variable in scope)]
    return energies
