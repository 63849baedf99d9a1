"""What has been computed before, in one SQLite file that any number of runs can share."""

import hashlib
import os
import sqlite3
import time
from functools import cache
from pathlib import Path

import numpy as np
from filelock import FileLock

from crowdfeel.arrays import Floats
from crowdfeel.files import cache_folder
from crowdfeel.media.sources import open_source
from crowdfeel.progress import log

FILE_NAME = "vectors.sqlite"
WAIT_SECONDS = 30
SETTLED_SECONDS = 3
"""File clocks tick as slowly as every two seconds, so a younger file can change unnoticed."""

SET_UP = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL);
"""


class Cache:
    """Bytes by key. Each entry is a transaction of its own, so a kill loses no finished work.

    The cache only saves time. If it cannot be read or written, a note says so and the run goes on.
    """

    def __init__(self, enabled: bool = True) -> None:
        self._database: sqlite3.Connection | None = None
        self._place: Path | str = "its folder"
        if not enabled:
            return
        try:
            self._place = cache_folder() / FILE_NAME
            # SQLite does not wait for another run that is turning a new file to WAL mode.
            with FileLock(f"{self._place}.lock", timeout=WAIT_SECONDS):
                self._database = sqlite3.connect(
                    self._place, WAIT_SECONDS, isolation_level=None, check_same_thread=False
                )
                self._database.executescript(SET_UP)
        except (OSError, sqlite3.Error) as error:
            _warn_once(self._place, str(error))

    def get(self, key: str) -> bytes | None:
        row = self._execute("SELECT value FROM entries WHERE key = ?", _short(key))
        return None if row is None else row[0]

    def put(self, key: str, value: bytes) -> None:
        self._execute("INSERT OR REPLACE INTO entries VALUES (?, ?)", _short(key), value)

    def digest(self, source: Path | bytes) -> str:
        """Return the SHA-256 of a file's content, without reading a file that has not changed.

        Raises:
            UnreadableError: If there is nothing to read.
        """
        before = stamp(source)
        if before and (known := self.get(before)):
            return known.hex()
        began = time.time()
        with open_source(source) as file:
            digest = hashlib.file_digest(file, "sha256").digest()
            if before and _is_settled(os.fstat(file.fileno()), began) and stamp(source) == before:
                self.put(before, digest)
        return digest.hex()

    def close(self) -> None:
        if self._database is not None:
            self._database.close()

    def _execute(self, statement: str, *values: bytes) -> tuple[bytes] | None:
        if self._database is None:
            return None
        try:
            return self._database.execute(statement, values).fetchone()
        except sqlite3.Error as error:
            _warn_once(self._place, str(error))
            return None


@cache
def _warn_once(place: Path | str, problem: str) -> None:
    log.warning(
        f"Cannot use the cache in {place} ({problem}), so this run's work may not be kept. "
        "Free some space, delete it, or set CROWDFEEL_CACHE to another folder."
    )


def packed(vector: Floats, *inner_views: Floats) -> bytes:
    """Keep the inner views in float16, whose rounding is far less than that of int8's graph."""
    halves = (view.astype("<f2").tobytes() for view in inner_views)
    return b"".join([vector.astype("<f4").tobytes(), *halves])


def unpacked(value: bytes, width: int) -> tuple[Floats, Floats]:
    """Return the vector of this width, and the inner views one after the other."""
    vector, inner_views = np.frombuffer(value, "<f4", width), value[4 * width :]
    return vector.astype(np.float32), np.frombuffer(inner_views, "<f2").astype(np.float32)


def stamp(source: Path | bytes) -> str | None:
    """Return what changes whenever a file is written or replaced; None if there is no file."""
    if isinstance(source, bytes):
        return None
    try:
        file = source.stat()
    except (OSError, ValueError):
        return None
    facts = (file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns)
    return f"file {source.absolute()} {facts}"


def _is_settled(file: os.stat_result, now: float) -> bool:
    """Tell whether any later edit must change the file's stamp.

    An editor can put the modification time back, but not the change time, which Windows lacks.
    """
    return os.name == "posix" and now - file.st_ctime > SETTLED_SECONDS


def _short(key: str) -> bytes:
    """Hash a key, which keeps the index small and the user's paths and texts out of the file."""
    return hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=20).digest()
