"""The videos that raters are sent: frames and sound, in a form that every browser takes.

They are made anew from what an encoder would see, so no tag or name of the file gets through.
"""

import heapq
from collections.abc import Iterator
from fractions import Fraction
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crowdfeel.files import is_out_of_room, written_atomically
from crowdfeel.media.container import open_video, origin_of
from crowdfeel.media.sources import UnreadableError
from crowdfeel.media.video import duration, frames_from
from crowdfeel.progress import track
from crowdfeel.study.running import RunningStudy
from crowdfeel.study.storage import Item, Study

if TYPE_CHECKING:
    from av import AudioFrame, VideoCodecContext, VideoFrame

VIDEO_SIDE = 1280
TICK = Fraction(1, 1000)
SAMPLE_RATE = 48_000


def video_of(study: Study, item: Item) -> Path:
    """Return where `convert_videos` puts an item. The folder is hidden, so it is no media."""
    return study.folder.absolute() / ".videos" / f"{item.digest}.mp4"


def convert_videos(running: RunningStudy) -> None:
    """Make the MP4 of each video that has none, and set aside those that cannot be read."""
    study = running.study
    videos = [item for item in study.items if item.seconds is not None and not item.is_gone]
    for item in track([v for v in videos if not video_of(study, v).exists()], "Converting videos"):
        try:
            with written_atomically(video_of(study, item)) as draft:
                convert_video(study.file_of(item), draft)
        except UnreadableError as error:
            running.set_aside(item.id, str(error))


def convert_video(source: Path, target: Path) -> None:
    """Write H.264 and AAC, with each frame at the time that crowdfeel gives it in ``source``."""
    import av

    with open_video(source) as (container, _):
        has_sound = any(stream.codec_context for stream in container.streams.audio)
    try:
        with av.open(target, "w", "mp4", options={"movflags": "+faststart"}) as output:
            video = output.add_stream("libx264", options={"preset": "veryfast", "bf": "0"})
            codec = video.codec_context
            codec.time_base, codec.thread_type = TICK, "AUTO"
            # These say that the colours are sRGB, with BT.709's matrix.
            codec.colorspace, codec.color_primaries, codec.color_trc = 1, 1, 13
            tracks: list[Any] = [zip(repeat(video), _frames(source, codec))]
            if has_sound:
                sound = output.add_stream("aac", SAMPLE_RATE, layout="stereo")
                tracks.append(zip(repeat(sound), _sound(source)))
            latest = {}
            for stream, frame in heapq.merge(*tracks, key=lambda each: each[1].time):
                output.mux(stream.encode(frame))
                latest[stream] = frame
            rest = [packet for stream in latest for packet in stream.encode()]
            for packet in rest:
                if packet.stream is video:  # The encoder forgets how long the last frame stays.
                    packet.duration = latest[video].duration
            output.mux(rest)
    except av.FFmpegError as error:
        if is_out_of_room(error):
            raise
        raise UnreadableError(f"it cannot be converted for browsers: {error.strerror}") from error


def _frames(source: Path, codec: "VideoCodecContext") -> Iterator["VideoFrame"]:
    """Yield upright frames of one size, which the first one sets for ``codec``."""
    import av

    ticks = -1
    for frame in frames_from(source, 0):
        image = frame.image(VIDEO_SIDE // 2)
        if ticks < 0:
            scale = min(1, VIDEO_SIDE / max(image.size))
            codec.width, codec.height = (max(2, int(side * scale) // 2 * 2) for side in image.size)
        converted = av.VideoFrame.from_image(image).reformat(
            codec.width, codec.height, "yuv420p", dst_colorspace="ITU709", interpolation="AREA"
        )
        # A player would start its clock at a first frame that comes late.
        ticks = 0 if ticks < 0 else max(ticks + 1, round(frame.start / TICK))
        converted.pts, converted.time_base = ticks, TICK
        converted.duration = max(1, round(frame.end / TICK) - ticks)
        yield converted
    if ticks < 0:
        raise UnreadableError("the video has no frames")


def _sound(source: Path) -> Iterator["AudioFrame"]:
    """Yield the sound on the pictures' clock and up to their end, with silence in its gaps."""
    import av.filter

    with open_video(source) as (container, video):
        stream = next(stream for stream in container.streams.audio if stream.codec_context)
        graph = av.filter.Graph()
        graph.link_nodes(
            graph.add_abuffer(template=stream),
            graph.add("asetpts", f"PTS-({origin_of(container, video):f})/TB"),
            graph.add("aresample", f"{SAMPLE_RATE}:async=1:first_pts=0"),
            graph.add("atrim", f"end={duration(source):f}"),
            graph.add("abuffersink"),
        ).configure()
        for frame in container.decode(stream):
            try:
                graph.push(frame)
                while True:
                    yield graph.pull()  # type: ignore[misc]
            except av.BlockingIOError:
                continue
            except av.EOFError:
                return
