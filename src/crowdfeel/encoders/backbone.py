"""An encoder as a torch module, for fine-tuning, for Grad-CAM and for export to a runtime."""

import json
import logging
import warnings
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from crowdfeel.encoders import vggface
from crowdfeel.encoders.feature_maps import inner_view, last_spatial_layer, map_and_outputs
from crowdfeel.encoders.preprocessing import Preprocessing
from crowdfeel.encoders.spec import EncoderSpec, viewed_blocks
from crowdfeel.encoders.weights import content_revision, find_weights
from crowdfeel.errors import InputError, first_line

if TYPE_CHECKING:
    from crowdfeel.encoders.pretrained import ImageTower

PREPROCESSING_FILE = "preprocessing.json"
CANNOT_RUN = (RuntimeError, ValueError, TypeError, AttributeError, AssertionError)


class Backbone(nn.Module):
    """Pixels of shape (n, height, width, 3), from 0 to 255, to unit vectors."""

    offsets: Tensor
    scales: Tensor

    def __init__(self, spec: EncoderSpec, weights: Path) -> None:
        super().__init__()
        self.spec = spec
        self.network = _network(weights)
        self.register_buffer("offsets", torch.tensor(spec.preprocessing.mean), persistent=False)
        self.register_buffer("scales", torch.tensor(spec.preprocessing.std), persistent=False)
        self._map_layer: str | None = None
        self.eval()

    def forward(self, pixels: Tensor) -> Tensor:
        return _unit(self.network(self._inputs(pixels)))

    def views(self, pixels: Tensor) -> list[Tensor]:
        """Return the unit vectors, and then the inner views of each of ``spec.blocks``."""
        if not self.spec.blocks:
            return [self(pixels)]
        vectors, outputs = self.network.with_blocks(inputs := self._inputs(pixels))
        return [_unit(vectors), *(inner_view(outputs[n - 1], inputs) for n, _ in self.spec.blocks)]

    def map_and_vectors(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        """Return the last feature map, (n, channels, h, w), and the vectors that follow from it.

        The map is a leaf of autograd, so a function of the vectors has a gradient for Grad-CAM.
        """
        inputs = self._inputs(pixels)
        with torch.enable_grad():
            self._map_layer = self._map_layer or last_spatial_layer(self.network, inputs[0])
            maps, outputs = map_and_outputs(self.network, self._map_layer, inputs)
            return maps, _unit(outputs)

    def save(self, folder: Path) -> EncoderSpec:
        """Write the weights as they are now, less any text tower, and return their encoder."""
        folder.mkdir(parents=True, exist_ok=True)
        self.network.save(folder)
        (folder / PREPROCESSING_FILE).write_text(json.dumps(asdict(self.spec.preprocessing)))
        name, revision = str(folder.absolute()), content_revision(folder)
        return replace(self.spec, name=name, revision=revision, has_text=False).at_precision()

    def _inputs(self, pixels: Tensor) -> Tensor:
        pixels = pixels.to(self.offsets)
        channels = pixels.flip(-1) if self.spec.preprocessing.bgr else pixels
        inputs = ((channels - self.offsets) / self.scales).permute(0, 3, 1, 2)
        # With the channels last in memory, batch normalisation has wrong gradients on MPS
        # (pytorch#175189). The CPU and CUDA have sound kernels for that layout, and prefer it.
        return inputs if inputs.device.type in ("cpu", "cuda") else inputs.contiguous()


class _AllViews(nn.Module):
    """The exporter follows a module's ``forward`` and no other method."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        self.backbone = backbone

    def forward(self, pixels: Tensor) -> list[Tensor]:
        return self.backbone.views(pixels)


def load_backbone(spec: EncoderSpec) -> Backbone:
    """Return the encoder in float32 and in evaluation mode, whatever the spec's precision."""
    backbone = Backbone(spec, find_weights(spec.name, spec.revision))
    _width(backbone)
    return backbone


def export_backbone(spec: EncoderSpec, file: Path) -> None:
    """Write a graph from ``pixels``, (1, height, width, 3) bytes, to each of the views."""
    backbone = _AllViews(load_backbone(spec)).eval()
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


def inspect_weights(weights: Path, name: str, revision: str) -> EncoderSpec:
    """Load an encoder and run it once, to find out all that its spec records."""
    if weights.is_file():
        preprocessing, has_text = vggface.PREPROCESSING, False
    elif (weights / PREPROCESSING_FILE).exists():
        settings = json.loads((weights / PREPROCESSING_FILE).read_text())
        preprocessing, has_text = Preprocessing.from_json(settings), False
    else:
        from crowdfeel.encoders.pretrained import has_text_tower
        from crowdfeel.encoders.processors import read_preprocessing

        if not (weights / "config.json").exists():
            raise InputError(
                f"The encoder {name} has no config.json. Give a folder that transformers' "
                "save_pretrained wrote, a name on the hub, or a file of VGG-Face weights."
            )
        preprocessing, has_text = read_preprocessing(weights), has_text_tower(weights)
    spec = EncoderSpec(
        name=name, revision=revision, preprocessing=preprocessing, has_text=has_text, width=0
    )
    backbone = Backbone(spec, weights)
    return replace(spec, width=_width(backbone), blocks=_blocks(backbone))


def _network(weights: Path) -> "vggface.VGGFace | ImageTower":
    for file in (weights, weights / vggface.WEIGHTS_FILE):
        if file.is_file():
            return vggface.VGGFace(file)
    from crowdfeel.encoders.pretrained import ImageTower

    return ImageTower(weights)


def _width(backbone: Backbone) -> int:
    """Return the length of a vector, which also shows that the network takes this input."""
    height, width = backbone.spec.preprocessing.size
    try:
        with torch.no_grad():
            return backbone(torch.zeros(1, height, width, 3)).shape[1]
    except CANNOT_RUN as error:
        raise InputError(
            f"The encoder {backbone.spec.name} gives no vector for a picture of {width} x {height} "
            f"pixels ({first_line(error)}). Choose another size or encoder."
        ) from error


def _blocks(backbone: Backbone) -> tuple[tuple[int, int], ...]:
    """Return the number and the width of each block that gives an inner view."""
    inputs = torch.zeros(1, 3, *backbone.spec.preprocessing.size)
    try:
        with torch.no_grad():
            _, outputs = backbone.network.with_blocks(inputs)
            viewed = viewed_blocks(len(outputs))
            return tuple((n, inner_view(outputs[n - 1], inputs).shape[1]) for n in viewed)
    except (*CANNOT_RUN, IndexError):  # Not every network shows its blocks, or has tokens in them.
        return ()


def _unit(vectors: Tensor) -> Tensor:
    return nn.functional.normalize(vectors.float(), dim=1)
