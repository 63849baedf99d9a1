"""The face detector built into dlib, asked only where and at the scale that is needed."""

import math
import threading
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from PIL import Image

from crowdfeel.extras import require
from crowdfeel.media.faces import GROWTH, REACH, centre, side, square
from crowdfeel.media.picture import Box

WINDOW = 72.5
"""The side in pixels of the smallest face that the detector sees."""

STEP = 1.2
"""The ratio between one size of face that the detector tries and the next."""

LENIENCE = 0.3
"""How much weaker a match may be in the very place where the face just was."""

SEARCHED_PIXELS = (300_000, 1_200_000)
"""The sizes to which a whole image is scaled. The second serves only if the first shows no face."""

MAX_ZOOM = 3.0

DROP = 0.09
"""How far the centre of a face's 68 landmarks lies below that of the detector's box, in sides."""

_ONE_AT_A_TIME = threading.Lock()


def detect_faces(image: Image.Image, near: Box | None = None) -> Iterator[list[Box]]:
    """Yield the faces that ever dearer searches find, as the bounds their landmarks would have.

    Args:
        image: Where to search.
        near: Limits the search to faces that could be this one, a little later.
    """
    if near is None:
        whole = (0, 0, image.width, image.height)
        zooms = (math.sqrt(pixels / (image.width * image.height)) for pixels in SEARCHED_PIXELS)
        for zoom in sorted({min(zoom, MAX_ZOOM) for zoom in zooms}):
            yield _search(image, whole, zoom)
    else:
        # At a size that the detector tries, a face that has not changed keeps its size.
        (x, y), width = centre(near), side(near)
        middle, zoom = (x, y - DROP * width), STEP * WINDOW / width
        yield _search(image, square(middle, 1.8 * width), zoom, LENIENCE)
        yield _search(image, square(middle, (2 * REACH + GROWTH) * width), STEP * zoom)


def _search(image: Image.Image, region: Box, zoom: float, lenience: float = 0.0) -> list[Box]:
    """Search a region of the image, scaled by ``zoom``."""
    left, top = max(region[0], 0), max(region[1], 0)
    right, bottom = min(region[2], image.width), min(region[3], image.height)
    size = round((right - left) * zoom), round((bottom - top) * zoom)
    if min(size) < WINDOW / 2:
        return []
    scaled = image.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom))
    with _ONE_AT_A_TIME:  # The detector keeps the image that it is scanning inside itself.
        found, _, _ = _detector().run(np.array(scaled.convert("L")), 0, -lenience)
    faces = []
    for box in found:
        x, y, width = box.dcenter().x, box.dcenter().y, box.width()
        middle = left + x / zoom, top + (y + DROP * width) / zoom
        faces.append(square(middle, width / zoom))
    return faces


@cache
def _detector() -> Any:
    return require("dlib", "faces").get_frontal_face_detector()
