"""SigLIP's image tower, operator by operator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from onnx import TensorProto
from safetensors import safe_open
from safetensors.numpy import load_file

from crowdfeel.arrays import Floats
from crowdfeel.encoders.preprocessing import Preprocessing
from crowdfeel.encoders.spec import SIGLIP_2, SIGLIP_2_LARGE, EncoderSpec
from crowdfeel.encoders.tuned.dense import (
    Channels,
    Dense,
    after_gelu_in_int8,
    all_in_float,
    in_float,
    in_int8,
    smoothing,
)
from crowdfeel.encoders.tuned.graph import Graph, Value
from crowdfeel.encoders.tuned.merging import Tokens, merged

EPSILON = 1e-6


@dataclass(frozen=True)
class Recipe:
    """The tower's shape, and how far to depart from it.

    Attributes:
        blocks: The number of transformer blocks.
        heads: The number of attention heads.
        exact_blocks: How many of the first blocks stay in float32.
        loud_neurons: How many of each MLP's neurons stay in float32. A few peak at a hundred
            times the rest, and would leave them no steps of int8.
        tokens_from: For a block, counted from 0, the tokens left after its attention. Merging
            costs more accuracy than rounding does, and most where patches hold small print.
        statistics: The file of ``calibration.measure_activations``.
    """

    blocks: int
    heads: int
    statistics: Path
    exact_blocks: int = 0
    loud_neurons: int = 16
    tokens_from: Mapping[int, int] = field(default_factory=dict)


RECIPES = {
    SIGLIP_2.revision: Recipe(
        blocks=12,
        heads=12,
        statistics=Path(__file__).with_name("siglip2_activations.safetensors"),
        tokens_from={6: 176, 9: 144},
    ),
    SIGLIP_2_LARGE.revision: Recipe(
        blocks=24,
        heads=16,
        statistics=Path(__file__).with_name("siglip2_large_activations.safetensors"),
        exact_blocks=2,  # On blurred grey pictures, their rounding errors grow through the tower.
    ),
}


def write_siglip(weights: Path, spec: EncoderSpec, recipe: Recipe, file: Path) -> None:
    """Write a graph from ``pixels``, (1, height, width, 3) bytes, to each of the views."""
    graph = Graph("pixels", np.uint8, (1, *spec.preprocessing.size, 3))
    with safe_open(weights, "numpy") as stored:
        tower = _Tower(graph, lambda name: stored.get_tensor(f"vision_model.{name}"), recipe)
        tokens, inner = tower.embed("pixels", spec.preprocessing), []
        for block in range(recipe.blocks):
            name = f"encoder.layers.{block}"
            is_exact = block < recipe.exact_blocks
            tokens = tower.attend(tokens, name, all_in_float if is_exact else in_int8)
            if block in recipe.tokens_from:
                tokens = merged(graph, tokens, recipe.tokens_from[block])
            if is_exact:
                x = tower.exact_mlp(tokens.values, f"{name}.layer_norm2", f"{name}.mlp")
                tokens = replace(tokens, values=x)
            else:
                tokens = tower.int8_mlp(tokens, name)
            if width := dict(spec.blocks).get(block + 1):
                inner.append(tower.inner_view(tokens, width))
        graph.save(file, graph("LpNormalization", tower.pool(tokens)), *inner)


class _Tower:
    """Adds each of the tower's steps to a graph, reading the weights only as it needs them."""

    def __init__(self, graph: Graph, read: Callable[[str], Floats], recipe: Recipe) -> None:
        self.graph, self.read, self.recipe = graph, read, recipe
        self.statistics = load_file(recipe.statistics)

    def embed(self, pixels: Value, preprocessing: Preprocessing) -> Tokens:
        """The convolution over patches is one product, as they do not overlap."""
        graph, kernel = self.graph, self.read("embeddings.patch_embedding.weight")
        width, _, side, _ = kernel.shape
        rows, columns = (length // side for length in preprocessing.size)
        grid = graph("Reshape", pixels, [rows, side, columns, side * 3])
        grid = graph("Transpose", grid, perm=[0, 2, 1, 3])
        patches = graph(
            "Cast", graph("Reshape", grid, [1, rows * columns, -1]), to=TensorProto.FLOAT
        )
        places = self.read("embeddings.position_embedding.weight")
        layer = Dense(
            kernel.transpose(2, 3, 1, 0).reshape(-1, width),
            self.read("embeddings.patch_embedding.bias") + places,
        )
        mean, std = np.tile([preprocessing.mean, preprocessing.std], side * side)
        return Tokens(in_float(graph, patches, layer.taking(-mean / std, 1 / std)), rows * columns)

    def attend(self, tokens: Tokens, block: str, products: Callable[..., list[Value]]) -> Tokens:
        graph, heads = self.graph, self.recipe.heads
        query, key, value, out = (
            self._dense(f"{block}.self_attn.{part}_proj") for part in ("q", "k", "v", "out")
        )
        # Attention's weights sum to one, so smoothing the values smooths what it gives.
        mixed = smoothing(self._channels(f"{block}.self_attn.out_proj"), out)
        inputs = smoothing(self._channels(f"{block}.self_attn.q_proj"), query, key, value)
        x = self._normalised(tokens.values, self._dense(f"{block}.layer_norm1").giving(*inputs))
        layers = [layer.taking(*inputs) for layer in (query, key, value.giving(*mixed))]
        # A merged token draws as much attention as all of its patches would.
        bias = tokens.sizes and graph("Expand", graph("Log", tokens.sizes), [tokens.count] * 2)
        x = graph(
            "Attention", *products(graph, x, *layers), bias, q_num_heads=heads, kv_num_heads=heads
        )
        return self._added(tokens, *products(graph, x, out.taking(*mixed)))

    def exact_mlp(self, x: Value, norm: str, mlp: str) -> Value:
        graph, hidden = self.graph, self._normalised(x, self._dense(norm))
        hidden = self._gelu(in_float(graph, hidden, self._dense(f"{mlp}.fc1")))
        return graph("Add", x, in_float(graph, hidden, self._dense(f"{mlp}.fc2")))

    def int8_mlp(self, tokens: Tokens, block: str) -> Tokens:
        graph, neurons = self.graph, self._channels(f"{block}.mlp.fc2")
        first, second = self._dense(f"{block}.mlp.fc1"), self._dense(f"{block}.mlp.fc2")
        inputs = smoothing(self._channels(f"{block}.mlp.fc1"), first)
        x = self._normalised(tokens.values, self._dense(f"{block}.layer_norm2").giving(*inputs))
        first = first.taking(*inputs)
        loud, quiet = np.split(np.argsort(-neurons.reach, stable=True), [self.recipe.loud_neurons])

        hidden = self._gelu(in_float(graph, x, first.outputs(loud)))
        tokens = self._added(
            tokens, in_float(graph, hidden, Dense(second.weight[loud], second.bias))
        )
        hidden = self._gelu(*in_int8(graph, x, first.outputs(quiet)))
        weight, mean = second.weight[quiet], neurons.mean[quiet]
        return self._added(tokens, after_gelu_in_int8(graph, hidden, tokens.count, weight, mean))

    def inner_view(self, tokens: Tokens, width: int) -> Value:
        """The mean of the normalised tokens, in which a merged one counts for all its patches."""
        graph, x = self.graph, self.graph("Squeeze", tokens.values, [0])
        sizes = tokens.sizes or graph("Identity", np.ones((1, tokens.count)))
        x = graph("LayerNormalization", x, np.ones(width), epsilon=EPSILON)
        return graph("MatMul", graph("Div", sizes, graph("ReduceSum", sizes)), x)

    def pool(self, tokens: Tokens) -> Value:
        """The head's one query is fixed, so no token needs a key or a value of its own."""
        graph, heads = self.graph, self.recipe.heads
        probe = self.read("head.probe").ravel()
        weights = self.read("head.attention.in_proj_weight").reshape(3, heads, -1, len(probe))
        biases = self.read("head.attention.in_proj_bias").reshape(3, heads, 1, -1)
        queries = (probe @ weights[0].mT)[:, None] + biases[0]
        sought = (queries @ weights[1])[:, 0] / np.sqrt(queries.shape[-1])

        x = self._normalised(tokens.values, self._dense("post_layernorm"))
        scores = graph("Transpose", graph("MatMul", x, sought.T), perm=[2, 0, 1])
        if tokens.sizes:
            scores = graph("Add", scores, graph("Log", tokens.sizes))
        x = graph("MatMul", graph("Softmax", scores), x)
        x = graph("Reshape", in_float(graph, x, Dense(weights[2].mT, biases[2])), [1, -1])
        x = in_float(graph, x, self._dense("head.attention.out_proj"))
        return self.exact_mlp(x, "head.layernorm", "head.mlp")

    def _dense(self, name: str) -> Dense:
        return Dense(self.read(f"{name}.weight").T, self.read(f"{name}.bias"))

    def _channels(self, layer: str) -> Channels:
        return Channels(*self.statistics[layer].astype(np.float32))

    def _normalised(self, x: Value, affine: Dense) -> Value:
        return self.graph("LayerNormalization", x, affine.weight, affine.bias, epsilon=EPSILON)

    def _gelu(self, x: Value) -> Value:
        return self.graph("Gelu", x, approximate="tanh")

    def _added(self, tokens: Tokens, change: Value) -> Tokens:
        return replace(tokens, values=self.graph("Add", tokens.values, change))
