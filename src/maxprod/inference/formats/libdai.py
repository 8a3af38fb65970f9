"""libDAI's `.fg` files: sparse tables of weights, first variable fastest, with variables known by labels."""

from dataclasses import replace

import numpy as np

from maxprod.inference.formats.source import MAX_SPARSE_CELLS, Numbers, Source
from maxprod.inference.graph import MAX_STATES, FactorGraph, table_sizes
from maxprod.inference.ragged import spans, starts_of


def parse(source: Source) -> FactorGraph:
    numbers = Numbers(source)
    blocks = []
    for _ in range(numbers.count("the number of factors")):
        arity = numbers.count("a factor's number of variables")
        header = numbers.skip(2 * arity, "a factor's labels and state counts")
        entries = numbers.count("a factor's number of entries")
        blocks.append((header, arity, numbers.skip(2 * entries, "a factor's entries"), entries))
    numbers.finish()
    headers, arities, bodies, entry_counts = np.array(blocks, np.intp).reshape(-1, 4).T

    # Reading each scope backward puts its last variable fastest.
    label_places = (2 * headers + arities - 1).repeat(arities) - spans(headers, arities)
    count_places = label_places + arities.repeat(arities)
    labels, firsts, scopes = np.unique(
        numbers.integers(label_places, 0, 2**53, "label"), return_index=True, return_inverse=True
    )
    declared = numbers.integers(count_places, 1, MAX_STATES, "state count")
    counts = declared[firsts]
    numbers.require(
        declared == counts[scopes], count_places, "differs from this variable's earlier state count"
    )

    sizes = table_sizes(counts, arities, scopes, MAX_SPARSE_CELLS)
    places = spans(bodies, 2 * entry_counts)[0::2]
    cells = numbers.integers(places, 0, sizes.repeat(entry_counts) - 1, "index into its table")
    cells += starts_of(sizes)[:-1].repeat(entry_counts)
    tables = np.full(sizes.sum(), np.inf)
    tables[cells] = energies = numbers.take_energies(places + 1, np.ones_like(places))
    if (overwritten := tables[cells] != energies).any():
        raise numbers.error(places[overwritten.argmax()], "this index is given two different weights")
    graph = FactorGraph.from_arrays(counts, arities, scopes, tables)
    return replace(graph, names=tuple(map(str, labels.tolist())))
