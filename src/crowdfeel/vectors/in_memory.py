"""Pictures that a program holds: Pillow images, NumPy arrays, bytes, open files and image cells."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import IO, Any, BinaryIO, TypeAlias

import numpy as np
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.ImageFile import ImageFile
from PIL.JpegImagePlugin import JpegImageFile

from crowdfeel.errors import InputError, first_line
from crowdfeel.media.picture import Picture

Cell: TypeAlias = Mapping[str, Any]
"""An image as Hugging Face data sets hold it: its ``bytes``, its ``path`` or both."""

InMemory: TypeAlias = Image.Image | np.ndarray | bytes | bytearray | memoryview | BinaryIO | Cell

CHANNELS = (1, 3, 4)


def is_in_memory(source: object) -> bool:
    if isinstance(source, np.ndarray):
        return source.dtype.kind not in "OUST"  # Those hold paths, or other inputs.
    if isinstance(source, Image.Image | bytes | bytearray | memoryview):
        return True
    if isinstance(source, Mapping):
        return set(source) in ({"bytes"}, {"bytes", "path"})
    return callable(getattr(source, "read", None))


def pictures_from(source: Any, first_number: int) -> list[Picture]:
    """Return its pictures as the bytes of files. One without a file's name gets its number."""
    if isinstance(source, Mapping):
        return [_picture_in_cell(source, first_number)]
    name = getattr(source, "filename", None) or getattr(source, "name", None)
    name = os.fsencode(name).decode(errors="backslashreplace") if isinstance(name, str) else ""
    files: Iterable[bytes]
    if isinstance(source, np.ndarray):
        files = map(_as_file, _images_in(source, f"Input {first_number}"))
    elif isinstance(source, Image.Image):
        files = [_pillow_content(source, name or f"Input {first_number}")]
    elif isinstance(source, bytes | bytearray | memoryview):
        files = [bytes(source)]
    else:
        files = [_content(source, name or f"Input {first_number}")]
    return [Picture(name or str(number), file) for number, file in enumerate(files, first_number)]


def _picture_in_cell(cell: Cell, number: int) -> Picture:
    content, path = cell["bytes"], str(cell.get("path") or "")
    if isinstance(content, bytes | bytearray | memoryview):
        return Picture(path or str(number), bytes(content))
    if content is not None:
        raise InputError(
            f'Input {number} has a {type(content).__name__} under "bytes". '
            "Give the bytes of one image file there, and several images as a list of such cells."
        )
    return Picture(path or str(number), Path(path) if path else b"")


def _pillow_content(image: Image.Image, name: str) -> bytes:
    """Return a file of its pixels. An untouched JPEG gives its own, to be decoded as a path is."""
    if isinstance(image, ImageFile) and image.tile and image.fp is None:
        raise InputError(
            f"{name} was closed before its pixels were read. "
            "Pass the image while it is open, or call its load() before it is closed."
        )
    try:
        if file := _untouched_jpeg(image):
            place = file.tell()
            file.seek(0)
            content = file.read()
            file.seek(place)
            return content
        image.load()
        return _as_file(image)
    except Exception as error:  # Decoders raise errors of every type.
        raise InputError(
            f"{name} cannot be read ({first_line(error)}). Pass a whole image that is still open."
        ) from error


def _untouched_jpeg(image: Image.Image) -> IO[bytes] | None:
    """Return a JPEG's file, unless it is decoded already, has a `draft` or is at a later frame."""
    if (
        isinstance(image, JpegImageFile)
        and image.tile
        and not (image.decoderconfig or image.tell())
    ):
        return image.fp
    return None


def _as_file(image: Image.Image) -> bytes:
    # What was made from an opened file keeps its tags, even if it has been turned since.
    turn = image.getexif().get(Tag.Orientation) if image.format else None
    tags = {Tag.Orientation: turn} if turn else {}
    # An opened TIFF would read its file again, which may be closed, and keep a lossy compression.
    image.copy().save(file := BytesIO(), "TIFF", compression="raw", tiffinfo=tags)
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
