"""Pictures that a program holds: Pillow images, NumPy arrays, bytes and open files."""

import os
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag

from crowdfeel.errors import InputError, first_line
from crowdfeel.media.picture import Picture

InMemory: TypeAlias = Image.Image | np.ndarray | bytes | bytearray | memoryview | BinaryIO

CHANNELS = (1, 3, 4)


def is_in_memory(source: object) -> bool:
    if isinstance(source, np.ndarray):
        return source.dtype.kind not in "OUST"  # Those hold paths, or other inputs.
    if isinstance(source, Image.Image | bytes | bytearray | memoryview):
        return True
    return callable(getattr(source, "read", None))


def pictures_from(source: Any, first_number: int) -> list[Picture]:
    """Return its pictures as the bytes of files. One without a file's name gets its number."""
    name = getattr(source, "filename", None) or getattr(source, "name", None)
    name = os.fsencode(name).decode(errors="backslashreplace") if isinstance(name, str) else ""
    files: Iterable[bytes]
    if isinstance(source, np.ndarray):
        files = map(_as_file, _images_in(source, f"Input {first_number}"))
    elif isinstance(source, Image.Image):
        files = [_as_file(source)]
    elif isinstance(source, bytes | bytearray | memoryview):
        files = [bytes(source)]
    else:
        files = [_content(source, name or f"Input {first_number}")]
    return [Picture(name or str(number), file) for number, file in enumerate(files, first_number)]


def _as_file(image: Image.Image) -> bytes:
    image.load()
    # What was made from an opened file keeps its tags, even if it has been turned since.
    turn = image.getexif().get(Tag.Orientation) if image.format else None
    image.save(file := BytesIO(), "TIFF", tiffinfo={Tag.Orientation: turn} if turn else {})
    return file.getvalue()


def _content(file: Any, name: str) -> bytes:
    """Read a file from its start, as Pillow does, or what is left of a stream."""
    with suppress(AttributeError, OSError, ValueError):
        file.seek(0)
    try:
        if isinstance(file.read(0), str):
            raise InputError(f'{name} is open as text. Open it with the mode "rb".')
        return bytes(file.read())
    except InputError:
        raise
    except (OSError, ValueError) as error:
        raise InputError(
            f'{name} cannot be read ({first_line(error)}). Keep it open, with the mode "rb".'
        ) from error


def _images_in(array: np.ndarray, name: str) -> Iterable[Image.Image]:
    shape = array.shape
    if array.ndim == 2 or (array.ndim == 3 and shape[2] in CHANNELS):
        array = array[np.newaxis]
    elif array.ndim == 3 and shape[0] in CHANNELS[1:]:
        raise InputError(
            f"{name} has the shape {shape}, which may be channels or grey pictures. For one "
            "picture pass array.transpose(1, 2, 0), and for several list(array)."
        )
    if array.ndim == 3 and array.shape[2] != 2:  # Two may as well be grey and its alpha.
        array = array[..., np.newaxis]
    if array.ndim != 4 or array.shape[3] not in CHANNELS or not array.size:
        raise InputError(
            f"{name} has the shape {shape}. A picture is height x width, or height x width x 1, 3 "
            "or 4 for grey, RGB or RGBA. A stack of pictures has one more axis in front."
        )
    is_share = array.dtype.kind in "fb" and array.min() >= 0 and array.max() <= 1
    if array.dtype != np.uint8 and not is_share:
        raise InputError(
            f"{name} is an array of {array.dtype}, from {array.min():g} to {array.max():g}. "
            "Pixels are uint8 from 0 to 255, or floats from 0 to 1."
        )
    for pixels in array[..., 0] if array.shape[3] == 1 else array:
        yield Image.fromarray(np.rint(255.0 * pixels).astype(np.uint8) if is_share else pixels)
