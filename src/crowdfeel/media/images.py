"""Still images, decoded as a viewer would show them: upright, opaque and in 8-bit sRGB."""

import os
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from PIL.JpegImagePlugin import JpegImageFile
from pillow_heif import open_heif, register_heif_opener

from crowdfeel.media import colour
from crowdfeel.media.picture import Box
from crowdfeel.media.sources import UnreadableError, open_source, unreadable_as
from crowdfeel.media.tiff import WHITE_IS_ZERO, PackedTiff

MAX_PIXELS = 120_000_000
MAX_JPEG_PIXELS = 250_000_000
"""Phones take photos of 200 megapixels, and a JPEG can be decoded at an eighth of its size."""

# Pillow knows many more, some of which it reads by running another program.
FORMATS = ["JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "TIFF", "AVIF", "HEIF", "JPEG2000"]
ENDINGS = (b"\xff\xd9", b"IEND\xaeB`\x82")
"""The last bytes of a whole JPEG and of a whole PNG."""

UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
"""By EXIF orientation. ``ImageOps.exif_transpose`` also rewrites tags, and fails on odd ones."""

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
# Pillow warns from its limit on and refuses twice as much, where our own limits stand in.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_JPEG_PIXELS)
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def open_image(source: Path | bytes, at_least: int | None = None) -> Image.Image:
    """Decode an image file, or its bytes, to upright RGB.

    Args:
        source: The file. Of an animation or several pages, the first is taken.
        at_least: Allows a quicker, smaller result whose shorter side is no less than this.

    Raises:
        UnreadableError: If it is missing, damaged, too large or no image.
    """
    with _opened(source) as stored:
        if at_least:
            stored.draft(None, (at_least, at_least))
        stored.load()
        turn = _turn_upright(stored)
        image = _opaque(_in_eight_bits(stored))
        if (factor := reduction(image.size, at_least)) > 1:
            image = image.reduce(factor)
        if profile := stored.info.get("icc_profile"):
            image = _in_srgb(image, profile)
        elif (space := _numbered_colour_space(stored, source)) and not colour.is_like_srgb(*space):
            image = Image.fromarray(colour.to_srgb(np.asarray(image.convert("RGB")), *space))
        else:
            image = image.convert("RGB")
        return image if turn is None else image.transpose(turn)


def check_image(source: Path | bytes) -> None:
    """Raise as ``open_image`` would, but trust a JPEG or PNG whose start and end are sound."""
    with _opened(source), open_source(source) as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 8))
        looks_whole = file.read().endswith(ENDINGS)
    if not looks_whole:
        open_image(source, at_least=1)


def check_header(source: Path | bytes, max_pixels: int) -> None:
    """Raise for a file that is no image or says that it is larger, and decode nothing."""
    with _opened(source, max_pixels):
        pass


def is_animated_gif(source: Path | bytes) -> bool:
    """Tell whether a second frame follows. What cannot be read says why when it is decoded."""
    with suppress(UnreadableError), _opened(source) as image:
        return image.format == "GIF" and getattr(image, "is_animated", False)
    return False


def too_large(max_pixels: int) -> UnreadableError:
    return UnreadableError(f"more than {max_pixels / 1e6:g} megapixels; save a smaller copy")


