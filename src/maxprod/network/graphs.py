"""Grouping helpers."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from maxprod.network.study import Ints


def components(first: Ints, second: Ints, nodes: int) -> Ints:
    """Per node, its connected component in the graph whose links join `first` to `second`."""
    links = coo_array((np.ones(len(first), dtype=np.bool_), (first, second)), shape=(nodes, nodes))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.int32)


def groups(label: Ints) -> list[Ints]:
    """The positions that hold each distinct label, in the labels' order."""
    order = np.argsort(label, kind="stable").astype(np.int32)
    return np.split(order, np.flatnonzero(np.diff(label[order])) + 1) if len(order) else []
