"""The work that a list of pictures asks for: what the cache answers, and what must be decoded."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, product
from pathlib import Path

from PIL import Image

from crowdfeel.encoders.cache import Cache, stamp
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.media.faces import FRAMING, NoFaceError
from crowdfeel.media.finding import is_video
from crowdfeel.media.picture import Picture
from crowdfeel.media.reading import DECODING, Clip, decoding_of, read_picture
from crowdfeel.media.sources import UnreadableError

NO_FACE = b""
"""Stands in the cache in place of a vector."""


@dataclass(slots=True)
class Task:
    """One encoder's part of a row. It is open until it has an ``answer`` or a ``problem``.

    Attributes:
        picture: What the row is about.
        index: Its input's place in the list.
        reached: How far down the list the work has come; less than ``index`` for work done early.
        encoder: The place of its encoder among several.
        stamp: The state of the file when it was hashed.
        digest: Identifies the content.
        decoding: The version of the way from this file to pixels.
        key: Identifies the content and all that is done to it.
        answer: The views as `packed` writes them, or ``NO_FACE``.
        problem: Why the picture cannot be read.
        load: Gives the pixels, in any thread.
        repeats: Whether the pixels are those of its encoder's last task, as in a still video.
    """

    picture: Picture
    index: int = 0
    reached: int = 0
    encoder: int = 0
    stamp: str | None = None
    digest: str | None = None
    decoding: str = DECODING
    key: str = ""
    answer: bytes | None = None
    problem: str | None = None
    load: Callable[[], Image.Image] | None = None
    repeats: bool = False

    @property
    def is_open(self) -> bool:
        return self.answer is None and self.problem is None


class Planner:
    """Turns pictures into tasks, looking each up in the cache before anything is decoded.

    A row has a task for each encoder, one after the other. They share the hash of the file, but
    each decodes at its own size, so that its answer is the one that it would give alone.
    """

    def __init__(self, specs: Sequence[EncoderSpec], faces: bool, cache: Cache) -> None:
        self._encoder_keys = [spec.key for spec in specs]
        self._sides = [spec.preprocessing.decoded_side for spec in specs]
        self._faces = faces
        self._cache = cache

    def tasks(self, pictures: Iterable[Picture], fps: float) -> Iterator[Task]:
        """Yield the tasks in input order, except that a video's moments come all at once."""
        inputs = enumerate(pictures)
        for index, picture in inputs:
            if _is_moment(picture):
                # Only the rest of the list can tell which other frames this video must give.
                yield from self._tasks_by_video([(index, picture), *inputs], fps)
            else:
                yield from self._tasks_of(index, picture, fps)

    def identified(self, picture: Picture, index: int = 0) -> Task:
        """Return a task that knows the hash of its file, or why there is none."""
        task = Task(picture, index, reached=index, stamp=stamp(picture.source))
        try:
            task.digest = self._cache.digest(picture.source)
            if not is_video(picture):
                task.decoding = self._decoding(task)
        except UnreadableError as error:
            task.problem = str(error)
        return task

    def looked_up(self, task: Task) -> Task:
        """Give an identified task its key and, if the cache has it, its answer."""
        if task.problem is None:
            face = task.picture.face and [float(edge) for edge in task.picture.face]
            crop = f"{FRAMING} {face}" if self._faces else "whole"
            encoder = self._encoder_keys[task.encoder]
            task.key = f"image {encoder} {task.decoding} {crop} {task.digest}"
            task.answer = self._cache.get(task.key)
        return task

    def _decoding(self, task: Task) -> str:
        """Cached too, so that a file which has not changed is not even opened."""
        key = f"since {DECODING} {task.digest}"
        if (known := self._cache.get(key)) is None:
            known = decoding_of(task.picture.source).encode()
            keep(replace(task, key=key, answer=known), self._cache)
        return known.decode()

    def _tasks_by_video(self, inputs: list[tuple[int, Picture]], fps: float) -> Iterator[Task]:
        wanted: dict[Path | bytes, list[tuple[int, Picture]]] = defaultdict(list)
        for index, picture in inputs:
            if _is_moment(picture):
                wanted[picture.source].append((index, picture))
        for index, picture in inputs:
            if not _is_moment(picture):
                yield from self._tasks_of(index, picture, fps)
            elif moments := wanted.pop(picture.source, None):
                yield from self._moments(self.identified(picture, index), moments)

    def _tasks_of(self, index: int, picture: Picture, fps: float) -> Iterator[Task]:
        file = self.identified(picture, index)
        if file.problem is None and is_video(picture):
            yield from self._samples(file, fps)
            return
        for encoder, side in enumerate(self._sides):
            if (task := self.looked_up(replace(file, encoder=encoder))).is_open:
                task.load = partial(read_picture, picture, self._faces, side)
            yield task

    def _samples(self, video: Task, fps: float) -> Iterator[Task]:
        """Yield a video's frames at a steady rate, up to its end or the first that is damaged."""
        noted = self._cache.get(_end_key(video))
        with self._clips(video) as clips:
            for step in count():
                time = step / fps
                if step and noted and time >= float(noted):
                    return
                picture = replace(video.picture, time=time)
                tasks = [self._frame(own, picture, clip) for own, clip in clips]
                if step and any(clip.end is not None and time >= clip.end for _, clip in clips):
                    return
                yield from tasks
                if any(task.problem is not None for task in tasks):
                    return

    def _moments(self, video: Task, moments: list[tuple[int, Picture]]) -> Iterator[Task]:
        """Yield the frames that were asked for in the order of time, in one pass over the video."""
        # A time that is NaN would upset the sorting of the others.
        moments.sort(key=lambda moment: max(0.0, moment[1].time or 0.0))
        with self._clips(video) as clips:
            for (index, picture), (own, clip) in product(moments, clips):
                task = replace(own, picture=picture, index=index)
                yield task if video.problem else self._frame(task, picture, clip)

    @contextmanager
    def _clips(self, video: Task) -> Iterator[list[tuple[Task, Clip]]]:
        """Give each encoder its own task for a video, and its own way through the frames."""
        clips = [Clip(video.picture.source, self._faces, side) for side in self._sides]
        with ExitStack() as stack:
            for clip in clips:
                stack.callback(clip.close)
            yield [(replace(video, encoder=place), clip) for place, clip in enumerate(clips)]

    def _frame(self, video: Task, picture: Picture, clip: Clip) -> Task:
        assert picture.time is not None
        task = replace(video, picture=picture, digest=f"{video.digest}@{picture.time:.6f}")
        if not self.looked_up(task).is_open:
            return task
        earlier, end = clip.latest, clip.end
        try:
            image = clip.at(picture.time, picture.face)
            task.load, task.repeats = lambda: image, image is earlier
        except NoFaceError:
            task.answer = NO_FACE
            keep(task, self._cache)
        except UnreadableError as error:
            task.problem = str(error)
        if clip.end != end:
            keep(replace(video, key=_end_key(video), answer=repr(clip.end).encode()), self._cache)
        return task


def keep(task: Task, cache: Cache) -> None:
    """Cache a task's answer, unless the file has changed since its key was made."""
    if task.answer is not None and stamp(task.picture.source) == task.stamp:
        cache.put(task.key, task.answer)


def _is_moment(picture: Picture) -> bool:
    return picture.time is not None and is_video(picture)


def _end_key(video: Task) -> str:
    return f"end {DECODING} {video.digest}"
