"""The pictures that raters are sent: pixels alone, without any tag or name of the file.

A photo takes a hundred times as long to decode as an answer to store. So that is done in other
processes, at a lower priority, and once for each picture.
"""

import asyncio
import multiprocessing
import os
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache
from pathlib import Path

from joblib import cpu_count

from crowdfeel.media.images import open_image, shrunk
from crowdfeel.report.thumbnails import jpeg
from crowdfeel.web.collect.processes import work_for_server

SIDE = 1600
QUALITY = 88
BYTES_KEPT = 300_000_000
MOST_PROCESSES = 4
NICENESS = 5
"""Behind storing answers, and ahead of training."""


class Pictures:
    """JPEGs by the digest of their files, for one event loop.

    The schedule goes round all the items, so once there is no more room the first ones stay.
    Making room for the latest would drop each one just before its next turn.
    """

    def __init__(self) -> None:
        self._coming: dict[str, Future[bytes]] = {}
        self._kept: dict[str, bytes] = {}
        self._size = 0

    async def jpeg_of(self, file: Path, digest: str) -> bytes:
        """Return a picture, upright and of a size for screens.

        Raises:
            UnreadableError: If the file is damaged.
            BrokenProcessPool: If a process was killed. The next call starts new ones.
        """
        if digest in self._kept:
            return self._kept[digest]
        pool = _pool()
        try:
            if digest not in self._coming:
                self._coming[digest] = pool.submit(_jpeg_of, file)
            content = await asyncio.wrap_future(self._coming[digest])
        except BrokenProcessPool:
            if pool is _pool():
                _pool.cache_clear()
            raise
        finally:
            self._coming.pop(digest, None)
        if digest not in self._kept and self._size + len(content) <= BYTES_KEPT:
            self._kept[digest] = content
            self._size += len(content)
        return content


@cache
def _pool() -> ProcessPoolExecutor:
    os.environ["PYTHONSAFEPATH"] = "1"  # Or a signal.py in the user's folder would be run.
    # A forked process would hold on to the server's port and the study's lock.
    context = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(min(cpu_count(), MOST_PROCESSES), context, _begin)


def _begin() -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    work_for_server(NICENESS, server.join)


def _jpeg_of(file: Path) -> bytes:
    return jpeg(shrunk(open_image(file, SIDE * 2 // 3), SIDE), QUALITY)
