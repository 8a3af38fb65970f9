"""The graph network over residues, which reads the backbone and the sequence."""

from collections.abc import Mapping

from maxprod.protein.learned.architecture import CONTEXT_LAYERS
from maxprod.protein.learned.backend import Backend, Tensor
from maxprod.protein.learned.features import Neighbourhoods, node_features
from maxprod.protein.sites import Sites

Weights = Mapping[str, Tensor]


def perceptron(ops: Backend, weights: Weights, name: str, inputs: Tensor) -> Tensor:
    return ops.rectify(inputs @ weights[f"{name}.in"], weights[f"{name}.bias"]) @ weights[f"{name}.out"]


class Context:
    """`nodes` holds a state for every site."""

    def __init__(self, ops: Backend, weights: Weights, sites: Sites) -> None:
        self._ops, self._weights = ops, weights
        self._neighbourhoods = Neighbourhoods(sites)
        blocks = self._neighbourhoods.edge_features(ops.block_edges)
        self._edges = ops.join([perceptron(ops, weights, "edge", ops.tensor(rows)) for rows in blocks])
        own = ops.tensor(node_features(sites)) @ weights["node.features"]
        own = ops.normalise(own, ops.take(weights["node.kinds"], sites.kinds))
        self.nodes: Tensor = ops.normalise(perceptron(ops, weights, "node", own), own)
        for layer in range(CONTEXT_LAYERS):
            self._exchange(f"context{layer}")

    def hear(self, expected_states: Tensor) -> None:
        """Take in what each site's candidates have come to, and tell its neighbours."""
        self.nodes = self._ops.normalise(expected_states @ self._weights["feedback.states"], self.nodes)
        self._exchange("feedback")

    def _exchange(self, name: str) -> None:
        ops, weights = self._ops, self._weights
        messages = ops.messages(self._neighbourhoods, self._edges, self.nodes @ weights[f"{name}.ends"])
        inputs = ops.join([self.nodes, messages * 0.1], 1)
        self.nodes = ops.normalise(perceptron(ops, weights, name, inputs), self.nodes)
