"""Phrases to vectors, in the space of the same encoder's pictures."""

from collections.abc import Sequence

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.encoders.weights import find_weights
from crowdfeel.errors import InputError
from crowdfeel.progress import track

TEXTS_AT_ONCE = 8


def text_vectors(spec: EncoderSpec, texts: Sequence[str]) -> Floats:
    """Return a unit vector for each text, computed in float32 whatever the spec's precision."""
    import torch
    from transformers import AutoTokenizer

    from crowdfeel.encoders.pretrained import load_model, reading

    if not spec.has_text:
        raise InputError(f"The encoder {spec.name} has no text tower.")
    vectors = np.empty((len(texts), spec.width), np.float32)
    if not len(texts):
        return vectors
    folder = find_weights(spec.name, spec.revision, needs_text=True)
    model = load_model(folder)
    with reading(folder):
        # SigLIP was trained on lower case padded to full length, and reads the last position.
        tokens = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)(
            [text.lower() for text in texts],
            padding="max_length",
            truncation=True,
            max_length=model.config.text_config.max_position_embeddings,
            return_tensors="pt",
        )
    with torch.inference_mode():
        for start in track(range(0, len(texts), TEXTS_AT_ONCE), "Reading the labels"):
            rows = slice(start, start + TEXTS_AT_ONCE)
            batch = {name: values[rows] for name, values in tokens.items()}
            vectors[rows] = model.get_text_features(**batch).pooler_output.numpy()
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
