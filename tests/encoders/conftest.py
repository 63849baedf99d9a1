"""Untrained encoders of each kind, small enough to load in a moment."""

import string

import numpy as np
import pytest
import torch
import transformers
from PIL import Image

TOWER = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
VISION = TOWER | {"num_hidden_layers": 2, "image_size": 32, "patch_size": 8}
SQUARE = {"height": 32, "width": 32}
WORDS = ["<|startoftext|>", *string.ascii_lowercase]
WORDS += [f"{letter}</w>" for letter in string.ascii_lowercase] + ["<|endoftext|>"]
TEXT = TOWER | {"num_hidden_layers": 1, "vocab_size": len(WORDS), "max_position_embeddings": 12}
TEXT |= {"bos_token_id": 0, "eos_token_id": len(WORDS) - 1}


def _clip():
    config = transformers.CLIPConfig(vision_config=VISION, text_config=TEXT, projection_dim=20)
    return (
        transformers.CLIPModel(config),
        transformers.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=SQUARE),
        transformers.CLIPTokenizer({word: number for number, word in enumerate(WORDS)}, []),
    )


def _siglip(model_class=transformers.SiglipModel):
    model = model_class(transformers.SiglipConfig(vision_config=VISION, text_config=TEXT))
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if "bias" in name or "norm" in name:  # Zeros and ones would hide a forgotten term.
                weight += 0.2 * torch.randn_like(weight)
    return model, transformers.SiglipImageProcessorPil(size=SQUARE)


def _vit_classifier():
    model = transformers.ViTForImageClassification(transformers.ViTConfig(**VISION))
    return model, transformers.ViTImageProcessorPil(size=SQUARE)


def _dinov2():
    config = transformers.Dinov2WithRegistersConfig(**VISION)
    processor = transformers.BitImageProcessorPil(size={"shortest_edge": 40}, crop_size=SQUARE)
    return transformers.Dinov2WithRegistersModel(config), processor


def _resnet():
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16, 24], depths=[1, 1])
    processor = transformers.ConvNextImageProcessorPil(size={"shortest_edge": 32})
    return transformers.ResNetForImageClassification(config), processor


MAKERS = {
    "clip": _clip,
    "siglip": _siglip,
    "siglip-classifier": lambda: _siglip(transformers.SiglipForImageClassification),
    "vit-classifier": _vit_classifier,
    "dinov2": _dinov2,
    "resnet": _resnet,
}


@pytest.fixture(scope="session")
def checkpoints(tmp_path_factory):
    """The folder of each kind of encoder, by name."""
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in MAKERS}
    for kind, folder in folders.items():
        with torch.random.fork_rng():
            torch.manual_seed(0)
            for part in MAKERS[kind]():
                part.save_pretrained(folder)
    return folders


@pytest.fixture(scope="session")
def blotches():
    """Smooth pictures of assorted shapes."""
    rng = np.random.default_rng(0)
    return [
        Image.fromarray(rng.integers(256, size=(5, 5, 3), dtype=np.uint8)).resize(size)
        for size in [(64, 48), (37, 90), (33, 33), (20, 11), (201, 150), (50, 50)]
    ]
