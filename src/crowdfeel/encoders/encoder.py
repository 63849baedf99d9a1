"""Pictures and texts to unit vectors: streamed, on all cores, and never computed twice."""

import heapq
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import islice, starmap
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from PIL import Image

from crowdfeel.arrays import Floats
from crowdfeel.encoders.cache import Cache, packed, unpacked
from crowdfeel.encoders.plan import NO_FACE, Planner, Task, keep
from crowdfeel.encoders.spec import EncoderSpec, public_name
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

Row: TypeAlias = tuple[Task, ...]
"""A picture's task for each network."""


@dataclass(frozen=True, slots=True, eq=False)
class Embedded:
    """What became of an image, or of one moment of a video.

    Attributes:
        name: The picture's name.
        time: For a video, the seconds from its start.
        status: Whether there is a vector.
        vector: Float32, with the columns of the encoder's ``views``.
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
    """Pretrained networks behind the cache. Each is loaded only when a picture is not found there.

    Args:
        spec: The network and its preprocessing, or several, whose views lie side by side.
        faces: Whether to embed the face in each picture instead of all of it.
        cached: Whether to use the cache. Without it, a picture leaves no trace on the disk.
        inner_views: Whether a picture's vector goes on, after the pooled part, with these.
    """

    def __init__(
        self,
        spec: EncoderSpec | Sequence[EncoderSpec],
        faces: bool = False,
        cached: bool = True,
        inner_views: bool = False,
    ) -> None:
        self.specs = (spec,) if isinstance(spec, EncoderSpec) else tuple(spec)
        self.faces = faces
        self.cached = cached
        self.inner_views = inner_views and any(spec.blocks for spec in self.specs)
        self._runtimes: dict[int, Runtime] = {}

    def __repr__(self) -> str:
        return f"Encoder({self.name!r}, faces={self.faces})"

    def __reduce__(self) -> tuple[type["Encoder"], tuple[object, ...]]:
        """Leave the runtimes behind: another process starts its own."""
        return Encoder, (self.specs, self.faces, self.cached, self.inner_views)

    @property
    def spec(self) -> EncoderSpec:
        """The first network, which mostly is the only one."""
        return self.specs[0]

    @property
    def name(self) -> str:
        """Where the weights are. Several networks are listed without the ways to their folders."""
        if len(self.specs) == 1:
            return self.spec.name
        return " and ".join(public_name(spec.name) for spec in self.specs)

    @property
    def views(self) -> tuple[View, ...]:
        """The parts of a picture's vector."""
        views = [View(POOLED, spec.width, place) for place, spec in enumerate(self.specs)]
        for place, spec in enumerate(self.specs if self.inner_views else ()):
            views += [View(f"block{block}", width, place) for block, width in spec.blocks]
        return tuple(views)

    @property
    def width(self) -> int:
        return sum(view.width for view in self.views)

    @property
    def pooled_width(self) -> int:
        return pooled_width(self.views)

    def pooled_only(self) -> "Encoder":
        """Return the encoder that gives only the pooled vectors, which is itself if it does."""
        return self._but(inner_views=False) if self.inner_views else self

    def uncached(self) -> "Encoder":
        """Return the same encoder, but with no use of the cache."""
        return self._but(cached=False)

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
            planner = Planner(self.specs, self.faces, stored)
            for index, picture in enumerate(track(pictures, "Checking files")):
                try:
                    if is_video(picture):
                        check_moment(picture.time or 0.0, duration_of(picture.source))
                    elif planner.looked_up(planner.identified(picture)).answer is None:
                        check_image(picture.source)
                except UnreadableError as error:
                    found[index] = str(error)
        return found

    def embed_images(self, images: Iterable[Image.Image]) -> Floats:
        """Return the vectors of RGB images as they are, on all cores and without the cache."""

        def vector(image: Image.Image) -> Floats:
            return self._vector(
                packed(*self.start(place).views(spec.preprocessing.pixels(image)))
                for place, spec in enumerate(self.specs)
            )

        with ThreadPoolExecutor(self.start().streams) as pool:
            return np.array(list(pool.map(vector, images)), np.float32).reshape(-1, self.width)

    def embed_text(self, texts: Sequence[str]) -> Floats | None:
        """Return a row of `pooled_width` for each text, or None if there is no text tower.

        Each network's unit vector lies where its pictures' do, and is scaled as they are. A network
        without a text tower has zeros there.
        """
        if not any(spec.has_text for spec in self.specs):
            return None
        with closing(Cache(self.cached)) as stored:
            return _side_by_side([_text_vectors(spec, texts, stored) for spec in self.specs])

    def start(self, place: int | None = None) -> "Runtime":
        """Load the network at this place, or else all, and return it or the first."""
        from crowdfeel.encoders.runtime import open_runtime

        with _STARTING:
            for each in range(len(self.specs)) if place is None else [place]:
                if each not in self._runtimes:
                    self._runtimes[each] = open_runtime(self.specs[each])
            return self._runtimes[place or 0]

    def _but(self, **changes: bool) -> "Encoder":
        """Return a changed encoder that shares the runtimes."""
        own = {"faces": self.faces, "cached": self.cached, "inner_views": self.inner_views}
        other = Encoder(self.specs, **own | changes)
        other._runtimes = self._runtimes
        return other

    def _rows(
        self, pictures: Iterable[Picture], fps: float, thumbnails: bool
    ) -> Iterator[Embedded]:
        with closing(Cache(self.cached)) as stored:
            tasks = Planner(self.specs, self.faces, stored).tasks(pictures, fps)
            maker = _ThumbnailMaker(stored, self.spec.preprocessing.decoded_side)
            tasks = map(maker.watched, tasks) if thumbnails and not self.faces else tasks
            with closing(Streams(self.start, self.specs, stored)) as streams:
                finished = zip(*[streams.finish(tasks)] * len(self.specs), strict=True)
                ordered = _in_input_order(track(finished, "Embedding", _row_count(pictures)))
                if thumbnails:
                    yield from starmap(self._row, maker.with_thumbnails(ordered))
                else:
                    yield from map(self._row, ordered)

    def _row(self, tasks: Row, thumbnail: bytes | None = None) -> Embedded:
        name, time, digest = tasks[0].picture.name, tasks[0].picture.time, tasks[0].digest
        for task in tasks:
            if task.answer is None:
                return Embedded(name, time, Status.UNREADABLE, None, digest, task.problem)
            if task.answer == NO_FACE:
                return Embedded(name, time, Status.NO_FACE, None, digest, str(NoFaceError()))
        vector = self._vector(task.answer or b"" for task in tasks)
        return Embedded(name, time, Status.OK, vector, digest, None, thumbnail)

    def _vector(self, answers: Iterable[bytes]) -> Floats:
        """Lay out what each network made of a picture, as `views` says."""
        parts = map(unpacked, answers, (spec.width for spec in self.specs))
        pooled, inner = zip(*parts, strict=True)
        return np.concatenate([_side_by_side(pooled), *(inner if self.inner_views else ())])


