"""A video file's packets and clock: where it starts, where it ends, and whether it is whole."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from crowdfeel.media.images import MAX_PIXELS, too_large
from crowdfeel.media.sources import UnreadableError, open_source, unreadable_as

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

MICROSECONDS = 1_000_000

SLACK = 0.5
"""By how many seconds a sound video's declared length may exceed what it shows."""

# These hold their pictures themselves, where a playlist in disguise would open other files.
CONTAINERS = "mov,matroska,avi,asf,flv,ogg,mpeg,mpegts,mpegvideo,h264,hevc,m4v,gif"


@contextmanager
def open_video(source: Path | bytes) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    """Open a file and its main video track, turning every error into ``UnreadableError``."""
    import av

    with open_source(source) as file:
        with unreadable_as("not a video, or cut off before its index"):
            container = av.open(file, "r", container_options={"format_whitelist": CONTAINERS})
        with unreadable_as("the video is damaged"), container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise UnreadableError("it has no video track in a format that is supported")
            if stream.codec_context.width * stream.codec_context.height > MAX_PIXELS:
                raise too_large(MAX_PIXELS)
            yield container, stream


def whole_frames(container: "InputContainer", stream: "VideoStream") -> Iterator["VideoFrame"]:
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


def origin_of(container: "InputContainer", stream: "VideoStream") -> float:
    """Return the timestamp that a player shows as 0:00."""
    first_frame = float((stream.start_time or 0) * (stream.time_base or 0))
    first_of_any = (container.start_time or 0) / MICROSECONDS
    # Sound encoders start a few hundredths of a second early, which is no part of the recording.
    return first_frame if first_frame - first_of_any < 0.1 else first_of_any


def _declared_end(container: "InputContainer") -> float | None:
    if not container.duration:
        return None
    counts_from_zero = container.format.name.startswith(("matroska", "flv", "asf"))
    return (
        container.duration + (0 if counts_from_zero else container.start_time or 0)
    ) / MICROSECONDS


def last_frame_end(container: "InputContainer", stream: "VideoStream") -> float:
    """Read on to the end without decoding, and return the timestamp at which the pictures stop."""
    return max(map(_end_of, container.demux(stream)), default=-math.inf)


def _end_of(packet: "Packet") -> float:
    ticks = packet.dts if packet.pts is None else packet.pts
    if ticks is None:
        return -math.inf
    return float((ticks + (packet.duration or 0)) * (packet.time_base or 0))
