"""Seeded small graphs with ties, forbidden states and odd structure, and their answers by enumeration."""

import itertools

import numpy as np

from maxprod.inference import FactorGraph
from maxprod.inference.brute_force import energy_table


def _with_tables(generator, counts, scopes, forbidden=0.25):
    tied, forbidden = generator.random() < 0.5, generator.choice([0, 0, forbidden / 5, forbidden])
    size = sum(int(np.prod(counts[list(scope)])) for scope in scopes)
    tables = generator.integers(-1, 2, size) * 0.7 if tied else generator.normal(size=size)
    tables[generator.random(size) < forbidden] = np.inf
    members = [variable for scope in scopes for variable in scope]
    return FactorGraph.from_arrays(counts, [len(scope) for scope in scopes], members, tables)


def loopy(seed, max_arity=4):
    """Unsorted, repeated and empty scopes, one-state variables and variables in no factor all occur."""
    generator = np.random.default_rng(seed)
    size = generator.integers(0, 9)
    counts = generator.integers(1, 5, size)
    arities = generator.choice([0, 1, 1, 2, 2, 2, 2, 2, 3, 4], generator.integers(0, 3 * size + 2))
    scopes = [generator.permutation(size)[: min(arity, max_arity)] for arity in arities]
    return _with_tables(generator, counts, scopes)


def frustrated(seed):
    """Dense enough that neither dead-end elimination nor the dual bound settles it."""
    generator = np.random.default_rng(seed)
    counts = generator.integers(2, 4, 9)
    scopes = [pair for pair in itertools.combinations(range(9), 2) if generator.random() < 0.3 + seed % 5 / 7]
    return _with_tables(generator, counts, [*scopes, *[generator.permutation(9)[:3]] * (seed % 2)])


def ribbon(seed, size=60):
    """Too large to enumerate but narrow, and frustrated only in patches, as proteins are."""
    generator = np.random.default_rng(seed)
    counts = generator.integers(2, 4, size)
    pairs = [(first, second) for first in range(size) for second in range(first + 1, min(first + 6, size))]
    scopes = [pair for pair in pairs if generator.random() < (0.9 if pair[0] % 30 < 8 else 0.25)]
    triples = [generator.permutation(4)[:3] + generator.integers(size - 4) for _ in range(seed % 3)]
    return _with_tables(generator, counts, scopes + triples, forbidden=0.01)


def forest(seed, max_arity=3, max_states=4, size=7):
    generator = np.random.default_rng(seed)
    counts = generator.integers(1, max_states + 1, size)
    order, reached, scopes = generator.permutation(size), 1, []
    while reached < size:
        new = order[reached : reached + generator.integers(1, max_arity)]
        if generator.random() < 0.9:
            scopes.append(generator.permutation([generator.choice(order[:reached]), *new]))
        reached += len(new)
    scopes = [scopes[place] for place in generator.permutation(len(scopes))]
    return _with_tables(generator, counts, scopes + [[v] for v in range(size) if generator.random() < 0.5])


def true_marginals(graph):
    """Flat marginals, log Z and entropy."""
    energies = energy_table(graph)
    if energies.min() == np.inf:
        return np.zeros(len(graph.unary)), -np.inf, 0.0
    log_z = np.logaddexp.reduce(-energies.ravel())
    joint = np.exp(-energies - log_z)
    rows = [np.einsum(joint, range(joint.ndim), [variable]) for variable in range(joint.ndim)]
    return np.concatenate([[], *rows]), log_z, -np.sum(joint * np.log(np.maximum(joint, 1e-300)))
