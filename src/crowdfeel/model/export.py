"""A model as one ONNX graph: its predictor's own forward pass, behind its encoder's graph."""

import json
from importlib.metadata import version

import ndonnx
import onnx

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.export import image_graph
from crowdfeel.model.contents import Contents
from crowdfeel.model.packing import pack
from crowdfeel.predictors import Predictor
from crowdfeel.progress import log


def onnx_model(model: Contents, encoder: Encoder | None) -> onnx.ModelProto:
    """Return the graph from ``image`` or ``rows`` to ``values``, with the names in its metadata."""
    pack(model.predictor)  # Refuses a predictor that is not crowdfeel's.
    predictor, notes = model.column_predictor, {"columns": json.dumps(model.columns)}
    if encoder:
        head = predictor_graph(predictor, "embedding", (1, encoder.width), ndonnx.float32)
        graph = image_graph(encoder, reserved=head.ByteSize())
        _append(graph, head)
        notes |= {note.key: note.value for note in graph.metadata_props}
        notes["faces"] = json.dumps(encoder.faces)
        if encoder.faces:
            log.warning(
                "The file finds no faces. Its image must be a face that is cut out already."
            )
    else:
        notes["features"] = json.dumps(model.features)
        if window := model.training.layout.options.get("window"):
            notes["window"] = json.dumps(window)
            log.warning(f"Each row for the file must hold the mean features of {window:g} seconds.")
        needs_digits = model.seen.rounding.shift is not None
        rows = ("items", len(model.features or ()))
        dtype = ndonnx.float64 if needs_digits else ndonnx.float32
        graph = predictor_graph(predictor, "rows", rows, dtype)
        if needs_digits:
            log.warning("The file takes its rows in float64, as float32 cannot hold some features.")
    graph.producer_name, graph.producer_version = "crowdfeel", version("crowdfeel")
    onnx.helper.set_model_props(graph, notes)
    return graph


def predictor_graph(
    predictor: Predictor, name: str, shape: tuple[int | str, int], dtype: ndonnx.DType
) -> onnx.ModelProto:
    """Trace the forward pass, from an input of this name to ``values``.

    Its operators mean the same in every opset from 18 on, so it can join any encoder's graph.
    """
    rows = ndonnx.argument(shape=shape, dtype=dtype)
    graph = ndonnx.build({name: rows}, {"values": predictor.forward(rows)})
    _drop_saturation(graph.graph)
    # Tracing loses track of lengths on the way.
    outputs = (shape[0], predictor.width_after(shape[1]))
    values = graph.graph.output[0]
    values.CopyFrom(
        onnx.helper.make_tensor_value_info("values", values.type.tensor_type.elem_type, outputs)
    )
    return graph


def _drop_saturation(graph: onnx.GraphProto) -> None:
    """Remove a setting of casts that concerns float8 alone, and that opset 18 does not know."""
    for node in graph.node:
        for attribute in list(node.attribute):
            if attribute.name == "saturate":
                node.attribute.remove(attribute)
            elif attribute.HasField("g"):
                _drop_saturation(attribute.g)


def _append(graph: onnx.ModelProto, head: onnx.ModelProto) -> None:
    """Feed the graph's output to ``head``, in place, since an encoder may take gigabytes."""
    graph.graph.node.extend(head.graph.node)
    graph.graph.initializer.extend(head.graph.initializer)
    graph.graph.output[0].CopyFrom(head.graph.output[0])
