import numpy as np
import pytest
from inference.small_graphs import frustrated, loopy, ribbon

from maxprod.inference import m_best
from maxprod.inference.brute_force import energy_table


@pytest.mark.parametrize(("make", "seeds"), [(loopy, 100), (frustrated, 30)])
@pytest.mark.parametrize("max_tree_cells", [1e7, 12])
def test_lists_the_lowest_in_order(make, seeds, max_tree_cells):
    for seed in range(seeds):
        graph, m = make(seed), 1 + seed % 12
        energies, found = energy_table(graph), m_best(graph, m, max_tree_cells=max_tree_cells)
        assert [item.energy for item in found] == pytest.approx(np.sort(energies[energies < np.inf])[:m])
        assert all(
            item.optimal and item.energy == pytest.approx(energies[*item.assignment]) for item in found
        )
        assert len({item.assignment.tobytes() for item in found}) == len(found)


def test_splitting_a_wide_graph_gives_the_junction_trees_list():
    for graph in map(ribbon, range(6)):
        split, whole = (
            [item.energy for item in m_best(graph, 6, max_tree_cells=cells)] for cells in (300, 1e7)
        )
        assert split == pytest.approx(whole, abs=1e-8)


def test_ranks_are_proved_only_where_they_are_right():
    for seed in range(40):
        graph = frustrated(seed)
        lowest = np.sort(energy_table(graph), axis=None)
        for item, truth in zip(
            m_best(graph, 8, work_limit=seed * 1e5, max_tree_cells=12), lowest, strict=False
        ):
            assert item.lower_bound <= truth + 1e-9
            assert not item.optimal or item.energy == pytest.approx(truth)
