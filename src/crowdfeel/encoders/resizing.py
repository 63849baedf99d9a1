"""Pillow's `reduce` and `resize` as ONNX operators, for a picture of any size.

ONNX's own Resize has few of Pillow's filters and rounds in other places. That matters, because
int8 turns the least change of pixels into its full rounding noise. So this follows Pillow's
arithmetic: weights of 22 bits, the order of the passes, and whole bytes after each pass.
"""

from typing import TypeAlias

import numpy as np
from onnx import TensorProto
from PIL.Image import Resampling

from crowdfeel.encoders.preprocessing import Preprocessing
from crowdfeel.encoders.tuned.graph import Graph, Value
from crowdfeel.errors import InputError

Taps: TypeAlias = tuple[Value, Value]
"""A row for each new line: the old lines that it is made of, and their weights."""

ONE = 1 << 22
"""A weight of one."""

RADII = {
    Resampling.NEAREST: 0,
    Resampling.BOX: 0.5,
    Resampling.BILINEAR: 1,
    Resampling.HAMMING: 1,
    Resampling.BICUBIC: 2,
    Resampling.LANCZOS: 3,
}


def network_pixels(graph: Graph, image: Value, steps: Preprocessing, at_least: int) -> Value:
    """Return ``steps.pixels`` of an image, after reducing it as `open_image` does.

    Args:
        graph: Its real numbers must be float64, in which Pillow finds its weights.
    """
    if steps.resample not in RADII:
        raise InputError(
            f"The encoder resizes with Pillow's filter {Resampling(steps.resample).name}, which "
            "cannot be exported. Train with another encoder."
        )
    by_columns = _reduced(graph, image, at_least)
    lengths = _length(graph, by_columns, 1), _length(graph, by_columns, 0)
    taps, losses = [], []
    for axis, (length, size) in enumerate(zip(lengths, steps.size, strict=True)):
        if isinstance(steps.resize, tuple):
            resized = graph("Identity", steps.resize[axis])
        else:
            resized = graph("Div", graph("Mul", length, steps.resize), graph("Min", *lengths))
        margin = graph("Div", _real(graph, graph("Sub", resized, size)), 2.0)
        margin = graph("Round" if steps.rounds_margins else "Floor", margin)
        kept = graph("Add", margin, np.arange(size, dtype=float)[:, None])
        taps.append(_taps(graph, length, resized, kept, Resampling(steps.resample)))
        losses.append(graph("Sub", length, resized))

    # Since version 13, Pillow takes the rows first if it loses over twice as many of them.
    rows, columns = taps
    rows_first = _turned(graph, _resampled(graph, _turned(graph, by_columns), rows))
    rows_first = _turned(graph, _resampled(graph, rows_first, columns))
    columns_first = _resampled(graph, _turned(graph, _resampled(graph, by_columns, columns)), rows)
    is_tall = graph("Greater", losses[0], graph("Max", graph("Mul", losses[1], 2), 0))
    return graph("Cast", graph("Where", is_tall, rows_first, columns_first), to=TensorProto.UINT8)


def _reduced(graph: Graph, image: Value, at_least: int) -> Value:
    """Return the mean of each square of pixels, with the columns as the first axis."""
    shorter = graph("Min", _length(graph, image, 0), _length(graph, image, 1))
    factor = graph("Max", graph("Div", shorter, at_least), 1)
    sums, counts = image, []
    for is_first in (True, False):
        length = _length(graph, sums, 0)
        starts = graph("Unsqueeze", graph("Range", 0, length, factor), [1])
        lines = graph("Add", starts, graph("Range", 0, factor, 1))
        exists = graph("Cast", graph("Less", lines, length), to=TensorProto.INT32)
        sums = _weighted_sums(graph, sums, lines, exists)
        sums = _turned(graph, sums) if is_first else sums
        counts.append(_whole(graph, graph("ReduceSum", exists, [1])))
    count = graph("Mul", counts[0], graph("Unsqueeze", counts[1], [2]))
    half = graph("Div", count, 2)
    # Whole squares of 3 and of 5 have code of their own in Pillow, which rounds a little lower.
    is_special = graph("Or", graph("Equal", factor, 3), graph("Equal", factor, 5))
    is_special = graph("And", is_special, graph("Equal", count, graph("Mul", factor, factor)))
    half = graph("Sub", half, _whole(graph, is_special))
    means = graph("Div", graph("Add", _whole(graph, sums), half), count)
    return graph("Cast", means, to=TensorProto.UINT8)


