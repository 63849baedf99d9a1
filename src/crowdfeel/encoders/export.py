"""A whole encoder as one ONNX graph, from a picture of any size to its vector."""

import numpy as np
import onnx
from google.protobuf.message import Message
from onnx import helper

from crowdfeel.encoders.resizing import network_pixels
from crowdfeel.encoders.runtime import prepared_graph
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.encoders.tuned.graph import Graph
from crowdfeel.errors import InputError

MAX_BYTES = onnx.checker.MAXIMUM_PROTOBUF


def image_graph(spec: EncoderSpec) -> onnx.ModelProto:
    """Return the encoder with its preprocessing and its weights, for ONNX Runtime alone.

    The input ``image`` is uint8, height x width x (red, green, blue), of any size. The output
    ``embedding`` is float32, 1 x width, of unit length. A float16 encoder is written in float32.
    The metadata's ``draft`` is the side to give to Pillow's ``Image.draft``, with which a large
    JPEG is decoded to the same pixels as in `Encoder`.

    Raises:
        InputError: If the weights are more than one ONNX file can hold.
    """
    file = prepared_graph(spec.at_precision("float32") if spec.precision == "float16" else spec)
    if (size := sum(part.stat().st_size for part in file.parent.iterdir())) > MAX_BYTES:
        raise InputError(
            f"The encoder {spec.name} takes {size / 1e9:.1f} GB, and one ONNX file holds "
            f"{MAX_BYTES / 1e9:.1f} GB at most. Train with a smaller encoder to export the model."
        )
    model, steps = onnx.load(file), spec.preprocessing
    onnx.compose.add_prefix(model, "network/", inplace=True)  # torch names a value "embedding".
    at_least = steps.decoded_side
    front = Graph("image", np.uint8, ("height", "width", 3), real=np.float64)
    pixels = front("Unsqueeze", network_pixels(front, "image", steps, at_least), [0])

    graph = model.graph
    joint = helper.make_node("Identity", [pixels], [graph.input.pop().name])
    for node in reversed([*front.model.graph.node, joint]):
        graph.node.insert(0, node)
    graph.input.extend(front.model.graph.input)
    graph.initializer.extend(front.model.graph.initializer)
    graph.node.append(helper.make_node("Identity", [graph.output.pop().name], ["embedding"]))
    graph.output.append(
        helper.make_tensor_value_info("embedding", onnx.TensorProto.FLOAT, (1, spec.width))
    )
    _forget_origins(model)
    helper.set_model_props(model, {"draft": str(at_least)})
    return model


def _forget_origins(part: Message) -> None:
    """Remove torch's notes on where each operator came from, which hold this computer's paths."""
    for field, value in part.ListFields():
        if field.name in ("metadata_props", "doc_string"):
            part.ClearField(field.name)
        elif field.message_type and field.name != "initializer":
            for inner in [value] if isinstance(value, Message) else value:
                _forget_origins(inner)
