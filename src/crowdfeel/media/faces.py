"""Choosing a face, following it through a clip, and cropping it."""

import math
from collections.abc import Callable, Iterable

from PIL import Image

from crowdfeel.errors import InputError
from crowdfeel.media.picture import Box

FRAMING = "faces 1"
"""Part of the cache's keys. Change it whenever the detector or a rule here changes a crop."""

MARGIN = 1.4
"""The side of a crop, in sides of the face: room for the forehead and the chin."""

REACH = 1.0
"""How far a face may move between two steps, in its own widths."""

GROWTH = 1.5
"""By what factor a face may grow or shrink between two steps."""

PATIENCE = 2


class NoFaceError(InputError):
    """A picture shows no face, or not the one that is being followed."""

    def __init__(self, reason: str = "no face was found") -> None:
        super().__init__(reason)


Detector = Callable[[Image.Image, Box | None], Iterable[list[Box]]]
"""Gives the faces that ever dearer searches find: in the whole image, or close to a given box."""


class Follower:
    """Keeps to one face, starting with the largest.

    The same face is the one nearest to where it last was, within ``REACH`` and ``GROWTH``. Another
    takes its place only after it has been missing from ``PATIENCE`` steps in a row.
    """

    def __init__(self, detect: Detector) -> None:
        self._detect = detect
        self._last: Box | None = None
        self._missed = 0

    def find(self, image: Image.Image) -> Box | None:
        """Return the face in this image, and remember nothing of it."""
        if self._last is not None:
            for faces in self._detect(image, self._last):
                if same := _same(self._last, faces):
                    return same
            if self._missed < PATIENCE:
                return None
        return max(next(filter(None, self._detect(image, None)), []), key=side, default=None)

    def step(self, image: Image.Image) -> Box | None:
        """Return the face in this image, and look for it there from now on."""
        face = self.find(image)
        self._missed = self._missed + 1 if face is None else 0
        self._last = face or self._last
        return face


def crop_face(image: Image.Image, face: Box | None) -> Image.Image:
    """Cut a square around the bounds of a face's landmarks. It is black beyond the image.

    Raises:
        NoFaceError: If there is no face, or its bounds are empty or lie off the image.
    """
    if face is None or not all(map(math.isfinite, face)):
        raise NoFaceError
    (x, y), width = centre(face), round(MARGIN * side(face))
    if not (0 <= x < image.width and 0 <= y < image.height and 0 < width < 3 * max(image.size)):
        raise NoFaceError
    left, top = round(x - width / 2), round(y - width / 2)
    return image.crop((left, top, left + width, top + width))


def centre(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def square(middle: tuple[float, float], width: float) -> Box:
    x, y = middle
    return x - width / 2, y - width / 2, x + width / 2, y + width / 2


def side(box: Box) -> float:
    """Return the mean of width and height, which a turn of the head changes little."""
    return (box[2] - box[0] + box[3] - box[1]) / 2


def _same(last: Box, faces: list[Box]) -> Box | None:
    def distance(face: Box) -> float:
        return math.dist(centre(face), centre(last)) / side(last)

    alike = [face for face in faces if 1 / GROWTH <= side(face) / side(last) <= GROWTH]
    return min((face for face in alike if distance(face) <= REACH), key=distance, default=None)
