import numpy as np
import pytest
from network.references import Reference
from network.studies import random_study

from maxprod.errors import LimitError
from maxprod.network import Settings
from maxprod.network.evidence import log_likelihood_ratio, significant
from maxprod.network.paths import Router


def listed(study, settings):
    effects = study.changes.select(significant(study.changes, settings))
    paths = Router(study, settings).between(effects.deleted, effects.affected)
    return sorted(
        ((effects.deleted[pair], effects.affected[pair]), [divmod(arc, 2) for arc in arcs if arc >= 0])
        for pair, arcs in zip(paths.pair, paths.arcs.tolist(), strict=True)
    )


@pytest.mark.parametrize("length", [1, 3, 5])
@pytest.mark.parametrize("rule", [{}, {"exempt": ("g1", "G2")}, {"interior_rule": False}])
def test_paths_equal_plain_recursion(length, rule):
    study = random_study(np.random.default_rng(length), 12, 35, 6)
    expected = Reference(study, length, **rule).paths
    assert listed(study, Settings(max_length=length, **rule)) == sorted(
        (pair, path) for pair, paths in expected.items() for path in paths
    )


def test_limit_is_exact_and_names_the_setting():
    study = random_study(np.random.default_rng(0), 12, 35, 6)
    count = len(listed(study, Settings()))
    assert len(listed(study, Settings(max_paths=count))) == count
    with pytest.raises(LimitError, match="lower --max-length"):
        listed(study, Settings(max_paths=count - 1))


def test_likelihood_ratios():
    ratios = np.exp(log_likelihood_ratio(np.array([0.05, 0.02, 0.001, np.nan, 0]), Settings()))
    assert ratios[:4] == pytest.approx([3.94, 8.64, 129.6, 129.6], rel=1e-3)
    assert np.isfinite(ratios[4])
