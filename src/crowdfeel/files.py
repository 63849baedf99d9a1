"""Where crowdfeel keeps things, and how it writes them so that a kill leaves nothing half done."""

import errno
import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from crowdfeel.errors import InputError

DRAFT_PREFIX = ".crowdfeel-"


def cache_folder() -> Path:
    """Return ``CROWDFEEL_CACHE`` or the platform's cache folder, created if need be."""
    folder = Path(os.environ.get("CROWDFEEL_CACHE") or platformdirs.user_cache_dir("crowdfeel"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def check_writable(target: Path, suffixes: Collection[str]) -> None:
    """Refuse, before the long work, a name or a place that a file cannot be written to."""
    if target.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {target}: its name must end in {' or '.join(suffixes)}.")
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder.")
    check_parent(target)


def check_parent(target: Path) -> None:
    if not (parent := next(up for up in target.absolute().parents if up.exists())).is_dir():
        raise InputError(f"Cannot write {target}: {parent} is not a folder.")


@contextmanager
def written_atomically(target: Path) -> Iterator[Path]:
    """Yield a path of the same name to write to, which becomes ``target`` if all goes well.

    A file replaces an earlier file. A folder can only take a place that is free or empty.
    """
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=DRAFT_PREFIX) as staging:
            draft = Path(staging) / target.name
            yield draft
            draft.replace(target)
    except OSError as error:
        # The user knows of no draft. An error that names another file is about that one.
        if is_out_of_room(error) and DRAFT_PREFIX in str(error.filename or DRAFT_PREFIX):
            problem = "No space left, so nothing was replaced. Free some, or write elsewhere"
            raise OSError(error.errno, problem, str(target)) from error
        raise


def is_out_of_room(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
