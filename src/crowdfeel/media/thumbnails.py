"""A picture at the small size that `copies` compares."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from crowdfeel.errors import InputError

THUMBNAIL = np.dtype([("grey", "u1", (48, 48)), ("colour", "u1", (3, 16, 16)), ("side", "<u2")])
"""A picture, with the side of a square of its size. All is 0 where the picture is not at hand."""

LARGE = 448
"""A side that large pictures may be decoded at. Any longer one counts as this."""

Thumbnails: TypeAlias = NDArray[np.void]


def thumbnail_of(image: Image.Image) -> bytes:
    """Return the bytes of a `THUMBNAIL`."""
    small = image.resize(THUMBNAIL["grey"].shape, Image.Resampling.BICUBIC).convert("YCbCr")
    colour = np.moveaxis(np.asarray(small.reduce(3)), -1, 0)
    side = min(round((image.width * image.height) ** 0.5), LARGE)
    return np.array((np.asarray(small)[..., 0], colour, side), THUMBNAIL).tobytes()


def stacked(thumbnails: Sequence[bytes | None]) -> Thumbnails | None:
    """Return one array, or None if there is no thumbnail, as for the moments of videos."""
    if not any(thumbnails):
        return None
    blank = bytes(THUMBNAIL.itemsize)
    return np.frombuffer(b"".join(each or blank for each in thumbnails), THUMBNAIL)


def as_text(thumbnail: bytes | None) -> str | None:
    """Return a cell that every format of table can hold."""
    return b64encode(thumbnail).decode() if thumbnail else None


def from_text(cell: object) -> bytes | None:
    """Undo `as_text`. An empty cell gives None."""
    if not isinstance(cell, str):
        return None
    with suppress(ValueError):
        if len(thumbnail := b64decode(cell)) == THUMBNAIL.itemsize:
            return thumbnail
    raise InputError(
        "The column 'thumbnail' in --media is not as `crowdfeel embed` wrote it. Run that again."
    )
