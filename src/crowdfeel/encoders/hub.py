"""Local copies of models on the Hugging Face hub. What is at hand needs no network."""

import fnmatch
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tqdm.auto import tqdm

from crowdfeel.errors import InputError, first_line
from crowdfeel.files import is_out_of_room, written_atomically
from crowdfeel.progress import log

SETTINGS = ["*config.json", "preprocessing.json", "*.index.json"]
VOCABULARIES = ["tokenizer.json", "*.model", "vocab.*"]
TOKENIZER = ["*token*.json", "merges.txt", *VOCABULARIES]
SAFETENSORS = ["model*.safetensors", "projection.safetensors"]
STATE_DICTS = ["pytorch_model*.bin"]

SILENT_SECONDS = 20
"""How long the hub, or a proxy before it, may leave a request without a byte of an answer."""

ANSWER_SECONDS = 5
"""How long it may take to say whether it has a model, whose name may be a mistyped folder's."""


def download(name: str, commit: str | None = None, needs_text: bool = False) -> Path:
    """Return the local copy of a hub model, by default the newest. Its name is the commit."""
    local = _at_hand(name, commit)
    if local and commit and (not needs_text or _holds(local, VOCABULARIES)):
        return local
    try:
        with warnings.catch_warnings(), _no_endless_waits():
            warnings.filterwarnings("ignore", "Not enough free disk space")
            folder = _fetched(name, commit)
    except Exception as error:  # The hub passes on whatever its HTTP library raises.
        if local and not commit:
            return local
        raise InputError(_why_not_fetched(f"encoder {name}", error)) from error
    if not _holds(folder, SAFETENSORS + STATE_DICTS):
        raise InputError(f"Found no transformers weights for {name}. Choose another encoder.")
    return folder


def download_listed(
    name: str, revision: str | None, index: str, listed_in: Callable[[Path], list[str]]
) -> Path:
    """Return a local copy of one file of a hub model, with the files and folders that it lists.

    It is the newest, or if that cannot be fetched whole, the last one that was.
    """
    from huggingface_hub import errors, hf_hub_download, model_info

    local = None
    with suppress(errors.LocalEntryNotFoundError, errors.HFValidationError):
        copy = Path(hf_hub_download(name, index, revision=revision, local_files_only=True)).parent
        local = copy if all((copy / part).exists() for part in listed_in(copy)) else None
    try:
        with _no_endless_waits():
            info = model_info(name, revision=revision, timeout=ANSWER_SECONDS)
            files = [file.rfilename for file in info.siblings or ()]
            if index not in files:
                raise InputError(
                    f"{name} on the Hugging Face hub is not a crowdfeel model: it has no {index}. "
                    "A vision model's name goes after --encoder."
                )
            # Asking by a branch's name would point the cache at a copy that is not whole yet.
            folder = Path(hf_hub_download(name, index, revision=info.sha)).parent
            wanted = listed_in(folder)
            for file in files:
                if file in wanted or file.rpartition("/")[0] in wanted:
                    hf_hub_download(name, file, revision=folder.name)
        if missing := [part for part in wanted if not (folder / part).exists()]:
            raise FileNotFoundError(f"its upload lacks {missing[0]}")
        if folder != local and revision != folder.name:
            with written_atomically(folder.parents[1] / "refs" / (revision or "main")) as draft:
                draft.write_text(folder.name)
        return folder
    except InputError:
        raise
    except Exception as error:  # The hub passes on whatever its HTTP library raises.
        if not local:
            raise InputError(_why_not_fetched(f"model {name}", error)) from error
        if not isinstance(error, errors.OfflineModeIsEnabled):
            log.warning(f"Cannot update {name} ({first_line(error)}). Using the copy at hand.")
        return local


def _at_hand(name: str, commit: str | None) -> Path | None:
    from huggingface_hub import errors

    with suppress(errors.LocalEntryNotFoundError, errors.HFValidationError):
        for weights in (SAFETENSORS, STATE_DICTS):
            folder = _snapshot(name, commit, ["config.json", *weights], local_files_only=True)
            if _holds(folder, weights):
                return folder
    return None


def _fetched(name: str, commit: str | None) -> Path:
    from huggingface_hub import hf_hub_download, model_info

    # Without a network this fails at once, where a download would retry for half a minute.
    listed = [file.rfilename for file in model_info(name, revision=commit).siblings or ()]
    folder = _snapshot(name, commit, SETTINGS + TOKENIZER)
    # A snapshot's threads would go on with the large files after Ctrl-C.
    for file in _among(listed, SAFETENSORS) or _among(listed, STATE_DICTS):
        hf_hub_download(name, file, revision=folder.name)
    return folder


@contextmanager
def _no_endless_waits() -> Iterator[None]:
    """Give a timeout to each of the hub's requests that has none. Most take no such argument."""
    from huggingface_hub import get_session

    def limit(request: Any) -> None:
        given = request.extensions["timeout"]
        request.extensions["timeout"] = {step: given[step] or SILENT_SECONDS for step in given}

    hooks = get_session().event_hooks["request"]
    hooks.append(limit)
    try:
        yield
    finally:
        hooks.remove(limit)


def _among(files: list[str], patterns: list[str]) -> list[str]:
    top = [file for file in files if "/" not in file]
    return [file for pattern in patterns for file in fnmatch.filter(top, pattern)]


def _snapshot(
    name: str, commit: str | None, patterns: list[str], local_files_only: bool = False
) -> Path:
    from huggingface_hub import snapshot_download

    folder = snapshot_download(
        name,
        revision=commit,
        allow_patterns=patterns,
        ignore_patterns="*/*",
        local_files_only=local_files_only,
        tqdm_class=_BarIfSlow,
    )
    return Path(folder)


def _holds(folder: Path, patterns: list[str]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _why_not_fetched(what: str, error: Exception) -> str:
    from huggingface_hub import errors

    if isinstance(error, errors.GatedRepoError):
        return (
            f"The {what} is gated. Accept its terms on the Hugging Face hub "
            "and run `hf auth login`."
        )
    if isinstance(error, errors.RevisionNotFoundError):
        return f"The {what} has no such branch, tag or commit. Check its spelling."
    if isinstance(error, errors.HFValidationError | errors.RepositoryNotFoundError):
        return (
            f"The {what} is no file, folder or public model on the Hugging Face hub. "
            "Check its spelling, or for a private one run `hf auth login`."
        )
    if is_out_of_room(error):
        return (
            f"There is no room to download the {what}. Free some space, or set HF_HOME to "
            "a folder on another disk."
        )
    return (
        f"The {what} is not on this computer yet, and could not be fetched from the "
        f"Hugging Face hub ({first_line(error.__cause__ or error)}). Connect to the internet "
        "once, or copy the hub's cache folder, HF_HOME, from a computer that has it."
    )


class _BarIfSlow(tqdm):
    """The hub shows its bars even when all files are at hand. This one waits to see."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options.update(delay=1, leave=False, disable=None)
        super().__init__(*args, **options)