def _side_by_side(unit_vectors: Sequence[Floats]) -> Floats:
    """Join each network's unit vectors, so that together they are of length 1."""
    return np.concatenate(unit_vectors, axis=-1) / math.sqrt(len(unit_vectors))


def _text_vectors(spec: EncoderSpec, texts: Sequence[str], stored: Cache) -> Floats:
    if not spec.has_text:
        return np.zeros((len(texts), spec.width), np.float32)
    keys = {text: f"text {spec.revision} {text}" for text in texts}
    answers = {text: stored.get(key) for text, key in keys.items()}
    if missing := [text for text, answer in answers.items() if answer is None]:
        from crowdfeel.encoders.text import text_vectors

        for text, vector in zip(missing, text_vectors(spec, missing), strict=True):
            answers[text] = answer = packed(vector)
            stored.put(keys[text], answer)
    vectors = [unpacked(answers[text] or b"", spec.width)[0] for text in texts]
    return np.array(vectors, np.float32).reshape(len(texts), spec.width)


class _ThumbnailMaker:
    """Thumbnails of stills. One that is decoded for the encoder is not decoded again."""

    def __init__(self, stored: Cache, at_least: int) -> None:
        self._stored, self._at_least = stored, at_least
        self._made: dict[str, bytes] = {}

    def watched(self, task: Task) -> Task:
        if task.load and task.picture.time is None and task.encoder == 0:
            task.load = partial(self._load, task.key, task.load)
        return task

    def with_thumbnails(self, rows: Iterator[Row]) -> Iterator[tuple[Row, bytes | None]]:
        """Yield rows with their thumbnails. What must still be decoded is, on all cores."""
        from joblib import cpu_count

        with ThreadPoolExecutor(cpu_count()) as pool:
            while batch := list(islice(rows, THUMBNAILS_AT_ONCE)):
                stills = {
                    _thumbnail_key(t): t for t, *_ in batch if t.answer and t.picture.time is None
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
                for row in batch:
                    self._made.pop(row[0].key, None)
                    yield row, found.get(_thumbnail_key(row[0]))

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


def _in_input_order(rows: Iterable[Row]) -> Iterator[Row]:
    """Hold back the frames that were taken from their video before their turn."""
    held: list[tuple[int, int, Row]] = []
    for arrival, row in enumerate(rows):
        heapq.heappush(held, (row[0].index, arrival, row))
        while held and held[0][0] <= row[0].reached:
            yield heapq.heappop(held)[-1]
    while held:
        yield heapq.heappop(held)[-1]


def _row_count(pictures: Iterable[Picture]) -> int | None:
    """Return how many rows there will be, if that is known beforehand."""
    if isinstance(pictures, Sequence) and not any(p.time is None and is_video(p) for p in pictures):
        return len(pictures)
    return None