def _taps(graph: Graph, length: Value, resized: Value, kept: Value, kind: Resampling) -> Taps:
    """Return what makes the lines ``kept`` when ``length`` lines become ``resized`` many."""
    length = _real(graph, length)
    scale = graph("Div", length, _real(graph, resized))
    if kind == Resampling.NEAREST:
        # Pillow goes step by step, and the sum's rounding decides where two lines are as near.
        steps = graph("Expand", scale, graph("Unsqueeze", resized, [0]))
        centres = graph("CumSum", graph("Concat", graph("Mul", scale, [0.5]), steps, axis=0), 0)
        lines = _whole(graph, graph("Gather", centres, _whole(graph, kept)))
        return lines, graph("Expand", np.int32(ONE), graph("Shape", lines))
    widening = graph("Max", scale, 1.0)  # This is what prevents aliasing.
    radius = graph("Mul", widening, float(RADII[kind]))
    centres = graph("Mul", graph("Add", kept, 0.5), scale)
    first, end = (
        graph("Floor", graph("Add", graph(side, centres, radius), 0.5)) for side in ("Sub", "Add")
    )
    first, end = graph("Max", first, 0.0), graph("Min", end, length)
    most = graph("ReduceMax", _whole(graph, graph("Sub", end, first)), keepdims=0)
    lines = graph("Add", first, _real(graph, graph("Range", 0, most, 1)))

    offsets = graph("Add", graph("Sub", lines, centres), 0.5)
    weights = _filter(graph, graph("Mul", offsets, graph("Div", 1.0, widening)), kind)
    weights = graph("Mul", weights, _real(graph, graph("Less", lines, end)))
    weights = graph("Div", weights, graph("ReduceSum", weights, [1]))
    weights = graph("Floor", graph("Add", graph("Mul", weights, float(ONE)), 0.5))
    return _whole(graph, lines), graph("Cast", weights, to=TensorProto.INT32)


def _resampled(graph: Graph, image: Value, taps: Taps) -> Value:
    sums = graph("Add", _weighted_sums(graph, image, *taps), np.int32(ONE // 2))
    return graph("Clip", graph("Div", sums, np.int32(ONE)), np.int32(0), np.int32(255))


def _filter(graph: Graph, offset: Value, kind: Resampling) -> Value:
    """Return the weight of a pixel within the filter's radius."""
    distance = graph("Abs", offset)

    def polynomial(first: float, *rest: float) -> Value:
        value = graph("Identity", float(first))
        for coefficient in rest:
            value = graph("Add", graph("Mul", value, distance), float(coefficient))
        return value

    def sinc(frequency: float) -> Value:
        angle = graph("Max", polynomial(frequency, 0), 1e-30)
        return graph("Div", graph("Sin", angle), angle)

    match kind:
        case Resampling.BILINEAR:
            return polynomial(-1, 1)
        case Resampling.BICUBIC:
            is_near = _real(graph, graph("Less", distance, 1.0))
            near, far = polynomial(1.5, -2.5, 0, 1), polynomial(-0.5, 2.5, -4, 2)
            return graph("Add", far, graph("Mul", is_near, graph("Sub", near, far)))
        case Resampling.LANCZOS:
            return graph("Mul", sinc(np.pi), sinc(np.pi / 3))
        case Resampling.HAMMING:
            cosine = graph("Sin", polynomial(np.pi, np.pi / 2))
            window = graph("Add", graph("Mul", cosine, np.float32(0.46)), np.float32(0.54))
            return graph("Mul", sinc(np.pi), window)
    is_in_box = graph("And", graph("Greater", offset, -0.5), graph("LessOrEqual", offset, 0.5))
    return _real(graph, is_in_box)


def _weighted_sums(graph: Graph, image: Value, lines: Value, weights: Value) -> Value:
    """Return a line for each row of ``lines``. Those beyond the image must have no weight."""
    lines = graph("Min", lines, graph("Sub", _length(graph, image, 0), 1))
    taken = graph("Cast", graph("Gather", image, lines), to=TensorProto.INT32)
    sums = graph("MatMul", graph("Unsqueeze", weights, [1]), graph("Reshape", taken, [0, 0, -1]))
    return graph("Reshape", sums, [0, -1, 3])


def _turned(graph: Graph, image: Value) -> Value:
    return graph("Transpose", image, perm=[1, 0, 2])


def _length(graph: Graph, image: Value, axis: int) -> Value:
    return graph("Gather", graph("Shape", image), axis)


def _whole(graph: Graph, x: Value) -> Value:
    return graph("Cast", x, to=TensorProto.INT64)


def _real(graph: Graph, x: Value) -> Value:
    return graph("Cast", x, to=TensorProto.DOUBLE)
