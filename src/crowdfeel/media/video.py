"""Video frames by presentation time. Frame counts and nominal rates are never trusted."""

import math
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from PIL import Image

from crowdfeel.media.images import MAX_PIXELS, TOO_LARGE, reduction
from crowdfeel.media.sources import UnreadableError, open_source

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

ROUNDING = 0.001
"""Containers round a frame's time to as much as a millisecond."""

SLACK = 0.5
"""By how many seconds a sound video's declared length may exceed what it shows."""

MICROSECONDS = 1_000_000

SEEK_BEYOND = 5.0
"""A first frame that is wanted later than this many seconds is sought, not waited for."""

# These hold their pictures themselves, where a playlist in disguise would open other files.
CONTAINERS = "mov,matroska,avi,asf,flv,ogg,mpeg,mpegts,mpegvideo,h264,hevc,m4v,gif"


class Frame(NamedTuple):
    """A decoded frame, not yet converted to RGB, and the seconds between which it is shown."""

    start: float
    end: float
    decoded: "VideoFrame"
    pixel_aspect: float

    def image(self, at_least: int | None = None) -> Image.Image:
        """Convert it as a player would: to RGB, with square pixels, and upright."""
        size = (round(self.decoded.width * self.pixel_aspect), self.decoded.height)
        width, height = (side // reduction(size, at_least) for side in size)
        pixels = self.decoded.to_ndarray(
            width=width, height=height, format="rgb24", interpolation="AREA"
        )
        image = Image.fromarray(pixels)
        turn = self.decoded.rotation
        return image.rotate(turn, expand=True) if turn else image


class Video:
    """One pass over a video, which is opened when the first frame is asked for.

    Attributes:
        end: When the last frame leaves the screen, once the pass has come that far.
    """

    def __init__(self, source: Path | bytes) -> None:
        self.end: float | None = None
        self._source = source
        self._time = 0.0
        self._frames: Generator[Frame] | None = None
        self._shown: Frame | None = None
        self._coming: Frame | None = None
        self._damage: str | None = None

    def frame_at(self, time: float) -> Frame:
        """Return the frame on screen at ``time``. An earlier time than the last starts a new pass.

        Raises:
            UnreadableError: If the video is damaged before then, or the time lies outside it.
        """
        check_moment(time)
        if self._frames is None or time < self._time:
            self.close()
            self._frames, self._damage = _frames(self._source, time), None
            self._advance()
            self._advance()
        self._time = time
        while self._coming is not None and self._coming.start <= time + ROUNDING:
            self._advance()
        if self._shown is None or (self._damage and time + ROUNDING >= self._shown.end):
            raise UnreadableError(self._damage or "the video has no frames")
        if self._coming is None and self._damage is None:
            self.end = self._shown.end - ROUNDING
            check_moment(time, self._shown.end)
        return self._shown

    def close(self) -> None:
        if self._frames is not None:
            self._frames.close()

    def _advance(self) -> None:
        assert self._frames is not None
        self._shown, self._coming = self._coming, None
        try:
            self._coming = next(self._frames, None)
        except UnreadableError as error:
            self._damage = str(error)


def duration(source: Path | bytes) -> float:
    """Return the seconds from a video's start to the end of its last frame, without decoding it.

    Raises:
        UnreadableError: If it is missing or no video.
    """
    import av

    with _opened(source) as (container, stream):
        origin = _origin(container, stream)
        # The declared length may be the sound's, wrong, or missing, as in a browser's recording.
        with suppress(av.FFmpegError):
            container.seek(round(origin * MICROSECONDS) + (container.duration or 0))
            if (end := _last_end(container, stream)) > origin:
                return end - origin
    with _opened(source) as (container, stream):
        return max(0.0, _last_end(container, stream) - origin)


def check_moment(time: float, length: float = math.inf) -> None:
    """Raise ``UnreadableError`` unless ``time`` lies in a video of this ``length``."""
    if not 0 <= time < math.inf:
        raise UnreadableError(f"{time:g} s is not a time in the video")
    if time > length + SLACK:
        raise UnreadableError(f"{time:g} s is past the end of the video, at {length:.1f} s")


@contextmanager
def _opened(source: Path | bytes) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    import av

    with open_source(source) as file:
        try:
            options = {"format_whitelist": CONTAINERS}
            container = av.open(file, "r", container_options=options, metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            raise UnreadableError("not a video, or cut off before its index") from error
        with container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise UnreadableError("it has no video track in a format that is supported")
            if stream.width * stream.height > MAX_PIXELS:
                raise UnreadableError(TOO_LARGE)
            try:
                yield container, stream
            except (av.FFmpegError, OSError) as error:
                raise UnreadableError("the video is damaged") from error


def _frames(source: Path | bytes, first_wanted: float) -> Generator[Frame]:
    """Yield the frames from one that is on screen no later than ``first_wanted``."""
    if first_wanted > SEEK_BEYOND:
        sought = _decoded(source, first_wanted)
        try:
            frame = next(sought, None)
        except UnreadableError:
            frame = None
        if frame is not None and frame.start <= first_wanted:
            yield frame
            yield from sought
            return
        sought.close()  # A file without an index may land too late, or nowhere.
    yield from _decoded(source, seek=None)


def _decoded(source: Path | bytes, seek: float | None) -> Generator[Frame]:
    with _opened(source) as (container, stream):
        stream.thread_type = "AUTO"
        origin = _origin(container, stream)
        usual = 1 / float(stream.guessed_rate or 25)
        aspect = float(stream.sample_aspect_ratio or 1)
        # AVI stores no presentation times, so those of reordered frames are only guesses.
        is_timed = not (container.format.name == "avi" and stream.codec_context.has_b_frames)
        if seek is not None:
            container.seek(round((origin + seek) * MICROSECONDS))
        frame = None
        for decoded in _whole_frames(container, stream):
            stamp = decoded.time if is_timed else None
            if stamp is None and seek is not None and frame is None:
                return
            follows = 0.0 if frame is None else frame.end
            start = follows if stamp is None else stamp - origin
            if frame is not None and start < frame.start - SLACK:  # Joined files restart the clock.
                origin, start = origin + start - follows, follows
            length = float(decoded.duration * (stream.time_base or 0)) or usual
            frame = Frame(start, start + length, decoded, aspect)
            yield frame


def _whole_frames(container: "InputContainer", stream: "VideoStream") -> Iterator["VideoFrame"]:
    """Decode up to the end, or raise after the last frame before the damage."""
    import av

    reached, is_damaged, has_begun = -math.inf, False, False
    try:
        # The declared length is that of the longest track, which may be the sound.
        for packet in container.demux():
            reached = max(reached, _end_of(packet))
            if packet.stream is not stream or not packet.size:
                continue
            # A transport stream is made to survive gaps, and marks even a clean join as one.
            if is_damaged := packet.is_corrupt and container.format.name != "mpegts":
                break
            # A recording that was joined midway starts with frames that rest on missing ones.
            if has_begun := has_begun or packet.is_keyframe:
                yield from stream.decode(packet)
    except av.FFmpegError:
        is_damaged = True
    yield from stream.decode(None)
    if is_damaged or reached < (_declared_end(container) or reached) - SLACK:
        raise UnreadableError("the video is cut off or damaged")


def _origin(container: "InputContainer", stream: "VideoStream") -> float:
    """Return the timestamp that a player shows as 0:00."""
    first_frame = float((stream.start_time or 0) * (stream.time_base or 0))
    first_of_any = (container.start_time or 0) / MICROSECONDS
    # Sound encoders start a few hundredths of a second early, which is no part of the recording.
    return first_frame if first_frame - first_of_any < 0.1 else first_of_any


def _declared_end(container: "InputContainer") -> float | None:
    if not container.duration:
        return None
    counts_from_zero = container.format.name.startswith(("matroska", "flv", "asf"))
    return (container.duration + (0 if counts_from_zero else container.start_time or 0)) / MICROSECONDS


def _last_end(container: "InputContainer", stream: "VideoStream") -> float:
    return max(map(_end_of, container.demux(stream)), default=-math.inf)


def _end_of(packet: "Packet") -> float:
    ticks = packet.dts if packet.pts is None else packet.pts
    if ticks is None:
        return -math.inf
    return float((ticks + (packet.duration or 0)) * (packet.time_base or 0))
