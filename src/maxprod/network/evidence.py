"""Measurements as log-likelihood ratios."""

import math
from statistics import NormalDist

import numpy as np

from maxprod.network.settings import Settings
from maxprod.network.study import Changes, Flags, Floats

_LEAST_PVALUE = 1e-300
_LEAST_DOUBT = 1e-12  # keeps the energies of confidences 0 and 1 finite


def log_likelihood_ratio(pvalue: Floats, settings: Settings) -> Floats:
    """q / 2 - ln(3) / 2, where q is the upper chi-square(1) quantile of the p-value."""
    filled = np.maximum(np.nan_to_num(pvalue, nan=settings.missing_pvalue), _LEAST_PVALUE)
    distinct, place = np.unique(filled, return_inverse=True)
    quantile = np.array(list(map(NormalDist().inv_cdf, (distinct / 2).tolist()))) ** 2
    return np.asarray((quantile[place] - math.log(3)) / 2)


def presence_energies(pvalue: Floats, confidence: Floats, settings: Settings) -> Floats:
    """Energies of (absent, present), shape (edges, 2). A confidence takes precedence over a p-value."""
    belief = np.clip(confidence, _LEAST_DOUBT, 1 - _LEAST_DOUBT)
    tested = np.column_stack([np.zeros(len(pvalue)), -log_likelihood_ratio(pvalue, settings)])
    return np.where(np.isnan(belief)[:, None], tested, -np.log(np.column_stack([1 - belief, belief])))


def significant(changes: Changes, settings: Settings) -> Flags:
    """Which changes count as effects. One without a p-value counts, since such tables list only hits."""
    size = np.abs(changes.log_ratio)
    return ~(changes.pvalue > settings.effect_pvalue) & (size > 0) & (size >= settings.min_log_ratio)
