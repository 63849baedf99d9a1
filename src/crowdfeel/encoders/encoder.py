"""Pictures and texts to unit vectors: streamed, on all cores, and never computed twice."""

import heapq
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice
from typing import TYPE_CHECKING

from PIL import Image

from crowdfeel.arrays import Floats
from crowdfeel.encoders.cache import Cache, packed, unpacked
from crowdfeel.encoders.plan import NO_FACE, Planner, Task, keep
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.encoders.streams import Streams
from crowdfeel.errors import InputError
from crowdfeel.media.faces import NoFaceError
from crowdfeel.media.finding import is_video
from crowdfeel.media.images import check_image
from crowdfeel.media.picture import Picture, Status
from crowdfeel.media.reading import read_picture
from crowdfeel.media.sources import UnreadableError
from crowdfeel.media.thumbnails import THUMBNAIL, thumbnail_of
from crowdfeel.media.video import check_moment, duration
from crowdfeel.progress import track
from crowdfeel.views import POOLED, View, pooled_width

if TYPE_CHECKING:
    from crowdfeel.encoders.runtime import Runtime

MAX_FPS = 1000
THUMBNAILS_AT_ONCE = 128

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
        thumbnail: What tells a copy of a still picture, if it was asked for.
    """

    name: str
    time: float | None
    status: Status
    vector: Floats | None = field(repr=False)
    digest: str | None = field(repr=False)
    problem: str | None
    thumbnail: bytes | None = field(default=None, repr=False)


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

    @property
    def views(self) -> tuple[View, ...]:
        """The parts of a picture's vector."""
        return (View(POOLED, self.spec.width),)

    @property
    def width(self) -> int:
        return sum(view.width for view in self.views)

    @property
    def pooled_width(self) -> int:
        return pooled_width(self.views)

    def pooled_only(self) -> "Encoder":
        """Return the encoder that gives only the pooled vectors, which is itself if it does."""
        return self

    def embed(
        self, pictures: Iterable[Picture], fps: float = 1.0, thumbnails: bool = False
    ) -> Iterator[Embedded]:
        """Yield a row for each picture in input order, and ``fps`` a second for a whole video."""
        if not 0 < fps <= MAX_FPS:
            raise InputError(f"fps must be above 0 and at most {MAX_FPS}, but is {fps:g}.")
        return self._rows(pictures, fps, thumbnails)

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

    def _rows(
        self, pictures: Iterable[Picture], fps: float, thumbnails: bool
    ) -> Iterator[Embedded]:
        with closing(Cache(self.cached)) as stored:
            tasks = Planner(self.spec, self.faces, stored).tasks(pictures, fps)
            maker = _ThumbnailMaker(stored, self.spec.preprocessing.decoded_side)
            tasks = map(maker.watched, tasks) if thumbnails and not self.faces else tasks
            with closing(Streams(self.start, self.spec.preprocessing, stored)) as streams:
                finished = track(streams.finish(tasks), "Embedding", _row_count(pictures))
                ordered = _in_input_order(finished)
                yield from maker.rows(ordered) if thumbnails else map(_row, ordered)


class _ThumbnailMaker:
    """Thumbnails of stills. One that is decoded for the encoder is not decoded again."""

    def __init__(self, stored: Cache, at_least: int) -> None:
        self._stored, self._at_least = stored, at_least
        self._made: dict[str, bytes] = {}

    def watched(self, task: Task) -> Task:
        if task.load and task.picture.time is None:
            task.load = partial(self._load, task.key, task.load)
        return task

    def rows(self, tasks: Iterator[Task]) -> Iterator[Embedded]:
        """Yield rows with their thumbnails. What must still be decoded is, on all cores."""
        from joblib import cpu_count

        with ThreadPoolExecutor(cpu_count()) as pool:
            while batch := list(islice(tasks, THUMBNAILS_AT_ONCE)):
                stills = {
                    _thumbnail_key(t): t for t in batch if t.answer and t.picture.time is None
                }
                found = {key: self._stored.get(key) for key in stills}
                jobs = {
                    key: pool.submit(self._thumbnail, stills[key])
                    for key in stills
                    if not found[key]
                }
                for key, job in jobs.items():
                    found[key] = job.result()
                    keep(replace(stills[key], key=key, answer=found[key]), self._stored)
                for task in batch:
                    self._made.pop(task.key, None)
                    yield _row(task, found.get(_thumbnail_key(task)))

    def _thumbnail(self, task: Task) -> bytes | None:
        with suppress(UnreadableError):  # The file may have gone since its vector was made.
            made = self._made.get(task.key)
            return made or thumbnail_of(read_picture(task.picture, at_least=self._at_least))
        return None

    def _load(self, key: str, load: Callable[[], Image.Image]) -> Image.Image:
        self._made[key] = thumbnail_of(image := load())
        return image


def _thumbnail_key(task: Task) -> str:
    return f"thumbnail {THUMBNAIL.itemsize} {task.key}"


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


def _row(task: Task, thumbnail: bytes | None = None) -> Embedded:
    name, time = task.picture.name, task.picture.time
    if task.answer is None:
        return Embedded(name, time, Status.UNREADABLE, None, task.digest, task.problem)
    if task.answer == NO_FACE:
        return Embedded(name, time, Status.NO_FACE, None, task.digest, str(NoFaceError()))
    return Embedded(name, time, Status.OK, unpacked(task.answer), task.digest, None, thumbnail)
