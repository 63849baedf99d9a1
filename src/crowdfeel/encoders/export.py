"""Any backbone as an ONNX graph in float32."""

import logging
import warnings
from pathlib import Path

import torch

from crowdfeel.encoders.backbone import load_backbone
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.errors import InputError, first_line


def export_backbone(spec: EncoderSpec, file: Path) -> None:
    """Write a graph from ``pixels``, (1, height, width, 3) bytes, to one unit vector."""
    backbone = load_backbone(spec)
    example = torch.zeros(1, *spec.preprocessing.size, 3, dtype=torch.uint8)
    # The exporter remarks on its own internals, and on packages that it does not need.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            torch.onnx.export(
                backbone,
                (example,),
                file,
                input_names=["pixels"],
                dynamo=True,
                optimize=False,  # ONNX Runtime does the same, and sooner.
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        raise InputError(
            f"The encoder {spec.name} cannot be exported to ONNX "
            f"({first_line(error.__cause__ or error)}). Choose another encoder."
        ) from error
