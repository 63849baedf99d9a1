"""A picture at the small size that `copies` compares."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from crowdfeel.errors import InputError

THUMBNAIL = np.dtype(
    [("grey", "u1", (72, 72)), ("colour", "u1", (3, 12, 12)), ("side", "<u2"), ("chroma", "u1")]
)
"""A picture, its shorter side and its strongest colour. All is 0 where it is not at hand."""

LARGE = 700
"""Any longer side counts as this. The thumbnail's own rounding then outweighs the picture's."""

BLUR = 0.55
"""In its own pixels. Without it, fine print would alias, and differently in a cropped copy."""

Thumbnails: TypeAlias = NDArray[np.void]


def thumbnail_of(image: Image.Image) -> bytes:
    """Return the bytes of a `THUMBNAIL`."""
    size = [3 * side for side in THUMBNAIL["grey"].shape]
    small = image.resize(size, Image.Resampling.BILINEAR).convert("YCbCr")
    # With the blur of the resizing, this comes to `BLUR`.
    grey = np.asarray(small.getchannel(0).filter(ImageFilter.GaussianBlur(1.55)))[1::3, 1::3]
    colour = np.moveaxis(np.asarray(small.reduce(18)), -1, 0)
    side = min(*image.size, LARGE)
    chroma = np.abs(np.array(small.getextrema()[1:]) - 128).max()
    return np.array((grey, colour, side, chroma), THUMBNAIL).tobytes()


def stacked(thumbnails: Sequence[bytes | None]) -> Thumbnails | None:
    """Return one array, or None if there is no thumbnail, as for the moments of videos."""
    if not any(thumbnails):
        return None
    blank = bytes(THUMBNAIL.itemsize)
    return np.frombuffer(b"".join(each or blank for each in thumbnails), THUMBNAIL)


def as_text(thumbnail: bytes | None) -> str | None:
    """Return a cell that every format of table can hold."""
    return b64encode(thumbnail).decode() if thumbnail else None


def from_column(cells: Iterable[object]) -> Thumbnails | None:
    """Return None unless `embed` wrote the cells. A user's own column may hold anything."""
    with suppress(InputError):
        return stacked([from_text(cell) for cell in cells])
    return None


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
