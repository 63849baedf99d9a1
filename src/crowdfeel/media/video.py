"""Video frames by presentation time. Frame counts and nominal rates are never trusted."""

import math
import struct
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crowdfeel.media import colour
from crowdfeel.media.container import (
    MICROSECONDS,
    SLACK,
    last_frame_end,
    open_video,
    origin_of,
    whole_frames,
)
from crowdfeel.media.images import MAX_PIXELS, UPRIGHT, reduction, too_large
from crowdfeel.media.sources import UnreadableError, unreadable_as

if TYPE_CHECKING:
    from av import VideoFrame

ROUNDING = 0.001
"""Containers round a frame's time to as much as a millisecond."""

LONGEST_STILL = 3600.0
"""A longer gap between two frames, like a step back, is a jump of the clock, as in joined files."""

SEEK_BEYOND = 5.0
"""A first frame that is wanted later than this many seconds is sought, not waited for."""

UNTAGGED = (0, 2, 3)
"""Colour matrices that say nothing of luma and chroma: RGB's, unspecified and reserved."""


class Frame(NamedTuple):
    """A decoded frame, not yet converted to RGB, and the seconds between which it is shown."""

    start: float
    end: float
    decoded: "VideoFrame"
    pixel_aspect: float = 1.0
    turn: Image.Transpose | None = None

    def image(self, at_least: int | None = None) -> Image.Image:
        """Convert it as a player would: to sRGB, with square pixels, and upright."""
        size = (max(1, round(self.decoded.width * self.pixel_aspect)), self.decoded.height)
        if math.prod(size) > MAX_PIXELS:
            raise too_large(MAX_PIXELS)
        width, height = (side // reduction(size, at_least) for side in size)
        with unreadable_as("a frame cannot be converted to RGB: {}"):
            image = Image.fromarray(_in_srgb(self.decoded, width, height))
        return image if self.turn is None else image.transpose(self.turn)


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
            self._frames, self._damage = frames_from(self._source, time), None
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

    with open_video(source) as (container, stream):
        origin = origin_of(container, stream)
        # The declared length may be the sound's, wrong, or missing, as in a browser's recording.
        with suppress(av.FFmpegError):
            container.seek(round(origin * MICROSECONDS) + (container.duration or 0))
            if (end := last_frame_end(container, stream)) > origin:
                return end - origin
    with open_video(source) as (container, stream):
        return max(0.0, last_frame_end(container, stream) - origin)


def check_moment(time: float, length: float = math.inf) -> None:
    """Raise ``UnreadableError`` unless ``time`` lies in a video of this ``length``."""
    if not 0 <= time < math.inf:
        raise UnreadableError(f"{time:g} s is not a time in the video")
    if time > length + SLACK:
        raise UnreadableError(f"{time:g} s is past the end of the video, at {length:.1f} s")


def frames_from(source: Path | bytes, first_wanted: float) -> Generator[Frame]:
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
    with open_video(source) as (container, stream):
        stream.codec_context.thread_type = "AUTO"
        origin = origin_of(container, stream)
        tick = float(stream.time_base or 0)
        usual = 1 / float(stream.guessed_rate or 25)
        aspect = float(stream.sample_aspect_ratio or 1)
        # AVI stores no presentation times, so those of reordered frames are only guesses.
        is_timed = not (container.format.name == "avi" and stream.codec_context.has_b_frames)
        if seek is not None:
            container.seek(round((origin + seek) * MICROSECONDS))
        frame = None
        for decoded in whole_frames(container, stream):
            stamp = decoded.time if is_timed else None
            if stamp is None and seek is not None and frame is None:
                return
            follows = 0.0 if frame is None else frame.end
            start = follows if stamp is None else stamp - origin
            if frame is not None and not -SLACK <= start - frame.start <= LONGEST_STILL:
                origin, start = origin + start - follows, follows
            end = start + min(decoded.duration * tick or usual, LONGEST_STILL)
            frame = Frame(start, end, decoded, aspect, frame.turn if frame else _turn(decoded))
            yield frame


def _in_srgb(frame: "VideoFrame", width: int, height: int) -> NDArray[np.uint8]:
    """FFmpeg scales, and applies the usual matrices. It leaves primaries and HDR as they are."""

    def scaled(**options: Any) -> Any:
        return frame.to_ndarray(width=width, height=height, interpolation="AREA", **options)

    space, matrix = (frame.color_primaries, frame.color_trc), _matrix(frame)
    if colour.is_like_srgb(*space) and (matrix is None or matrix in colour.LUMA_WEIGHTS):
        guess = {colour.BT709: "ITU709", colour.BT2020: "BT2020"}.get(matrix or 0)
        return scaled(format="rgb24", src_colorspace=guess)
    if matrix is None:
        return colour.to_srgb(scaled(format="rgb48le"), *space)
    # Between two equal matrices, whichever they are, luma and chroma are passed on.
    same = {"src_colorspace": "ITU709", "dst_colorspace": "ITU709"}
    samples = scaled(format="yuv444p16le", dst_color_range="MPEG", **same)
    return colour.to_srgb(samples, *space, matrix)


def _matrix(frame: "VideoFrame") -> int | None:
    """Return the frame's colour matrix, or else the one that players assume. RGB has none."""
    if frame.format.is_rgb or frame.format.has_palette:
        return None
    if frame.colorspace not in UNTAGGED:
        return frame.colorspace
    if frame.color_primaries == colour.BT2020:
        return colour.BT2020
    shorter, longer = sorted((frame.width, frame.height))
    return colour.BT709 if longer >= 1280 or shorter > 576 else colour.BT601


def _turn(frame: "VideoFrame") -> Image.Transpose | None:
    """Read the display matrix itself, since ``frame.rotation`` takes a mirror for a half turn."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return None
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    # EXIF numbers the same eight turns: 1 to 4 keep the axes, and 5 to 8 swap them.
    first, across, down = (1, a, d) if abs(a) >= abs(b) else (5, c, b)
    flips = [(False, False), (True, False), (True, True), (False, True)]
    return UPRIGHT.get(first + flips.index((across < 0, down < 0)))
