"""The rotamers from which the network proposes its candidates: the well-populated wells of chi space."""

import numpy as np

from maxprod.errors import InputError
from maxprod.protein.contacts import starts_of
from maxprod.protein.residues import AMINO_ACIDS, CHI_COUNTS, CHI_SYMMETRY, MAX_CHIS
from maxprod.protein.sites import Floats, Indices

# A last chi to a planar group has no wells: it is cut into so many bins, the first centred on this angle.
_PLANAR_BINS = {
    "ASN": (6, -30),
    "ASP": (3, -10),
    "GLN": (6, -30),
    "GLU": (3, -10),
    "HIS": (6, 90),
    "PHE": (3, 90),
    "TRP": (6, 90),
    "TYR": (3, 90),
}
_STAGGERED = (3, 60)
_PUCKERS = [(2, 90), (1, 0)]
RAREST_SHARE = 0.0012


def find_rotamers(kinds: Indices, chis: Floats) -> tuple[Indices, Floats, Floats]:
    """Where each kind's rotamers start, their mean chi angles (r, 4), and their shares of their kind."""
    centres, shares = [], []
    for kind, name in enumerate(AMINO_ACIDS):
        count = CHI_COUNTS[kind]
        if count == 0:
            centres.append(np.zeros((0, MAX_CHIS)))
            continue
        observed = chis[kinds == kind, :count]
        symmetry = CHI_SYMMETRY[kind, :count]
        turns = observed[~np.isnan(observed).any(axis=1)] * symmetry
        if not len(turns):
            raise InputError(f"the structures hold no complete {name}")
        cuts = (
            _PUCKERS if name == "PRO" else [_STAGGERED] * (count - 1) + [_PLANAR_BINS.get(name, _STAGGERED)]
        )
        bins, phases = np.array(cuts).T
        places = np.rint((turns - np.radians(phases) * symmetry) / (2 * np.pi) * bins).astype(int) % bins
        cells = np.ravel_multi_index(places.T, bins)
        populations = np.bincount(cells) / len(cells)
        common = np.flatnonzero(populations >= RAREST_SHARE)
        means = np.array([np.angle(np.exp(1j * turns[cells == cell]).mean(axis=0)) for cell in common])
        centres.append(np.pad(means / symmetry, ((0, 0), (0, MAX_CHIS - count))))
        shares.append(populations[common])
    starts = starts_of(np.array([len(rows) for rows in centres]))
    return starts, np.concatenate(centres, dtype=np.float32), np.concatenate(shares, dtype=np.float32)
