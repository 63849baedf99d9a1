import os
import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps

from crowdfeel.media.images import check_header, check_image, open_image
from crowdfeel.media.sources import UnreadableError

QUARTERS = np.array([[(200, 30, 30), (30, 200, 30)], [(30, 30, 200), (230, 230, 40)]], np.uint8)
FORMATS = ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF"]


def picture(width=96, height=64):
    return Image.fromarray(QUARTERS).resize((width, height), Image.Resampling.NEAREST)


def saved(image, format, **options):
    file = BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def gap(image, other):
    assert (image.mode, image.size) == ("RGB", other.size)
    return np.abs(np.asarray(image, float) - np.asarray(other.convert("RGB"), float)).mean()


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_the_same_picture_whatever_its_suffix(format, tmp_path):
    file = tmp_path / "picture.jpg"
    file.write_bytes(saved(picture(), format))
    check_image(file)
    assert gap(open_image(file), picture()) < 6


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_once(format, orientation):
    tagged = picture()
    tagged.getexif()[ExifTags.Base.Orientation] = orientation
    file = saved(picture(), format, exif=tagged.getexif().tobytes())
    assert gap(open_image(file), ImageOps.exif_transpose(tagged)) < 6


def test_broken_exif_does_not_cost_the_picture():
    assert gap(open_image(saved(picture(), "PNG", exif=b"Exif\0\0nonsense")), picture()) == 0


@pytest.mark.parametrize(
    ("mode", "format"), [("L", "JPEG"), ("1", "PNG"), ("P", "PNG"), ("CMYK", "JPEG"), ("LA", "PNG")]
)
def test_other_modes_become_rgb(mode, format):
    image = picture().convert(mode)
    assert gap(open_image(saved(image, format)), image) < 4


@pytest.mark.parametrize("mode", ["RGBA", "P"])
def test_what_is_transparent_is_white_whatever_colour_it_hides(mode):
    layer = Image.new("RGBA", (8, 8), (200, 0, 0, 0))
    layer.putpixel((0, 0), (0, 0, 255, 255))
    image = open_image(saved(layer.quantize() if mode == "P" else layer, "PNG"))
    assert (image.getpixel((0, 0)), image.getpixel((4, 4))) == ((0, 0, 255), (255, 255, 255))


@pytest.mark.parametrize(
    ("dtype", "white", "format"),
    [("<u2", 65535, "PNG"), (">u2", 65535, "TIFF"), ("<u2", 65535, "PPM"), ("f4", 1, "TIFF")],
)
def test_deep_grey_is_scaled_not_clipped(dtype, white, format):
    grey = picture().convert("L")
    deep = Image.fromarray((np.asarray(grey) / 255 * white).astype(dtype))
    assert gap(open_image(saved(deep, format)), grey) == 0


@pytest.mark.parametrize("white", [1, 255])
def test_floats_that_overshoot_their_white_are_clipped(white):
    values = np.linspace(-0.03, 1.03, 400, dtype="f4").reshape(20, 20)
    seen = np.asarray(open_image(saved(Image.fromarray(values * white), "TIFF")))[..., 0]
    assert np.abs(seen - 255 * values.clip(0, 1)).max() < 0.51


def test_a_colour_profile_is_obeyed_and_a_broken_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    swapped = swapped.replace("sRGB".encode("utf-16-be"), "sBGR".encode("utf-16-be"))
    stored = Image.merge("RGB", picture().split()[::-1])
    assert gap(open_image(saved(stored, "PNG", icc_profile=swapped)), picture()) < 1
    assert gap(open_image(saved(picture(), "PNG", icc_profile=b"nonsense")), picture()) == 0


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
@pytest.mark.parametrize(("at_least", "size"), [(100, (150, 100)), (250, None), (401, (1200, 800))])
def test_only_a_far_larger_picture_is_reduced(format, at_least, size):
    image = open_image(saved(picture(1200, 800), format), at_least)
    assert at_least <= image.height < 2 * at_least
    assert size in (None, image.size)
    assert gap(image, picture(*image.size)) < 3


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("read", [open_image, check_image])
def test_a_truncated_file_is_never_padded(format, read):
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    whole = saved(Image.fromarray(noise), format)
    with pytest.raises(UnreadableError):
        read(whole[: len(whole) * 3 // 4])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(("side", "limit"), [(11_000, 120), (60_000, 250)])
def test_too_many_pixels_are_refused_from_the_header(side, limit):
    small = saved(picture(), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + small[24:29]
    huge = small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]
    with pytest.raises(UnreadableError, match=f"{limit} megapixels"):
        open_image(huge)


def test_a_photo_of_200_megapixels_is_decoded_small():
    photo = saved(Image.new("L", (16_320, 12_240), 90), "JPEG")
    image = open_image(photo, at_least=448)
    assert (min(image.size), image.getpixel((0, 0))) == (510, (90, 90, 90))


def test_a_caller_can_set_a_lower_limit():
    with pytest.raises(UnreadableError, match="than 1 megapixels"):
        check_header(saved(picture(1001, 1000), "PNG"), max_pixels=10**6)


def test_what_is_no_image_says_what_it_is(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "page.jpg").write_text("<html>Not found</html>")
    reasons = {"empty.jpg": "empty", "page.jpg": "not an image", "gone": "no such", ".": "folder"}
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe.jpg")
        reasons["pipe.jpg"] = "not a regular file"
    for name, reason in reasons.items():
        with pytest.raises(UnreadableError, match=reason):
            open_image(tmp_path / name)


@pytest.mark.filterwarnings("ignore")
@given(
    st.sampled_from(["JPEG", "PNG", "GIF", "BMP"]), st.integers(30, 10**4), st.binary(max_size=8)
)
def test_any_damage_gives_a_picture_or_a_reason(format, place, damage):
    file = bytearray(saved(picture(), format))
    place %= len(file)
    file[place : place + len(damage)] = damage
    try:
        assert open_image(bytes(file)).mode == "RGB"
    except UnreadableError as error:
        assert str(error)
