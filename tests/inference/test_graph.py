import itertools
import pickle

import numpy as np
import pytest
from inference.small_graphs import loopy

from maxprod.errors import InputError
from maxprod.inference import FactorGraph, summarise
from maxprod.inference.brute_force import energy_table


def test_the_three_constructors_agree_with_the_tables_as_written():
    own, pair = np.array([0.5, 1.5]), np.arange(6.0).reshape(3, 2)
    graphs = [
        FactorGraph.from_factors({"a": 2, "b": ["x", "y", "z"]}, [("a", own), (["b", "a"], pair)]),
        FactorGraph.from_arrays([2, 3], [2, 1], [1, 0, 0], [*pair.flat, *own]),
        FactorGraph.from_pairwise([2, 3], [*own, 0, 0, 0], [[1, 0]], pair.astype(np.float32)),
    ]
    for graph in graphs:
        assert np.array_equal(energy_table(graph), own[:, None] + pair.T)
        assert graph.energy([1, 2]) == 6.5


def test_evidence_by_name_or_number_forbids_the_other_states():
    graph = FactorGraph.from_factors({"a": 2, "b": ["x", "y", "z"]}, [])
    assert graph.observe({"b": "y", 0: 1}).unary.tolist() == [np.inf, 0, np.inf, 0, np.inf]
    with pytest.raises(InputError, match="no state 'w'"):
        graph.observe({"b": "w"})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"state_counts": [2, 0]}, "no states"),
        ({"state_counts": [2.5, 2]}, "integers"),
        ({"unary": [0, 0, 0]}, "4 energies"),
        ({"edges": [[0, 2]]}, "variable 2"),
        ({"edges": [[1, 1]]}, "itself"),
        ({"tables": [0, np.nan, 0, 0]}, r"tables\[1\] is NaN"),
        ({"tables": [0, 0, -np.inf, 0]}, "minus infinity"),
    ],
)
def test_bad_arrays_never_reach_a_kernel(change, message):
    arrays = {"state_counts": [2, 2], "unary": np.zeros(4), "edges": [[0, 1]], "tables": np.zeros(4)}
    with pytest.raises(InputError, match=message):
        FactorGraph.from_pairwise(**arrays | change)


def test_a_used_graph_can_be_pickled():
    graph = loopy(3)
    first = np.zeros(graph.variable_count, int)
    assert graph.energy(first) == pickle.loads(pickle.dumps(graph)).energy(first)


def test_summary_counts_match_a_plain_count():
    for graph in map(loopy, range(40)):
        scopes = np.split(graph.scopes, graph.scope_starts[1:])
        edges = {pair for scope in scopes for pair in itertools.combinations(sorted(scope), 2)}
        triples = itertools.combinations(range(graph.variable_count), 3)
        triangles = sum(set(itertools.combinations(triple, 2)) <= edges for triple in triples)
        summary = summarise(graph)
        assert (summary.edges, summary.triangles) == (len(edges), triangles)


def test_summary_of_a_grid_and_a_lone_variable():
    numbers = np.arange(144).reshape(12, 12)
    edges = [edge for lines in (numbers, numbers.T) for line in lines for edge in itertools.pairwise(line)]
    summary = summarise(FactorGraph.from_pairwise([2] * 145, np.zeros(290), edges, [0, 1, 1, 0] * len(edges)))
    assert (summary.components, summary.triangles, summary.width) == (2, 0, 12)
