"""Finding an encoder's weights, on the Hugging Face hub or on disk, and pinning their revision."""

import hashlib
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from crowdfeel.errors import InputError, first_line

HASHED = "sha256:"
"""The start of the revision of weights on disk. That of a hub model is its commit."""

SETTINGS = ["*config.json", "preprocessing.json", "*.index.json"]
TOKENIZER = ["*token*.json", "*.model", "vocab.*", "merges.txt"]
SAFETENSORS = ["model*.safetensors", "projection.safetensors"]
STATE_DICTS = ["pytorch_model*.bin"]


def find_weights(name: str, revision: str) -> Path:
    """Return the folder or file with exactly this revision, which is downloaded if need be."""
    if not revision.startswith(HASHED):
        return download(name, revision)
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


def download(name: str, commit: str | None = None) -> Path:
    """Return the local copy of a hub model, by default the newest. Its name is the commit."""
    from huggingface_hub import errors, model_info, snapshot_download, try_to_load_from_cache

    try:
        if commit and not try_to_load_from_cache(name, "config.json", revision=commit):
            # Without a network this fails at once, where a download would retry for half a minute.
            model_info(name, revision=commit)
        for weights in (SAFETENSORS, STATE_DICTS):
            folder = snapshot_download(
                name,
                revision=commit,
                allow_patterns=SETTINGS + TOKENIZER + weights,
                ignore_patterns="*/*",
                tqdm_class=_BarIfSlow,
            )
            if any(Path(folder).glob(weights[0])):
                return Path(folder)
    except errors.GatedRepoError as error:
        raise InputError(
            f"The encoder {name} is gated. Accept its terms on the Hugging Face hub "
            "and run `hf auth login`."
        ) from error
    except (errors.HFValidationError, errors.RepositoryNotFoundError) as error:
        raise InputError(
            f"The encoder {name} is no file, folder or public model on the Hugging Face hub. "
            "Check its spelling."
        ) from error
    except Exception as error:  # The hub passes on whatever its HTTP library raises.
        raise InputError(
            f"The encoder {name} is not on this computer yet, and could not be fetched from the "
            f"Hugging Face hub ({first_line(error.__cause__ or error)}). Connect to the internet "
            "once, or copy the hub's cache folder, HF_HOME, from a computer that has it."
        ) from error
    raise InputError(f"Found no transformers weights for {name}. Choose another encoder.")


class _BarIfSlow(tqdm):
    """The hub shows its bars even when all files are at hand. This one waits to see."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.update(delay=1, leave=False, disable=None)
        super().__init__(*args, **options)
