"""Where crowdfeel keeps things, and how it writes them so that nothing is lost or half done.

An output, which is a file that the user names, goes through `check_output` before the long work
and `written_output` after it. crowdfeel's own files go through `written_atomically`.
"""

import errno
import hashlib
import os
import re
import shutil
import time
import uuid
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from crowdfeel.errors import InputError
from crowdfeel.progress import log

DRAFT_PREFIX = ".crowdfeel-"
SECONDS_TO_LOCK = 3600
"""A scratch folder that is not in use this long after it was made never will be."""

RECORD_FOLDER = "written"
LINES_PER_PAGE = 256


def cache_folder() -> Path:
    """Return ``CROWDFEEL_CACHE`` or the platform's cache folder, created if need be."""
    folder = Path(os.environ.get("CROWDFEEL_CACHE") or platformdirs.user_cache_dir("crowdfeel"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def check_output(target: Path, suffixes: Collection[str], overwrite: bool = False) -> None:
    """Refuse a name or a place that cannot be written to, or a file that would be lost."""
    _check_is_file(target)
    if target.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {target}: its name must end in {' or '.join(suffixes)}.")
    check_parent(target)
    if not overwrite and target.exists():
        with _Record(target) as record:
            record.check()


def check_parent(target: Path) -> None:
    parent = next(up for up in _real(target).parents if up.exists())
    if not parent.is_dir():
        raise InputError(f"Cannot write {target}: {parent} is not a folder.")
    if not os.access(folder := target if target.is_dir() else parent, os.W_OK):
        raise InputError(f"Cannot write {target}: you may not write in {folder}.")


@contextmanager
def written_output(target: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield a path to write to, which becomes ``target``, or the file that it is a link to.

    If ``target`` may not be replaced by then, the finished work is kept under another name.
    """
    file = _real(target)
    with _drafting(target, file.parent) as draft:
        yield draft
        digest = _digest(draft)
        with _Record(target) as record:
            try:
                _check_is_file(target)
                if not overwrite:
                    record.check()
                with suppress(OSError):  # It may be new, or on a disk without permissions.
                    shutil.copymode(file, draft)
                draft.replace(file)
            except (InputError, PermissionError) as error:  # On Windows, it is open in a program.
                kept = draft.rename(file.with_name(f"{target.stem}-{digest[:8]}{target.suffix}"))
                problem = error if isinstance(error, InputError) else f"Cannot replace {target}."
                raise InputError(f"{problem}\nThis run's result is in {kept}.") from None
            record.note(digest)


@contextmanager
def written_atomically(target: Path) -> Iterator[Path]:
    """Yield a path of the same name to write to, which becomes ``target`` if all goes well.

    A file replaces an earlier file. A folder can only take a place that is free or empty.
    """
    with _drafting(target, target.parent) as draft:
        yield draft
        draft.replace(target)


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


class _Record(ExitStack):
    """What crowdfeel last wrote to one output. While it is open, no other run writes there.

    A line holds the hashes of a path and of its content. The lines are spread over 256 pages in
    the cache folder, each of which forgets its oldest. A line that is lost only costs a refusal.
    """

    def __init__(self, target: Path) -> None:
        super().__init__()
        self.target = target
        self.key = hashlib.sha256(os.fsencode(_real(target))).hexdigest()[:32]
        self.lines: list[str] = []
        with suppress(OSError):
            self.enter_context(FileLock(self._page().with_suffix(".lock")))
            self.lines = self._page().read_text("ascii", "ignore").splitlines()

    def check(self) -> None:
        if not self.target.exists() or self.target.stat().st_size == 0:
            return
        own = [line for line in self.lines if line.startswith(self.key)]
        if own and own[-1] == f"{self.key} {_digest(self.target)}":
            return
        problem = "has changed since crowdfeel wrote it" if own else "is not known as crowdfeel's"
        raise InputError(
            f"{self.target} {problem}, and would be lost. "
            "Choose another name, or replace it with --overwrite (in Python, overwrite=True)."
        )

    def note(self, digest: str) -> None:
        lines = [line for line in self.lines if not line.startswith(self.key)]
        try:
            self._page().write_text("\n".join([*lines, f"{self.key} {digest}"][-LINES_PER_PAGE:]))
        except OSError as error:
            log.warning(
                f"Cannot note {self.target} in the cache folder ({error.strerror}), "
                "so replacing it will take --overwrite."
            )

    def _page(self) -> Path:
        (folder := cache_folder() / RECORD_FOLDER).mkdir(exist_ok=True)
        return folder / self.key[:2]


def _check_is_file(target: Path) -> None:
    if target.is_dir():
        raise InputError(f"Cannot write {target}: it is a folder.")
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {target}: it is a pipe or a device. Name a file.")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises at a loop of links.


def _digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@contextmanager
def _drafting(target: Path, folder: Path) -> Iterator[Path]:
    try:
        with scratch_folder(folder) as scratch:
            yield scratch / target.name
    except OSError as error:
        # The user knows of no draft. An error that names another file is about that one.
        if is_out_of_room(error) and DRAFT_PREFIX in str(error.filename or DRAFT_PREFIX):
            problem = "No space left, so nothing was replaced. Free some, or write elsewhere"
            raise OSError(error.errno, problem, str(target)) from error
        if DRAFT_PREFIX in str(error.filename):
            raise OSError(error.errno, error.strerror, str(target)) from error
        raise


def _clear_if_abandoned(folder: Path) -> None:
    with suppress(OSError):  # Such as the timeout that a live owner causes.
        # Before there is work, a free lock may be one that its owner is about to take.
        if (folder / "work").exists() or time.time() - folder.stat().st_mtime > SECONDS_TO_LOCK:
            with FileLock(folder / "lock", timeout=0):
                shutil.rmtree(folder / "work", ignore_errors=True)
            shutil.rmtree(folder)
