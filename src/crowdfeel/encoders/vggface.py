"""VGG-Face (Parkhi, Vedaldi and Zisserman, 2015), the backbone of the AffRankNet+ paper."""

import re
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from crowdfeel.encoders.preprocessing import Preprocessing
from crowdfeel.errors import InputError, first_few

WEIGHTS_FILE = "model.vggface.safetensors"
BLOCKS = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
GRID = 7
WIDTH = 4096
PREPROCESSING = Preprocessing(
    size=(224, 224),
    resize=(224, 224),
    resample=Image.Resampling.BILINEAR.value,
    mean=(129.186, 104.762, 93.594),
    std=(1.0, 1.0, 1.0),
)


class VGGFace(nn.Sequential):
    """VGG-16 up to the rectified output of fc7, with the layer names of ``vgg_face_dag.pth``."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        channels = 3
        for block, widths in enumerate(BLOCKS, 1):
            for layer, width in enumerate(widths, 1):
                convolution = nn.Conv2d(channels, width, 3, padding=1, device="meta")
                self.add_module(f"conv{block}_{layer}", convolution)
                self.add_module(f"relu{block}_{layer}", nn.ReLU())
                channels = width
            self.add_module(f"pool{block}", nn.MaxPool2d(2))
        self.add_module("flatten", nn.Flatten())
        self.add_module("fc6", nn.Linear(channels * GRID**2, WIDTH, device="meta"))
        self.add_module("relu6", nn.ReLU())
        self.add_module("fc7", nn.Linear(WIDTH, WIDTH, device="meta"))
        self.add_module("relu7", nn.ReLU())
        self._load(file)

    def with_blocks(self, inputs: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Return the vectors, and each block's output."""
        blocks = []
        for layer in self:
            inputs = layer(inputs)
            if isinstance(layer, nn.MaxPool2d):
                blocks.append(inputs)
        return inputs, blocks

    def save(self, folder: Path) -> None:
        save_file(self.state_dict(), folder / WEIGHTS_FILE)

    def _load(self, file: Path) -> None:
        found, wanted = _read_weights(file), self.state_dict()
        lacking = [
            name
            for name, weight in wanted.items()
            if name not in found or found[name].numel() != weight.numel()
        ]
        if lacking:
            raise InputError(
                f"{file} does not hold VGG-Face: {first_few(lacking, 3)} are missing or of another "
                "size. Give vgg_face_dag.pth, or the folder of any other kind of model."
            )
        # Some conversions keep the dense layers as convolutions.
        state = {name: found[name].reshape(wanted[name].shape).float() for name in wanted}
        self.load_state_dict(state, assign=True)


def _read_weights(file: Path) -> dict[str, Tensor]:
    try:
        if file.suffix == ".safetensors":
            state: Any = load_file(file)
        else:
            state = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # Which kind it is depends on where the damage lies.
        raise InputError(
            f"{file} is damaged, or holds more than tensors. An encoder given as one file must "
            "be VGG-Face, as a PyTorch state dict or as safetensors."
        ) from error
    if not isinstance(state, dict):
        return {}
    # Conversions of the Torch7 release spell the first layer so, and it takes blue first.
    return {
        _plain_name(name): weight.flip(1) if name.endswith("conv_1_1.weight") else weight
        for name, weight in state.get("state_dict", state).items()
    }


def _plain_name(name: str) -> str:
    """Turn ``features.conv_1_1.weight`` and the like into ``conv1_1.weight``."""
    return re.sub(r"^(?:.*\.)?(conv|fc)_?", r"\1", name)
