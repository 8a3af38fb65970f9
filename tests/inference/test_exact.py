import numpy as np
import pytest
from inference.small_graphs import frustrated, loopy

from maxprod.inference import Budget, eliminate_dead_ends
from maxprod.inference.brute_force import energy_table
from maxprod.inference.dual import Dual
from maxprod.inference.exact import Tuning, exact

NO_SHORT_CUTS = Tuning(narrow_cells=4, cells_before_branching=4, cells_in_a_branch=4, thinning_cells=9, smallest_with_core=3, patience=0)


@pytest.mark.parametrize("make", [loopy, frustrated])
@pytest.mark.parametrize("tuning", [Tuning(), NO_SHORT_CUTS])
def test_proves_the_true_optimum(make, tuning):
    for seed in range(200):
        graph = make(seed)
        solution, energies = exact(graph, tuning=tuning), energy_table(graph)
        assert solution.optimal
        assert solution.energy == pytest.approx(energies.min())
        assert solution.energy == pytest.approx(energies[tuple(solution.assignment)])


def test_a_work_limit_gives_the_same_true_bound_every_time():
    unproved = 0
    for seed in range(150):
        graph = frustrated(seed)
        lowest = energy_table(graph).min()
        first, second = (
            exact(graph, budget=Budget(work_limit=seed * 1e4), tuning=NO_SHORT_CUTS) for _ in "ab"
        )
        assert first.lower_bound - 1e-9 <= lowest <= first.energy + 1e-9
        assert not first.optimal or first.energy == pytest.approx(lowest)
        assert np.array_equal(first.assignment, second.assignment)
        unproved += not first.optimal
    assert unproved > 10


def test_dead_end_elimination_keeps_all_within_its_margin():
    for seed in range(200):
        graph = loopy(seed)
        before = np.sort(energy_table(graph), axis=None)
        after = np.sort(energy_table(eliminate_dead_ends(graph, margin=1.0).graph), axis=None)
        assert np.allclose(before[before < before[0] + 1], after[after < before[0] + 1])


def test_the_dual_rewrites_without_changing_any_energy():
    for seed in range(200):
        graph = loopy(seed)
        dual, energies = Dual(graph, Budget()), energy_table(graph)
        dual.ascend(5)
        assert dual.bound <= energies.min() + 1e-9
        assert np.allclose(energy_table(dual.rewritten()), energies)
