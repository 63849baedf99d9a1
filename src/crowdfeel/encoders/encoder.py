"""Pictures and texts to unit vectors: streamed, on all cores, and never computed twice."""

import heapq
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

from crowdfeel.arrays import Floats
from crowdfeel.encoders.cache import Cache, packed, unpacked
from crowdfeel.encoders.plan import NO_FACE, Planner, Task
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.encoders.streams import Streams
from crowdfeel.errors import InputError
from crowdfeel.media.faces import NoFaceError
from crowdfeel.media.finding import is_video
from crowdfeel.media.images import check_image
from crowdfeel.media.picture import Picture, Status
from crowdfeel.media.sources import UnreadableError
from crowdfeel.media.video import check_moment, duration
from crowdfeel.progress import track

if TYPE_CHECKING:
    from crowdfeel.encoders.runtime import Runtime

MAX_FPS = 1000

_STARTING = threading.Lock()


@dataclass(frozen=True, slots=True, eq=False)
class Embedded:
    """What became of an image, or of one moment of a video.

    Attributes:
        name: The picture's name.
        time: For a video, the seconds from its start.
        status: Whether there is a vector.
        vector: Float32, of unit length.
        digest: Identifies the content, whatever the encoder: the file's hash, and a frame's time.
        problem: Why there is no vector.
    """

    name: str
    time: float | None
    status: Status
    vector: Floats | None = field(repr=False)
    digest: str | None = field(repr=False)
    problem: str | None


class Encoder:
    """A pretrained network behind the cache. It is loaded only when a picture is not found there.

    Args:
        spec: The network and its preprocessing.
        faces: Whether to embed the face in each picture instead of all of it.
        cached: Whether to use the cache. Without it, a picture leaves no trace on the disk.
    """

    def __init__(self, spec: EncoderSpec, faces: bool = False, cached: bool = True) -> None:
        self.spec = spec
        self.faces = faces
        self.cached = cached
        self._runtime: Runtime | None = None

    def __repr__(self) -> str:
        return f"Encoder({self.spec.name!r}, faces={self.faces})"

    def __reduce__(self) -> tuple[type["Encoder"], tuple[EncoderSpec, bool, bool]]:
        """Leave the runtime behind: another process starts its own."""
        return Encoder, (self.spec, self.faces, self.cached)

    def embed(self, pictures: Iterable[Picture], fps: float = 1.0) -> Iterator[Embedded]:
        """Yield a row for each picture in input order, and ``fps`` a second for a whole video."""
        if not 0 < fps <= MAX_FPS:
            raise InputError(f"fps must be above 0 and at most {MAX_FPS}, but is {fps:g}.")
        return self._rows(pictures, fps)

    @contextmanager
    def head_start(self, picture: Picture) -> Iterator[None]:
        """Embed an image into the cache on another core, while the caller does something else."""
        # The other thread must not import joblib while the caller does, through scikit-learn.
        import joblib  # noqa: F401

        from crowdfeel.encoders.runtime import is_prepared

        with ThreadPoolExecutor(1) as pool:
            if is_prepared(self.spec) and not is_video(picture):
                # Whatever goes wrong here does so again, in the open, when the image is asked for.
                pool.submit(list, self.embed([picture]))
            yield

    def problems(self, pictures: Iterable[Picture]) -> dict[int, str]:
        """Say quickly which pictures are missing or unreadable, by their place, and why.

        Damage in the middle of a file, and the lack of a face, show only in ``embed``.
        """
        found = {}
        duration_of = cache(duration)
        with closing(Cache(self.cached)) as stored:
            planner = Planner(self.spec, self.faces, stored)
            for index, picture in enumerate(track(pictures, "Checking files")):
                try:
                    if is_video(picture):
                        check_moment(picture.time or 0.0, duration_of(picture.source))
                    elif planner.looked_up(planner.identified(picture)).answer is None:
                        check_image(picture.source)
                except UnreadableError as error:
                    found[index] = str(error)
        return found

    def embed_text(self, texts: Sequence[str]) -> Floats | None:
        """Return a unit vector for each text, or None if the encoder has no text tower."""
        if not self.spec.has_text:
            return None
        keys = {text: f"text {self.spec.revision} {text}" for text in texts}
        with closing(Cache(self.cached)) as stored:
            answers = {text: stored.get(key) for text, key in keys.items()}
            if missing := [text for text, answer in answers.items() if answer is None]:
                from crowdfeel.encoders.text import text_vectors

                for text, vector in zip(missing, text_vectors(self.spec, missing), strict=True):
                    answers[text] = answer = packed(vector)
                    stored.put(keys[text], answer)
        joined = b"".join(answers[text] or b"" for text in texts)
        return unpacked(joined).reshape(len(texts), self.spec.width)

    def start(self) -> "Runtime":
        """Load the network now, if it is not running yet."""
        from crowdfeel.encoders.runtime import open_runtime

        with _STARTING:
            if self._runtime is None:
                self._runtime = open_runtime(self.spec)
            return self._runtime

    def _rows(self, pictures: Iterable[Picture], fps: float) -> Iterator[Embedded]:
        with closing(Cache(self.cached)) as stored:
            tasks = Planner(self.spec, self.faces, stored).tasks(pictures, fps)
            with closing(Streams(self.start, self.spec.preprocessing, stored)) as streams:
                finished = track(streams.finish(tasks), "Embedding", _row_count(pictures))
                yield from map(_row, _in_input_order(finished))


def _in_input_order(tasks: Iterable[Task]) -> Iterator[Task]:
    """Hold back the frames that were taken from their video before their turn."""
    held: list[tuple[int, int, Task]] = []
    for arrival, task in enumerate(tasks):
        heapq.heappush(held, (task.index, arrival, task))
        while held and held[0][0] <= task.reached:
            yield heapq.heappop(held)[-1]
    while held:
        yield heapq.heappop(held)[-1]


def _row_count(pictures: Iterable[Picture]) -> int | None:
    """Return how many rows there will be, if that is known beforehand."""
    if isinstance(pictures, Sequence) and not any(p.time is None and is_video(p) for p in pictures):
        return len(pictures)
    return None


def _row(task: Task) -> Embedded:
    name, time = task.picture.name, task.picture.time
    if task.answer is None:
        return Embedded(name, time, Status.UNREADABLE, None, task.digest, task.problem)
    if task.answer == NO_FACE:
        return Embedded(name, time, Status.NO_FACE, None, task.digest, str(NoFaceError()))
    return Embedded(name, time, Status.OK, unpacked(task.answer), task.digest, None)
