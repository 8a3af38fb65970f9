import numpy as np
import pytest
from inference.small_graphs import frustrated, loopy

from maxprod.inference import FactorGraph, tied_optima
from maxprod.inference.brute_force import energy_table


def configurations_at(graph, energy, variables):
    energies = energy_table(graph)
    return {
        tuple(row) for row in np.argwhere(np.isclose(energies, energy) & (energies < np.inf))[:, variables]
    }


def colouring(seed):
    generator = np.random.default_rng(seed)
    edges = [generator.permutation(7)[:2] for _ in range(6 + seed % 12)]
    return FactorGraph.from_pairwise([3] * 7, np.zeros(21), edges, np.tile(np.eye(3).ravel(), len(edges)))


@pytest.mark.parametrize(("make", "seeds"), [(loopy, 100), (frustrated, 30), (colouring, 12)])
@pytest.mark.parametrize("max_tree_cells", [1e7, 10])
def test_finds_exactly_the_optima_over_all_or_chosen_variables(make, seeds, max_tree_cells):
    for seed in range(seeds):
        graph = make(seed)
        variables = np.random.default_rng(seed).permutation(graph.variable_count)[: None if seed % 2 else 4]
        optima = tied_optima(graph, variables, max_tree_cells=max_tree_cells)
        truth = configurations_at(graph, energy_table(graph).min(), variables)
        assert optima.proved
        assert optima.count == len(truth)
        assert set(map(tuple, optima)) == truth
        if truth:
            columns = [set(column) for column in zip(*truth, strict=True)]
            assert optima.invariant.tolist() == [
                min(column) if len(column) == 1 else -1 for column in columns
            ]
            assert set(map(tuple, optima.sample(5))) <= truth


def test_out_of_budget_it_lists_only_true_ties():
    for seed in range(24):
        graph, variables = colouring(seed), np.arange(7 - 3 * (seed % 2))
        optima = tied_optima(graph, variables, work_limit=seed * 1e5, max_tree_cells=10)
        found, truth = set(map(tuple, optima)), configurations_at(graph, optima.energy, variables)
        assert found
        assert found == truth if optima.proved else found <= truth


def test_a_huge_count_stays_factored():
    edges = [(start + step, start + step + 1) for start in (0, 200) for step in range(199)]
    graph = FactorGraph.from_pairwise([3] * 400, np.zeros(1200), edges, np.tile(np.eye(3).ravel(), 398))
    optima = tied_optima(graph)
    assert [part.count for part in optima.subnetworks] == [3 * 2**199] * 2
    assert all(graph.energy(row) == 0 for row in [*optima.sample(3), optima.configuration(optima.count - 1)])


def test_an_auxiliary_that_constrains_nothing_joins_nothing():
    parity = np.where(np.indices((2, 2, 2)).sum(axis=0) % 2, np.inf, 0)
    graph = FactorGraph.from_factors(dict.fromkeys("abc", 2), [(["a", "b", "c"], parity)])
    assert [part.count for part in tied_optima(graph, ["a", "b"]).subnetworks] == [2, 2]
    assert [part.count for part in tied_optima(graph).subnetworks] == [4]
