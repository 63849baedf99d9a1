"""Where crowdfeel keeps things, and how it writes them so that a kill leaves nothing half done."""

import errno
import os
import re
import shutil
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from crowdfeel.errors import InputError

DRAFT_PREFIX = ".crowdfeel-"
SECONDS_TO_LOCK = 3600
"""A scratch folder that is not in use this long after it was made never will be."""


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
        with scratch_folder(target.parent) as staging:
            draft = staging / target.name
            yield draft
            draft.replace(target)
    except OSError as error:
        # The user knows of no draft. An error that names another file is about that one.
        if is_out_of_room(error) and DRAFT_PREFIX in str(error.filename or DRAFT_PREFIX):
            problem = "No space left, so nothing was replaced. Free some, or write elsewhere"
            raise OSError(error.errno, problem, str(target)) from error
        raise


@contextmanager
def scratch_folder(parent: Path, prefix: str = DRAFT_PREFIX) -> Iterator[Path]:
    """Yield a temporary folder inside ``parent``, and clear those that killed runs left there.

    Its owner holds a lock, which the system frees however the process ends. It is not made by
    ``tempfile``, since on Windows what is moved out of such a folder stays private to its owner.
    """
    parent.mkdir(parents=True, exist_ok=True)
    for other in parent.glob(f"{prefix}*"):
        if re.fullmatch("[0-9a-f]{32}", other.name.removeprefix(prefix)):
            _clear_if_abandoned(other)
    folder = parent / f"{prefix}{uuid.uuid4().hex}"
    lock = FileLock(folder / "lock", thread_local=False)
    try:
        folder.mkdir()
        with suppress(OSError):  # On a disk without locks, no other run can take it either.
            lock.acquire()
        (folder / "work").mkdir()
        yield folder / "work"
    finally:
        lock.release()
        shutil.rmtree(folder, ignore_errors=True)


def _clear_if_abandoned(folder: Path) -> None:
    with suppress(OSError):  # Such as the timeout that a live owner causes.
        # Before there is work, a free lock may be one that its owner is about to take.
        if (folder / "work").exists() or time.time() - folder.stat().st_mtime > SECONDS_TO_LOCK:
            with FileLock(folder / "lock", timeout=0):
                shutil.rmtree(folder / "work", ignore_errors=True)
            shutil.rmtree(folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other process or thread has locked ``folder``. No file stays behind."""
    file = folder / f"{DRAFT_PREFIX}lock"
    with FileLock(file):
        try:
            yield
        finally:
            # Whoever waits on the deleted file starts again. On Windows, filelock deletes it.
            with suppress(OSError):
                file.unlink()


def is_out_of_room(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
