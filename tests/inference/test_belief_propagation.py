from dataclasses import replace

import numpy as np
import pytest
from inference.small_graphs import forest, loopy, true_marginals

from maxprod.inference import FactorGraph, max_product, sum_product
from maxprod.inference.belief_propagation import Propagation, Schedule
from maxprod.inference.brute_force import energy_table
from maxprod.inference.ragged import probabilities

TREES = [{"max_arity": 2}, {"max_arity": 4}, {"max_arity": 2, "max_states": 13, "size": 4}]


@pytest.mark.parametrize("shape", TREES)
@pytest.mark.parametrize("scale", [1, 40, 2000])
def test_sum_product_is_exact_on_trees_at_any_scale(shape, scale):
    for seed in range(100):
        graph = forest(seed, **shape)
        graph = replace(graph, unary=graph.unary * scale, tables=graph.tables * scale)
        marginals, log_z, entropy = true_marginals(graph)
        beliefs = sum_product(graph, damping=0.2 * (seed % 2), max_sweeps=200, tolerance=1e-10)
        assert beliefs.converged
        assert np.allclose(beliefs.marginals, marginals, atol=1e-7)
        assert (beliefs.log_z, beliefs.entropy) == pytest.approx((log_z, entropy), abs=1e-6)


@pytest.mark.parametrize("shape", TREES)
def test_max_product_is_exact_on_trees_with_ties(shape):
    for seed in range(300):
        graph = forest(seed, **shape)
        assert max_product(graph).energy == pytest.approx(energy_table(graph).min())


def test_loopy_graphs_never_give_nan():
    for seed in range(300):
        graph = loopy(seed, max_arity=2 + seed % 3)
        beliefs, solution = sum_product(graph), max_product(graph)
        assert not np.isnan([*beliefs.marginals, *beliefs.factor_beliefs, beliefs.log_z]).any()
        assert solution.energy == pytest.approx(energy_table(graph)[tuple(solution.assignment)])


def test_single_precision_fast_path_agrees_with_the_energy_domain():
    generator = np.random.default_rng(0)
    counts = generator.integers(1, 13, 60)
    edges = np.array([generator.permutation(60)[:2] for _ in range(200)])
    tables = generator.normal(0, 0.5, counts[edges].prod(axis=1).sum()).astype(np.float32)
    graph = FactorGraph.from_pairwise(counts, generator.normal(size=counts.sum()), edges, tables)
    fast, plain = sum_product(graph), Propagation(graph, Schedule(), soft=True)
    assert fast.factor_beliefs.dtype == np.float32
    assert np.allclose(fast.marginals, probabilities(plain.beliefs, graph.state_starts), atol=1e-6)
    assert np.allclose(fast.factor_beliefs, plain.factor_beliefs(), atol=1e-6)


def test_a_run_that_is_cut_short_says_so():
    assert not sum_product(forest(1), max_sweeps=1).converged
