"""Finding an encoder's weights, on the Hugging Face hub or on disk, and pinning their revision."""

import hashlib
from pathlib import Path

from crowdfeel.encoders.hub import SAFETENSORS, SETTINGS, STATE_DICTS, TOKENIZER, download
from crowdfeel.errors import InputError

HASHED = "sha256:"
"""The start of the revision of weights on disk. That of a hub model is its commit."""


def find_weights(name: str, revision: str, needs_text: bool = False) -> Path:
    """Return the folder or file with exactly this revision, which is downloaded if need be."""
    if not revision.startswith(HASHED):
        return download(name, revision, needs_text)
    path = Path(name)
    if not path.exists():
        raise InputError(f"The encoder's weights are no longer at {path}. Put them back there.")
    if content_revision(path) != revision:
        raise InputError(
            f"The encoder at {path} has changed since the model was trained. "
            "Put the earlier files back, or train again."
        )
    return path


def content_revision(path: Path) -> str:
    """Return a hash of a weights file, or of all in a folder that bears on a vector."""
    patterns = SETTINGS + TOKENIZER + SAFETENSORS + STATE_DICTS
    # Hidden files are the file manager's, and come and go as a folder is copied.
    found = {file for pattern in patterns for file in path.glob(pattern) if file.name[0] != "."}
    digest = hashlib.sha256()
    for file in sorted(found, key=lambda file: file.name) if path.is_dir() else [path]:
        with file.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return HASHED + digest.hexdigest()
