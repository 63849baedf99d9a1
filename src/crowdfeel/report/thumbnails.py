"""Small copies of pictures to put inside a page. They hold pixels and nothing else."""

import base64
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from typing import NamedTuple

from joblib import cpu_count
from PIL import Image

from crowdfeel.media.images import shrunk
from crowdfeel.media.picture import Picture
from crowdfeel.media.reading import read_picture
from crowdfeel.media.sources import UnreadableError
from crowdfeel.progress import track

BYTES_IN_ALL = 30_000_000
"""The pictures of one page. As base64 they take a third more."""

LONGEST_SIDE = 512
LEAST_SIDE = 32
QUALITY = 72
USUAL_BYTES_PER_PIXEL = 0.13
"""Of a photo at this quality, counted over the square of its longer side."""


class Thumbnail(NamedTuple):
    """A ``data:`` address of the copy, or why the picture cannot be read."""

    uri: str | None
    problem: str | None = None


def thumbnails(pictures: Sequence[Picture]) -> list[Thumbnail]:
    """Return a copy of each picture. The more there are, the smaller each one is."""
    allowance = BYTES_IN_ALL // max(len(pictures), 1)
    with ThreadPoolExecutor(cpu_count()) as pool:
        copies = pool.map(lambda picture: _thumbnail(picture, allowance), pictures)
        return list(track(copies, "Making thumbnails", len(pictures)))


def jpeg_uri(image: Image.Image) -> str:
    return data_uri("image/jpeg", jpeg(image))


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _thumbnail(picture: Picture, allowance: int) -> Thumbnail:
    side = max(LEAST_SIDE, min(LONGEST_SIDE, int(math.sqrt(allowance / USUAL_BYTES_PER_PIXEL))))
    try:
        image = read_picture(picture, at_least=side * 2 // 3)
    except UnreadableError as error:
        return Thumbnail(None, str(error))
    image = shrunk(image, side)
    while len(content := jpeg(image)) > allowance and max(image.size) > LEAST_SIDE:
        side = int(0.95 * max(image.size) * math.sqrt(allowance / len(content)))
        image = shrunk(image, side)
    return Thumbnail(data_uri("image/jpeg", content))


def jpeg(image: Image.Image, quality: int = QUALITY) -> bytes:
    bare, file = image.copy(), BytesIO()
    bare.info = {}  # Pillow would carry a comment over by itself.
    bare.save(file, "JPEG", quality=quality, optimize=True)
    return file.getvalue()