def reduction(size: tuple[int, int], at_least: int | None) -> int:
    """Return the largest whole factor that leaves the shorter side ``at_least`` long."""
    return max(1, min(size) // at_least) if at_least else 1


def shrunk(image: Image.Image, longest: int, box: Box | None = None) -> Image.Image:
    """Return the picture, or a box in it, with no side over ``longest`` and none under a pixel.

    Pillow's own ``thumbnail`` and ``crop`` round a thin picture away to nothing.
    """
    left, top, right, bottom = box or (0, 0, *image.size)
    sides = right - left, bottom - top
    width, height = (max(1, round(side * min(1, longest / max(sides)))) for side in sides)
    return image.resize((width, height), Image.Resampling.BICUBIC, box, reducing_gap=2)


@contextmanager
def _opened(source: Path | bytes, max_pixels: int | None = None) -> Iterator[Image.Image]:
    limit = max_pixels or MAX_JPEG_PIXELS
    with open_source(source) as file, unreadable_as("damaged: {}"):
        try:
            image = Image.open(file, formats=[*FORMATS, PackedTiff.format])
            if not (max_pixels or isinstance(image, JpegImageFile)):
                limit = MAX_PIXELS
            if image.width * image.height > limit:
                raise Image.DecompressionBombError
            yield image
        except Image.DecompressionBombError as error:
            raise too_large(limit) from error
        except UnidentifiedImageError as error:
            raise UnreadableError("not an image, or in a format that is not supported") from error


def _turn_upright(image: Image.Image) -> Image.Transpose | None:
    try:
        return UPRIGHT.get(image.getexif().get(Tag.Orientation, 1))
    except (SyntaxError, struct.error):  # Broken tags are no reason to lose sound pixels.
        return None


def _in_eight_bits(image: Image.Image) -> Image.Image:
    """Rescale deep grey, which Pillow would clip to white. It rescales deep colour itself."""
    if not image.mode.startswith(("I", "F")):
        return image
    tags, stored = getattr(image, "tag_v2", {}), np.asarray(image)
    if image.mode == "I" and tags and tags.get(Tag.SampleFormat, (1,))[0] == 1:
        stored = stored.view(np.uint32)  # Pillow holds unsigned samples as signed ones.
    values = np.nan_to_num(stored.astype(np.float32))
    # Up to 16 bits, samples declare their range. Wider ones get the narrowest usual one that fits.
    whites = [1, 255, 65535]
    if image.mode.startswith("I;16"):
        whites = [2 ** tags.get(Tag.BitsPerSample, (16,))[0] - 1]
        # A camera that pads its samples to 16 bits gives their own range beside that.
        if (most := np.max(tags.get(Tag.MaxSampleValue, 0))) in (1023, 4095, 16383):
            whites.insert(0, most)
    brightest = values.max()
    # Computed samples overshoot their white, and are then clipped as a viewer would.
    leeway = 2 if image.mode == "F" else 1
    values *= 255 / next((white for white in whites if brightest <= leeway * white), brightest)
    if tags.get(Tag.PhotometricInterpretation) == WHITE_IS_ZERO:
        values = 255 - values
    return Image.fromarray(values.round().clip(0, 255).astype(np.uint8))


def _opaque(image: Image.Image) -> Image.Image:
    """Lay the image on white, as a page would. The result is in mode L, RGB or CMYK."""
    if image.has_transparency_data:
        layer = image.convert("RGBA")
        page = Image.new("RGB", image.size, "white")
        page.paste(layer, mask=layer)
        return page
    return image if image.mode in ("L", "RGB", "CMYK") else image.convert("RGB")


def _numbered_colour_space(image: Image.Image, source: Path | bytes) -> tuple[int, int] | None:
    """Return the primaries and the transfer in the ``nclx`` box of a HEIF or an AVIF."""
    box = image.info.get("nclx_profile")
    if image.format == "AVIF":  # Pillow keeps the box to itself, but the container is HEIF's.
        with open_source(source) as file, suppress(ValueError, RuntimeError, SyntaxError):
            box = open_heif(file).info.get("nclx_profile")
    return (box["color_primaries"], box["transfer_characteristics"]) if box else None


def _in_srgb(image: Image.Image, profile: bytes) -> Image.Image:
    transform = _transform_to_srgb(profile, image.mode)
    return image.convert("RGB") if transform is None else transform.apply(image)


@lru_cache(maxsize=16)
def _transform_to_srgb(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Return None for a profile that changes nothing, or that a viewer would ignore as broken."""
    try:
        stored = ImageCms.getOpenProfile(BytesIO(profile))
        if ImageCms.getProfileDescription(stored).startswith("sRGB"):
            return None
        return ImageCms.buildTransform(stored, ImageCms.createProfile("sRGB"), mode, "RGB")
    except ImageCms.PyCMSError:
        return None
