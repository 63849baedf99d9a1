"""The default encoder's text tower in NumPy, which is done before torch would be imported."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from scipy.special import softmax
from tokenizers import Tokenizer

from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError, first_line
from crowdfeel.progress import track

EPSILON = 1e-6
TEXTS_AT_ONCE = 32


def siglip_text_vectors(
    folder: Path, texts: Sequence[str], blocks: int = 12, heads: int = 12
) -> Floats:
    """Return the tower's output for each text. Only one layer's weights are in memory at a time."""
    try:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        stored = safe_open(folder / "model.safetensors", "numpy")
    except Exception as error:  # The tokenizer raises nothing more particular.
        raise InputError(
            f"The encoder in {folder} is damaged ({first_line(error)}). "
            "Delete that model from the hub's cache to have it downloaded again."
        ) from error
    with stored:
        tower = _TextTower(stored, heads)
        places = tower.read("embeddings.position_embedding.weight")
        words = stored.get_slice("text_model.embeddings.token_embedding.weight")
        tokenizer.enable_truncation(len(places))
        tokenizer.enable_padding(length=len(places), pad_id=tokenizer.token_to_id("<pad>"))
        tokens = [tokenizer.encode(text).ids for text in texts]
        x = np.array([[words[token : token + 1][0] for token in text] for text in tokens]) + places
        parts = np.array_split(x, math.ceil(len(x) / TEXTS_AT_ONCE))
        for block in track(range(blocks), "Reading the labels"):
            # The head reads the last position alone, so the last block need give no other.
            wanted = slice(-1 if block == blocks - 1 else 0, None)
            parts = [tower.block(x, f"encoder.layers.{block}", wanted) for x in parts]
        return tower.dense(tower.normalised(np.vstack(parts), "final_layer_norm"), "head")[:, 0]


class _TextTower:
    def __init__(self, stored: Any, heads: int) -> None:
        self._stored, self._heads = stored, heads

    def read(self, name: str) -> Floats:
        return self._stored.get_tensor(f"text_model.{name}")

    def block(self, x: Floats, name: str, wanted: slice) -> Floats:
        """Return the ``wanted`` positions of a block's output, for texts x positions x width."""
        hidden = self.normalised(x, f"{name}.layer_norm1")
        x = x[:, wanted] + self._attention(hidden[:, wanted], hidden, f"{name}.self_attn")
        hidden = self.dense(self.normalised(x, f"{name}.layer_norm2"), f"{name}.mlp.fc1")
        hidden *= 0.5 + 0.5 * np.tanh((2 / math.pi) ** 0.5 * hidden * (1 + 0.044715 * hidden**2))
        return x + self.dense(hidden, f"{name}.mlp.fc2")

    def dense(self, x: Floats, name: str) -> Floats:
        return np.tensordot(x, self.read(f"{name}.weight"), (-1, -1)) + self.read(f"{name}.bias")

    def normalised(self, x: Floats, name: str) -> Floats:
        x = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + EPSILON)
        return x * self.read(f"{name}.weight") + self.read(f"{name}.bias")

    def _attention(self, asking: Floats, x: Floats, name: str) -> Floats:
        query, key, value = (
            self.dense(y, f"{name}.{part}_proj")
            .reshape(*y.shape[:2], self._heads, -1)
            .swapaxes(1, 2)
            for part, y in zip("qkv", (asking, x, x), strict=True)
        )
        mixed = softmax(query @ key.mT / key.shape[-1] ** 0.5, axis=-1) @ value
        return self.dense(mixed.swapaxes(1, 2).reshape(asking.shape), f"{name}.out_proj")
