"""Decoding and inference side by side, in as many threads as the runtime has streams."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING

from PIL import Image

from crowdfeel.encoders.cache import Cache, packed
from crowdfeel.encoders.plan import NO_FACE, Task, keep
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.media.faces import NoFaceError
from crowdfeel.media.sources import UnreadableError

if TYPE_CHECKING:
    from crowdfeel.encoders.runtime import Runtime

JOBS_PER_STREAM = 3
"""Enough that no stream runs dry while a slow picture is awaited, and few enough to hold."""

MAX_WAITING = 1024
"""How many rows may queue behind one that is being computed."""

Outcome = tuple[bytes | None, str | None]
"""A task's answer and problem."""


class Streams:
    """Finishes tasks in order, working a bounded way ahead. Each picture is a job of its own."""

    def __init__(
        self, start: Callable[[int], "Runtime"], specs: Sequence[EncoderSpec], cache: Cache
    ) -> None:
        self._start = start
        self._specs = specs
        self._cache = cache
        self._pools: list[ThreadPoolExecutor] = []
        self._max_jobs = JOBS_PER_STREAM
        self._jobs: dict[str, Future[Outcome]] = {}
        self._waiting: deque[tuple[Task, Future[Outcome] | None]] = deque()

    def finish(self, tasks: Iterable[Task]) -> Iterator[Task]:
        """Yield each task with its answer or its problem, and cache the answers."""
        latest: dict[int, Future[Outcome]] = {}
        for task in tasks:
            if task.is_open and not task.repeats:
                latest[task.encoder] = self._job(task)
            task.load = None  # It may hold a frame.
            self._waiting.append((task, latest[task.encoder] if task.is_open else None))
            while self._waiting and self._is_due():
                yield self._next()
        while self._waiting:
            yield self._next()

    def close(self) -> None:
        """Stop the work that has not begun, and keep what was finished but never asked for."""
        for pool in reversed(self._pools):
            pool.shutdown(cancel_futures=True)
        for task, job in self._waiting:
            if job is not None and not job.cancelled() and job.exception() is None:
                self._settle(task, job)

    def _job(self, task: Task) -> Future[Outcome]:
        """Start a task's work, unless an identical picture is already under way."""
        runtime = self._start(task.encoder)
        if not self._pools:
            # Counting the cores takes a slow import, which a single picture is spared.
            self._pools.append(ThreadPoolExecutor(1, "crowdfeel-first"))
        elif len(self._pools) == 1:
            self._pools.append(ThreadPoolExecutor(runtime.streams, "crowdfeel-stream"))
            self._max_jobs = JOBS_PER_STREAM * runtime.streams
        if task.key not in self._jobs:
            assert task.load is not None
            work = task.load, self._specs[task.encoder], runtime
            self._jobs[task.key] = self._pools[-1].submit(self._compute, *work)
        return self._jobs[task.key]

    def _compute(
        self, load: Callable[[], Image.Image], spec: EncoderSpec, runtime: "Runtime"
    ) -> Outcome:
        try:
            pixels = spec.preprocessing.pixels(load())
        except NoFaceError:
            return NO_FACE, None
        except UnreadableError as error:
            return None, str(error)
        return packed(*runtime.views(pixels)), None

    def _is_due(self) -> bool:
        job = self._waiting[0][1]
        is_full = len(self._jobs) >= self._max_jobs or len(self._waiting) >= MAX_WAITING
        return job is None or job.done() or is_full

    def _next(self) -> Task:
        task, job = self._waiting[0]
        if job is not None:
            self._settle(task, job)
        return self._waiting.popleft()[0]

    def _settle(self, task: Task, job: Future[Outcome]) -> None:
        task.answer, task.problem = job.result()
        keep(task, self._cache)
        self._jobs.pop(task.key, None)
