"""From an encoder's name to its spec."""

import json
from dataclasses import fields, replace
from pathlib import Path

from crowdfeel.encoders.hub import download
from crowdfeel.encoders.preprocessing import Preprocessing
from crowdfeel.encoders.spec import BUILT_IN, DEFAULT_ENCODER, EncoderSpec, hash_of
from crowdfeel.encoders.weights import content_revision
from crowdfeel.errors import InputError
from crowdfeel.files import cache_folder, written_atomically


def describe_encoder(
    name: str | Path = DEFAULT_ENCODER, precision: str | None = None, size: int | None = None
) -> EncoderSpec:
    """Pin a hub model, a folder saved by transformers, or a file of VGG-Face weights.

    Args:
        name: Where the weights are.
        precision: One of ``PRECISIONS``, by default the fastest on this computer.
        size: The side of the square input, if not the encoder's own.
    """
    if size is not None and size < 1:
        raise InputError(f"The encoder's input size must be 1 or more, not {size}.")
    spec = next((own for own in BUILT_IN.values() if own.name == name), None)
    spec = spec or _remembered(str(name))
    if size is not None:
        spec = replace(spec, preprocessing=spec.preprocessing.at_size(size))
    return spec.at_precision(precision)


def _remembered(name: str) -> EncoderSpec:
    """Inspect a hub name once, and files on disk once for each content."""
    path = Path(name).expanduser().absolute()
    revision = content_revision(path) if path.exists() else None
    # Versions of crowdfeel share the cache, and none can read a note with other fields.
    entries = [field.name for cls in (EncoderSpec, Preprocessing) for field in fields(cls)]
    note = cache_folder() / "encoders" / f"{hash_of([revision or name, entries])}.json"
    if not note.exists():
        from crowdfeel.encoders.backbone import inspect_weights

        weights = path if revision else download(name)
        spec = inspect_weights(weights, name, revision or weights.name)
        with written_atomically(note) as draft:
            draft.write_text(json.dumps(spec.to_json()))
    spec = EncoderSpec.from_json(json.loads(note.read_text()))
    return replace(spec, name=str(path)) if revision else spec
