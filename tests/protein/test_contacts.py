import numpy as np
import pytest

from maxprod.errors import LimitError
from maxprod.protein.contacts import NeighbourSearch


@pytest.mark.parametrize("seed", range(8))
def test_contacts_equal_brute_force(seed):
    rng = np.random.default_rng(seed)
    atoms = rng.uniform(-1, 1, (rng.integers(0, 400), 3)) * rng.choice([3, 20, 60], 3)
    atoms[::7] += 5000  # a far-flung group makes the grid wrap
    points = np.concatenate([atoms[:30] + 1, rng.uniform(-25, 25, (60, 3))])[:60]
    ranks, floors = rng.integers(0, 9, len(atoms), np.int32), rng.integers(-1, 4, 20, np.int32)
    contacts = NeighbourSearch(atoms, 6.0, ranks).around(points, np.arange(0, 61, 3, dtype=np.int32), floors)
    distances = np.linalg.norm(points[:, None] - atoms, axis=2)
    expected = np.argwhere((distances < 6) & (ranks > floors.repeat(3)[:, None]))
    assert sorted(np.c_[contacts.points, contacts.others].tolist()) == expected.tolist()
    assert contacts.distances == pytest.approx(distances[contacts.points, contacts.others], abs=2e-3)


def test_collapsed_atoms_are_refused():
    with pytest.raises(LimitError, match="crowded"):
        NeighbourSearch(np.zeros((50_000, 3)), 4.0).around(np.zeros((500, 3)))
