"""Phrases to vectors, in the space of the same encoder's pictures."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from crowdfeel.arrays import Floats
from crowdfeel.encoders.siglip_text import siglip_text_vectors
from crowdfeel.encoders.spec import SIGLIP_2, EncoderSpec
from crowdfeel.encoders.weights import find_weights
from crowdfeel.errors import InputError
from crowdfeel.progress import track

PHRASES_FILE = Path(__file__).with_name("phrases.safetensors")
"""The built-in phrases, and a table of their vectors named after the weights' revision."""

TEXTS_AT_ONCE = 8


def text_vectors(spec: EncoderSpec, texts: Sequence[str]) -> Floats:
    """Return a unit vector for each text, computed in float32 whatever the spec's precision."""
    if not spec.has_text:
        raise InputError(f"The encoder {spec.name} has no text tower.")
    known = shipped_vectors(spec)
    if missing := [text for text in texts if text not in known]:
        tower = siglip_text_vectors if spec.revision == SIGLIP_2.revision else _from_transformers
        known.update(zip(missing, _computed(tower, spec, missing), strict=True))
    return np.array([known[text] for text in texts], np.float32).reshape(-1, spec.width)


def shipped_vectors(spec: EncoderSpec) -> dict[str, Floats]:
    """Return the vectors that come with crowdfeel for exactly these weights, by phrase."""
    with safe_open(PHRASES_FILE, "numpy") as stored:
        if spec.revision not in stored.keys():  # noqa: SIM118
            return {}
        phrases = json.loads(stored.metadata()["phrases"])
        return dict(zip(phrases, stored.get_tensor(spec.revision), strict=True))


def ship_vectors(specs: Sequence[EncoderSpec], phrases: Sequence[str]) -> None:
    """Write what `shipped_vectors` reads, as transformers itself computes it."""
    tables = {spec.revision: _computed(_from_transformers, spec, phrases) for spec in specs}
    save_file(tables, PHRASES_FILE, {"phrases": json.dumps(phrases)})


def _computed(
    tower: Callable[[Path, list[str]], Floats], spec: EncoderSpec, texts: Sequence[str]
) -> Floats:
    folder = find_weights(spec.name, spec.revision, needs_text=True)
    # SigLIP was trained on lower case padded to full length, and reads the last position.
    vectors = tower(folder, [text.lower() for text in texts])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _from_transformers(folder: Path, texts: Sequence[str]) -> Floats:
    import torch
    from transformers import AutoTokenizer

    from crowdfeel.encoders.pretrained import load_model, reading

    model, vectors = load_model(folder), []
    with reading(folder):
        tokens = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)(
            texts,
            padding="max_length",
            truncation=True,
            max_length=model.config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
    with torch.inference_mode():
        for start in track(range(0, len(texts), TEXTS_AT_ONCE), "Reading the labels"):
            batch = {name: values[start : start + TEXTS_AT_ONCE] for name, values in tokens.items()}
            vectors.append(model.get_text_features(**batch).pooler_output.numpy())
    return np.vstack(vectors)
