"""From a picture to its pixels, be it a still or a frame, whole or cropped to the face."""

from contextlib import closing
from pathlib import Path

from PIL import Image

from crowdfeel.media.detector import detect_faces
from crowdfeel.media.faces import Follower, crop_face
from crowdfeel.media.finding import is_video
from crowdfeel.media.images import open_image
from crowdfeel.media.picture import Box, Picture
from crowdfeel.media.sources import open_source, unreadable_as
from crowdfeel.media.video import Frame, Video, check_moment

DECODING = "decoding 2"
"""Part of the cache's keys. Change it whenever the same file would give other pixels."""

UNCHANGED_SINCE = {"decoding 1": (b"\xff\xd8", b"\x89PNG", b"RIFF", b"GIF8", b"BM")}
"""The first bytes of images that an earlier decoding gave the same pixels, whose vectors hold."""


def decoding_of(image: Path | bytes) -> str:
    """Return the earliest ``DECODING`` that gave an image the pixels which it has today."""
    with open_source(image) as file, unreadable_as("{}"):
        start = file.read(8)
    return next((old for old, kept in UNCHANGED_SINCE.items() if start.startswith(kept)), DECODING)


def read_picture(picture: Picture, faces: bool = False, at_least: int | None = None) -> Image.Image:
    """Return the pixels that an encoder is given. A video without a time gives its first frame.

    Args:
        picture: The still or the frame.
        faces: Whether to crop to the picture's landmarks, or else to a detected face.
        at_least: Allows a quicker, smaller result whose shorter side is no less than this.

    Raises:
        UnreadableError: If the file is missing or damaged.
        NoFaceError: If a face is wanted and there is none.
    """
    if is_video(picture):
        with closing(Clip(picture.source, faces, at_least)) as clip:
            return clip.at(picture.time or 0.0, picture.face)
    if not faces:
        return open_image(picture.source, at_least)
    image = open_image(picture.source)
    return crop_face(image, picture.face or Follower(detect_faces).find(image))


class Clip:
    """The pictures of one video, asked for in the order of time. Only those are converted to RGB.

    The face is followed from the start in steps of one second, whichever frames are asked for. So a
    frame's crop depends on the video alone, and is the same in training and at any sampling rate.

    Attributes:
        latest: The last image returned, which is returned again while nothing changes.
    """

    def __init__(self, source: Path | bytes, faces: bool, at_least: int | None) -> None:
        self.latest: Image.Image | None = None
        self._latest_of: tuple[float, Box | None] | None = None
        self._faces = faces
        self._at_least = None if faces else at_least
        self._video = Video(source)
        self._converted: tuple[Frame, Image.Image] | None = None
        self._follower = Follower(detect_faces)
        self._next_step = 0
        self._found: tuple[float, Box | None] | None = None

    @property
    def end(self) -> float | None:
        """When the video ends, if it has been read that far."""
        return self._video.end

    def at(self, time: float, face: Box | None = None) -> Image.Image:
        """Return what is on screen at ``time``. It raises as ``read_picture`` does."""
        if self._faces and face is None:
            face = self._followed_face(time)
        frame = self._video.frame_at(time)
        if self.latest is None or self._latest_of != (frame.start, face):
            image = self._image(frame)
            self.latest = crop_face(image, face) if self._faces else image
            self._latest_of = frame.start, face
        return self.latest

    def close(self) -> None:
        self._video.close()

    def _followed_face(self, time: float) -> Box | None:
        check_moment(time)
        while self._next_step <= time:
            frame = self._video.frame_at(self._next_step)
            self._found = frame.start, self._follower.step(self._image(frame))
            self._next_step += 1
        frame = self._video.frame_at(time)
        if self._found is None or self._found[0] != frame.start:
            self._found = frame.start, self._follower.find(self._image(frame))
        return self._found[1]

    def _image(self, frame: Frame) -> Image.Image:
        if self._converted is None or self._converted[0] is not frame:
            self._converted = frame, frame.image(self._at_least)
        return self._converted[1]
