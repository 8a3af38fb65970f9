"""A model's size and shape."""

from dataclasses import dataclass

import numpy as np

from maxprod.inference.graph import FactorGraph
from maxprod.inference.ordering import estimated_width
from maxprod.inference.reduction import component_labels, restrict


@dataclass(frozen=True)
class Summary:
    """`factors` have two or more variables, and `edges` are the pairs of variables that share one.

    `width` is that of the junction tree once fixed variables are gone. Far beyond any memory, the estimate
    stops early, and `width_is_at_least` says so.
    """

    variables: int
    states: int
    max_states: int
    factors: int
    max_arity: int
    table_cells: int
    forbidden_cells: int
    edges: int
    components: int
    triangles: int
    width: int
    width_is_at_least: bool


def summarise(graph: FactorGraph) -> Summary:
    edges, triangles = _edges_and_triangles(graph)
    width, stopped = estimated_width(restrict(graph).graph)
    return Summary(
        variables=graph.variable_count,
        states=len(graph.unary),
        max_states=int(graph.state_counts.max(initial=0)),
        factors=graph.factor_count,
        max_arity=int(graph.arities.max(initial=min(graph.variable_count, 1))),
        table_cells=len(graph.tables),
        forbidden_cells=int(np.isinf(graph.unary).sum() + np.isinf(graph.tables).sum()),
        edges=edges,
        components=int(component_labels(graph).max(initial=-1)) + 1,
        triangles=triangles,
        width=width,
        width_is_at_least=stopped,
    )


def _edges_and_triangles(graph: FactorGraph) -> tuple[int, int]:
    from scipy import sparse

    # Pointing every edge toward its better-connected end keeps the product small around hubs.
    ranks = graph.degrees.argsort().argsort()
    shape = (graph.factor_count, graph.variable_count)
    members = sparse.csr_array(
        (np.ones(len(graph.scopes), bool), ranks[graph.scopes], graph.scope_starts), shape
    )
    upward = sparse.triu(members.T @ members, 1, "csr").astype(np.int64)
    return int(upward.nnz), int((upward @ upward).multiply(upward).sum())
