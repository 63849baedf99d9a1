"""A whole encoder as one ONNX graph, from a picture of any size to its vector."""

import math
from itertools import starmap
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import Message
from onnx import TensorProto, helper, inliner

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.resizing import network_pixels
from crowdfeel.encoders.runtime import prepared_graph
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.encoders.tuned.graph import Graph, Value
from crowdfeel.errors import InputError

MAX_BYTES = onnx.checker.MAXIMUM_PROTOBUF


def image_graph(encoder: Encoder | EncoderSpec, reserved: int = 0) -> onnx.ModelProto:
    """Return the encoder with its preprocessing and its weights, for ONNX Runtime alone.

    The input ``image`` is uint8, height x width x (red, green, blue), of any size. The output
    ``embedding`` is float32, 1 x width, and is what the encoder gives; for a spec, its unit vector.
    A float16 encoder is written in float32. The metadata's ``draft`` is the side to give to
    Pillow's ``Image.draft``, with which a large JPEG is decoded to the same pixels as in `Encoder`.
    Of several networks, that holds for the one which takes the most pixels.

    Args:
        reserved: The bytes of what is to be added to the graph.

    Raises:
        InputError: If the weights are more than one ONNX file can hold.
    """
    encoder = Encoder(encoder) if isinstance(encoder, EncoderSpec) else encoder
    specs = [s.at_precision("float32") if s.precision == "float16" else s for s in encoder.specs]
    files = list(map(prepared_graph, specs))
    size = reserved + sum(part.stat().st_size for file in files for part in file.parent.iterdir())
    if size > MAX_BYTES:
        raise InputError(
            f"With {encoder.name} the file would take {size / 1e9:.1f} GB, and one ONNX file holds "
            f"{MAX_BYTES / 1e9:.1f} GB at most. Train with a smaller encoder to export the model."
        )
    whole = Graph("image", np.uint8, ("height", "width", 3), real=np.float64)
    whole.model.ClearField("opset_import")  # The networks decide.
    pooled, inner = [], []
    for place, (spec, file) in enumerate(zip(specs, files, strict=True)):
        steps = spec.preprocessing
        pixels = whole("Unsqueeze", network_pixels(whole, "image", steps, steps.decoded_side), [0])
        vector, *views = _add_network(whole.model, file, f"network{place + 1}/", pixels)
        divisor = whole("Cast", math.sqrt(len(specs)), to=TensorProto.FLOAT)
        pooled.append(whole("Div", vector, divisor))
        inner += views if encoder.inner_views else []
    # Rounded as in the cache.
    halves = [whole("Cast", view, to=TensorProto.FLOAT16) for view in inner]
    inner = [whole("Cast", half, to=TensorProto.FLOAT) for half in halves]

    model, shape = whole.model, (1, encoder.width)
    model.graph.node.append(helper.make_node("Concat", [*pooled, *inner], ["embedding"], axis=1))
    model.graph.output.append(helper.make_tensor_value_info("embedding", TensorProto.FLOAT, shape))
    _forget_origins(model)
    draft = max(spec.preprocessing.decoded_side for spec in specs)
    helper.set_model_props(model, {"draft": str(draft)})
    return model


def _add_network(model: onnx.ModelProto, file: Path, prefix: str, pixels: Value) -> list[Value]:
    """Run a prepared graph on ``pixels``, and return its views.

    The newest opset serves all, as the later ones only add types to the operators in use.
    """
    network = inliner.inline_local_functions(onnx.load(file, load_external_data=False))
    graph = onnx.compose.add_prefix(network, prefix, inplace=True).graph
    model.graph.node.append(helper.make_node("Identity", [pixels], [graph.input[0].name]))
    model.graph.node.extend(graph.node)
    model.graph.initializer.extend(graph.initializer)
    onnx.load_external_data_for_model(model, str(file.parent))
    oldest_first = sorted([*model.opset_import, *network.opset_import], key=lambda o: o.version)
    newest = {opset.domain: opset.version for opset in oldest_first}
    model.ClearField("opset_import")
    model.opset_import.extend(starmap(helper.make_opsetid, newest.items()))
    return [output.name for output in graph.output]


def _forget_origins(part: Message) -> None:
    """Remove torch's notes on where each operator came from, which hold this computer's paths."""
    for field, value in part.ListFields():
        if field.name in ("metadata_props", "doc_string"):
            part.ClearField(field.name)
        elif field.message_type and field.name != "initializer":
            for inner in [value] if isinstance(value, Message) else value:
                _forget_origins(inner)
