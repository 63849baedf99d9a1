"""Vision models of the transformers library, behind one face: normalised pixels to a vector."""

import inspect
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from crowdfeel.errors import InputError, first_few, first_line
from crowdfeel.extras import require

PROJECTION_FILE = "projection.safetensors"
NEVER_USED = ("mask_token", "num_batches_tracked")
OPTIONAL_PARTS = ("pooler", "visual_projection", "text_", "logit_")
"""A classifier's checkpoint lacks these, and transformers fills them with random numbers."""

UNLOADABLE = (OSError, ValueError, RuntimeError, ImportError, SafetensorError, UnpicklingError)


class ImageTower(nn.Module):
    """The part of a transformers model that looks at pictures."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        model = load_model(folder)
        self.tower = getattr(model, "vision_model", model)
        accepted = inspect.signature(self.tower.forward).parameters
        if "pixel_values" not in accepted:
            raise InputError(f"{folder} holds a {type(model).__name__}, which takes no pictures.")
        self._stretches_positions = "interpolate_pos_encoding" in accepted
        self._has_class_token = any("cls_token" in name for name in self.tower.state_dict())
        # CLIP and its kin project into the space that they share with text.
        self.projection = getattr(model, "visual_projection", None)
        if (folder / PROJECTION_FILE).exists():
            state = load_file(folder / PROJECTION_FILE)
            outputs, inputs = state["weight"].shape
            self.projection = nn.Linear(inputs, outputs, "bias" in state, device="meta")
            self.projection.load_state_dict(state, assign=True)

    def forward(self, inputs: Tensor) -> Tensor:
        return self._run(inputs)[0]

    def with_blocks(self, inputs: Tensor) -> tuple[Tensor, Sequence[Tensor]]:
        """Return the vectors, and each block's output."""
        vectors, outputs = self._run(inputs, output_hidden_states=True)
        # The first hidden state is what goes into the blocks, which timm leaves out.
        return vectors, (outputs.get("hidden_states") or ())[
            not hasattr(self.tower, "timm_model") :
        ]

    def save(self, folder: Path) -> None:
        with quietly():
            self.tower.save_pretrained(folder)
        if self.projection is not None:
            save_file(self.projection.state_dict(), folder / PROJECTION_FILE)

    def _run(self, inputs: Tensor, **options: bool) -> tuple[Tensor, Any]:
        if self._stretches_positions:
            options["interpolate_pos_encoding"] = True
        outputs = self.tower(pixel_values=inputs, **options)
        vectors = self._pooled(outputs)
        return vectors if self.projection is None else self.projection(vectors), outputs

    def _pooled(self, outputs: Any) -> Tensor:
        if outputs.get("pooler_output") is not None:
            return outputs.pooler_output.flatten(1)
        hidden = outputs.last_hidden_state
        if hidden.ndim == 4:
            return hidden.mean((2, 3))
        return hidden[:, 0] if self._has_class_token else hidden.mean(1)


def load_model(folder: Path) -> Any:
    """Load a model with no untrained part, running no code from its folder.

    Safetensors are mapped from disk, so a tower or a token that is never used takes no memory.
    """
    with reading(folder):
        model, report = transformers.AutoModel.from_pretrained(
            folder,
            dtype=torch.float32,
            trust_remote_code=False,
            weights_only=True,
            output_loading_info=True,
        )
    untrained = sorted(name for name in report["missing_keys"] if not name.endswith(NEVER_USED))
    if needed := [name for name in untrained if not name.startswith(OPTIONAL_PARTS)]:
        raise InputError(f"{folder} lacks the weights {first_few(needed)}.")
    for name in untrained:
        setattr(model, name.partition(".")[0], None)
    if hasattr(model.config, "mask_ratio"):
        model.config.mask_ratio = 0.0  # A masked autoencoder would hide patches at random.
    return model


def has_text_tower(folder: Path) -> bool:
    """Say whether the model pairs pictures with text, and comes with its tokenizer."""
    if not (folder / "tokenizer_config.json").exists():
        return False
    model = load_model(folder)
    return hasattr(model, "get_text_features") and getattr(model, "text_model", None) is not None


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Report what transformers cannot load from ``folder`` as bad input."""
    try:
        config = folder / "config.json"
        if config.exists() and "pretrained_cfg" in json.loads(config.read_bytes()):
            require("timm", "timm")
        with quietly():
            yield
    except InputError:
        raise
    except UNLOADABLE as error:
        raise InputError(f"{folder} cannot be used as an encoder: {first_line(error)}.") from error


@contextmanager
def quietly() -> Iterator[None]:
    """Hold back transformers' bars, and its reports of the classifiers that we leave out."""
    logging = transformers.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()
