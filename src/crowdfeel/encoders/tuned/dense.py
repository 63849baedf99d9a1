"""Dense layers: rewriting them without changing what they compute, and running them in int8."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from crowdfeel.arrays import Floats, Ints
from crowdfeel.encoders.tuned.graph import Graph, Value

SMOOTHING = 0.6
"""The share of a channel's unevenness that is moved from the activations into the weights."""

GELU_MINIMUM = -0.17
GELU_ZERO = 24
"""The byte that stands for zero in GELU's output. The few below it hold its negative dip."""

TINY = 1e-6


@dataclass(frozen=True)
class Channels:
    """The mean of each of a layer's inputs, and the furthest that it was seen from that mean."""

    mean: Floats
    reach: Floats


@dataclass(frozen=True)
class Dense:
    """The map ``x @ weight + bias``. A vector as ``weight`` scales each channel on its own."""

    weight: Floats
    bias: Floats

    def giving(self, centre: Floats, scale: Floats) -> Self:
        """Return the layer that gives ``(y - centre) / scale`` in place of ``y``."""
        return type(self)(self.weight / scale, (self.bias - centre) / scale)

    def taking(self, centre: Floats, scale: Floats) -> Self:
        """Return the layer that takes ``(x - centre) / scale`` in place of ``x``."""
        return type(self)(self.weight * scale[:, None], self.bias + centre @ self.weight)

    def outputs(self, chosen: Ints) -> Self:
        return type(self)(self.weight[:, chosen], self.bias[chosen])


def smoothing(inputs: Channels, *layers: Dense) -> tuple[Floats, Floats]:
    """Return the centre and scale of each input that let all inputs share one step of int8.

    This is SmoothQuant (Xiao et al., 2023), after centring.
    """
    weights = np.hstack([layer.weight / np.linalg.norm(layer.weight) for layer in layers])
    leverage = np.linalg.norm(weights, axis=1)
    return inputs.mean, (inputs.reach + TINY) ** SMOOTHING / (leverage + TINY) ** (1 - SMOOTHING)


def rounded(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Return whole numbers and each column's step.

    AVX2 adds the products of two neighbouring rows in 16 bits, which saturate. The usual remedy
    keeps each weight to 7 bits, but it is enough that each pair's sum stays within 128.
    """
    largest = np.maximum(np.abs(weight).max(0), np.abs(weight[0::2] + weight[1::2]).max(0))
    step = np.maximum(largest, np.finfo(np.float32).tiny) / 127
    return np.rint(weight / step).astype(np.int8), step


def in_float(graph: Graph, x: Value, layer: Dense) -> Value:
    return graph("Add", graph("MatMul", x, layer.weight), layer.bias)


def all_in_float(graph: Graph, x: Value, *layers: Dense) -> list[Value]:
    return [in_float(graph, x, layer) for layer in layers]


def in_int8(graph: Graph, x: Value, *layers: Dense) -> list[Value]:
    """Apply each layer to smoothed inputs, whose range is measured anew for each picture."""
    inputs, step, zero = graph.several(3, "DynamicQuantizeLinear", x)
    return [_product(graph, inputs, step, zero, *rounded(y.weight), y.bias) for y in layers]


def after_gelu_in_int8(graph: Graph, x: Value, tokens: int, weight: Floats, mean: Floats) -> Value:
    """Multiply GELU's output by ``weight``, with a step for each token, as their peaks differ."""
    peaks = graph("ReduceMax", x, [-1])
    steps = graph("Max", graph("Div", peaks, 255.0 - GELU_ZERO), -GELU_MINIMUM / GELU_ZERO)
    zeros = np.full(tokens, GELU_ZERO, np.uint8)
    inputs = graph("QuantizeLinear", x, graph("Reshape", steps, [tokens]), zeros, axis=1)
    whole, weight_step = rounded(weight)
    product = graph("Mul", _product(graph, inputs, 1.0, zeros[0], whole, weight_step), steps)
    # These inputs are not centred, so the weights' rounding would shift every output.
    return graph("Add", product, mean @ (weight - whole * weight_step))


def _product(
    graph: Graph,
    inputs: Value,
    step: Value | float,
    zero: Value | np.uint8,
    weight: NDArray[np.int8],
    weight_step: Floats,
    bias: Floats | None = None,
) -> Value:
    operands = inputs, weight, step, weight_step, zero, None, bias
    return graph("MatMulIntegerToFloat", *operands, domain="com.microsoft")
