"""What the coordinates of N, CA and C imply: the peptide bonds, and the carbonyl oxygens."""

import numpy as np

from maxprod.protein.geometry import lengths, unit
from maxprod.protein.sites import Floats, Indices

LONGEST_PEPTIDE_BOND = 2.0
_CARBONYL_BOND = 1.23


def peptide_neighbours(backbone: Floats) -> tuple[Indices, Indices]:
    """The `previous` and `following` site of each, or -1, for residues (n, 3 or 4, 3) in chain order."""
    bonded = np.flatnonzero(lengths(backbone[:-1, 2] - backbone[1:, 0]) < LONGEST_PEPTIDE_BOND)
    previous, following = np.full((2, len(backbone)), -1, np.int32)
    previous[bonded + 1], following[bonded] = bonded, bonded + 1
    return previous, following


def carbonyl_oxygens(backbone: Floats, following: Indices) -> Floats:
    """Each O (n, 3) in the plane of its peptide bond. Where a chain ends, psi is taken to be 180 degrees."""
    n, ca, c = backbone[:, 0], backbone[:, 1], backbone[:, 2]
    away = np.where((following >= 0)[:, None], c - n[following], n - ca)
    return c + _CARBONYL_BOND * unit(unit(away) + unit(c - ca))
