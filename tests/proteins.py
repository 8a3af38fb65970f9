"""Sites and files for the packing tests, made from the bundled examples."""

import numpy as np

from maxprod.protein.sites import Sites


def sites_of(protein, movable=None):
    """Every side chain is movable, unless `movable` says otherwise."""
    movable = np.ones(len(protein.kinds), bool) if movable is None else movable
    kept = np.where(movable[:, None, None], np.float32(np.nan), protein.side_chains)
    return Sites(
        protein.kinds, protein.backbone, protein.previous, protein.following, movable, kept,
        protein.obstacles, protein.obstacle_elements,
    )  # fmt: skip


def flags(count, indices):
    return np.isin(np.arange(count), indices)
