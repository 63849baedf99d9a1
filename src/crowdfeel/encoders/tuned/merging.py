"""Merging the patches that have become most alike, such as those of a sky, into one token.

The idea is that of Bolya et al., "Token Merging" (2023). Tokens are paired here by Ward's
criterion on the residual stream, which moves SigLIP 2's vectors less than pairing by keys.
"""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto

from crowdfeel.encoders.tuned.graph import Graph, Value

HUGE = 1e30


@dataclass(frozen=True)
class Tokens:
    """The residual stream.

    Attributes:
        values: Of shape (1, count, width).
        count: How many tokens there are.
        sizes: How many patches each stands for, (1, count), or None while that is one each.
    """

    values: Value
    count: int
    sizes: Value | None = None


def merged(graph: Graph, tokens: Tokens, count: int) -> Tokens:
    """Return ``count`` tokens, each the mean of the patches that it stands for."""
    sizes = tokens.sizes or graph("Identity", np.ones((1, tokens.count)))
    costs = _merging_costs(graph, graph("Squeeze", tokens.values, [0]), sizes)

    # Each looks only at later tokens, so that one of a close pair stays for the other to join.
    to_later = graph("Add", costs, HUGE * np.tri(tokens.count))
    cheapest = graph("ReduceMin", to_later, [1], keepdims=0)
    _, kept = graph.several(2, "TopK", cheapest, [count])

    # A token that stays is its own home, even where it has an exact twin.
    to_kept = graph("Gather", graph("Sub", costs, HUGE * np.eye(tokens.count)), kept)
    homes = graph("Equal", graph("ArgMin", to_kept, axis=0), np.arange(count)[:, None])
    patches = graph("Mul", graph("Cast", homes, to=TensorProto.FLOAT), sizes)
    new_sizes = graph("ReduceSum", patches, [1])
    values = graph("MatMul", graph("Div", patches, new_sizes), tokens.values)
    return Tokens(values, count, graph("Transpose", new_sizes))


def _merging_costs(graph: Graph, x: Value, sizes: Value) -> Value:
    """Return |x_i - x_j|^2 / (1/n_i + 1/n_j): what merging i and j adds to the squared error."""
    squares = _outer_sum(graph, graph("ReduceSumSquare", x, [1]))
    distances = graph("Gemm", x, x, squares, alpha=-2.0, transB=1)
    return graph("Div", distances, _outer_sum(graph, graph("Reciprocal", sizes)))


def _outer_sum(graph: Graph, vector: Value) -> Value:
    return graph("Add", vector, graph("Transpose", vector))
