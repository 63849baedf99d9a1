"""Files of flat patches, against other libraries' colours and the standards' own formulas."""

import struct
from io import BytesIO

import av
import numpy as np
import pytest
from PIL import Image, ImageCms
from scipy.interpolate import CubicHermiteSpline

from crowdfeel.media.images import open_image
from crowdfeel.media.picture import Picture
from crowdfeel.media.reading import read_picture
from crowdfeel.media.sources import UnreadableError

COLOURS = np.array([(200, 60, 50), (90, 170, 80), (70, 90, 200), (224, 172, 140), (128, 128, 128)])
WEIGHTS = {"601": (0.299, 0.587, 0.114), "709": (0.2126, 0.7152, 0.0722)}
WEIGHTS["2020"] = (0.2627, 0.678, 0.0593)
BT2020_OF_BT709 = [[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]]
"""As BT.2087 prints it."""


def light_of(levels):
    coded = np.asarray(levels) / 255
    return np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


def levels_of(light):
    return np.interp(light, light_of(np.arange(256)), np.arange(256))


def pq(nits):
    power = (np.asarray(nits) / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(nits):
    display = np.asarray(nits) / 1000
    scene = display * (display @ WEIGHTS["2020"])[:, None] ** (-0.2 / 1.2)
    bright = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), bright)


def luma_and_chroma(rgb, standard):
    red, _, blue = weights = WEIGHTS[standard]
    luma = rgb @ weights
    return np.c_[luma, (rgb[:, 2] - luma) / (2 - 2 * blue), (rgb[:, 0] - luma) / (2 - 2 * red)]


def centres(image, count):
    places = ((np.arange(count) + 0.5) * image.width / count).astype(int)
    return np.asarray(image)[image.height // 2, places].astype(int)


def played(signal, size=(160, 32), full_range=False, **tags):
    """Write luma and chroma as a lossless video of 10 bits, and return the patches as read."""
    levels = signal * 1023 + (0, 512, 512) if full_range else signal * (876, 896, 896)
    levels = levels if full_range else levels + np.array((64, 512, 512))
    frame = av.VideoFrame(*size, "yuv444p10le")
    for plane, values in zip(frame.planes, levels.round().T, strict=True):
        row = values[(np.arange(plane.line_size // 2) * len(values) // size[0]) % len(values)]
        plane.update(np.tile(row.astype("<u2"), size[1]).tobytes())
    file = BytesIO()
    with av.open(file, "w", "matroska") as container:
        stream = container.add_stream("ffv1", rate=1)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = *size, frame.format.name
        for name, value in (tags | {"color_range": 1 + full_range}).items():
            setattr(codec, name, value)
            setattr(frame, name, value)
        container.mux([*stream.encode(frame), *stream.encode()])
    return centres(read_picture(Picture("a.mkv", file.getvalue()), at_least=32), len(signal))


@pytest.mark.parametrize(
    ("size", "standard", "tags"),
    [
        ((1280, 720), "709", {}),
        ((720, 1280), "709", {}),
        ((1280, 536), "709", {}),
        ((720, 576), "601", {}),
        ((480, 640), "601", {}),
        ((1280, 720), "601", {"colorspace": 6}),
        ((160, 32), "709", {"colorspace": 1}),
    ],
)
def test_a_video_without_a_matrix_gets_that_of_its_size(size, standard, tags):
    signal = luma_and_chroma(COLOURS / 255, standard)
    np.testing.assert_allclose(played(signal, size, **tags), COLOURS, atol=2)


@pytest.mark.parametrize("full_range", [False, True])
@pytest.mark.parametrize("matrix", [9, 2])
def test_wide_primaries_are_converted(matrix, full_range):
    wide = levels_of(light_of(COLOURS) @ np.transpose(BT2020_OF_BT709)) / 255
    tags = {"colorspace": matrix, "color_primaries": 9, "color_trc": 14}
    shown = played(luma_and_chroma(wide, "2020"), full_range=full_range, **tags)
    np.testing.assert_allclose(shown, COLOURS, atol=2)


def test_constant_luminance_is_decoded():
    rgb = COLOURS / 255
    light = ((rgb + 0.099) / 1.099) ** (1 / 0.45)
    luma = 1.099 * (light @ WEIGHTS["2020"]) ** 0.45 - 0.099
    blue, red = rgb[:, 2] - luma, rgb[:, 0] - luma
    blue, red = blue / np.where(blue <= 0, 1.9404, 1.5816), red / np.where(red <= 0, 1.7184, 0.9936)
    np.testing.assert_allclose(played(np.c_[luma, blue, red], colorspace=10), COLOURS, atol=1)


def test_ycgco_is_decoded():
    red, green, blue = COLOURS.T / 255
    signal = np.c_[green / 2 + (red + blue) / 4, green / 2 - (red + blue) / 4, (red - blue) / 2]
    shown = played(signal * (1, 219 / 224, 219 / 224), colorspace=8)
    np.testing.assert_allclose(shown, COLOURS, atol=1)


def test_an_unknown_matrix_is_named_and_not_guessed():
    with pytest.raises(UnreadableError, match="colour matrix, 11"):
        played(np.zeros((1, 3)), colorspace=11)


HDR = pytest.mark.parametrize(("transfer", "encode"), [(16, pq), (18, hlg)])


@HDR
def test_hdr_below_the_knee_looks_as_it_does_in_sdr(transfer, encode):
    dim = COLOURS * 0.7
    nits = 203 * light_of(dim) @ np.transpose(BT2020_OF_BT709)
    signal = luma_and_chroma(encode(nits), "2020")
    shown = played(signal, colorspace=9, color_primaries=9, color_trc=transfer)
    np.testing.assert_allclose(shown, dim, atol=2)


@HDR
def test_highlights_follow_the_spline_of_bt2390(transfer, encode):
    nits = np.array([100, 203, 300, 500, 1000])
    most = pq(203) / pq(1000)
    knee = 1.5 * most - 0.5
    rolled = CubicHermiteSpline([knee, 1], [knee, most], [1, 0])(pq(nits) / pq(1000)) * pq(1000)
    expected = levels_of(np.interp(rolled, pq(np.arange(1000)), np.arange(1000)) / 203)
    signal = luma_and_chroma(encode(np.outer(nits, [1, 1, 1])), "2020")
    shown = played(signal, colorspace=9, color_primaries=9, color_trc=transfer)
    np.testing.assert_allclose(shown, np.outer(expected, [1, 1, 1]), atol=1)


def test_a_highlight_keeps_its_hue():
    nits = 4000 * light_of([(255, 140, 60)]) @ np.transpose(BT2020_OF_BT709)
    shown = played(luma_and_chroma(pq(nits), "2020"), colorspace=9, color_primaries=9, color_trc=16)
    np.testing.assert_allclose(shown, [(255, 140, 60)], atol=2)


def test_ictcp_is_decoded():
    red, green, blue = (203 * light_of(COLOURS * 0.7) @ np.transpose(BT2020_OF_BT709)).T
    long = pq((1688 * red + 2146 * green + 262 * blue) / 4096)
    medium = pq((683 * red + 2951 * green + 462 * blue) / 4096)
    short = pq((99 * red + 309 * green + 3688 * blue) / 4096)
    tritan = (6610 * long - 13613 * medium + 7003 * short) / 4096
    protan = (17933 * long - 17390 * medium - 543 * short) / 4096
    signal = np.c_[(long + medium) / 2, tritan, protan]
    shown = played(signal, colorspace=14, color_primaries=9, color_trc=16)
    np.testing.assert_allclose(shown, COLOURS * 0.7, atol=2)


def tagged(levels, format, primaries, transfer=13):
    image, file = (
        Image.fromarray(np.uint8([np.round(levels)]).repeat(32, 0).repeat(32, 1)),
        BytesIO(),
    )
    image.save(file, format, quality=100, color_primaries=1, transfer_characteristics=13)
    usual = b"nclx\0\x01\0\x0d"
    assert usual in file.getvalue()
    return file.getvalue().replace(usual, b"nclx" + struct.pack(">HH", primaries, transfer))


COLORANTS = {
    12: [(0.5151, 0.2412, -0.0011), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)],
    11: [(0.4862, 0.2267, -0.0008), (0.3239, 0.7103, 0.0432), (0.1542, 0.063, 0.7825)],
    9: [(0.6735, 0.279, -0.0019), (0.1657, 0.6753, 0.03), (0.125, 0.0456, 0.7968)],
}
"""Red, green and blue as the ICC profiles of Display P3, DCI-P3 and BT.2020 give them."""


@pytest.mark.parametrize("format", ["HEIF", "AVIF"])
@pytest.mark.parametrize("primaries", COLORANTS)
def test_an_nclx_box_gives_the_colours_that_little_cms_does(format, primaries):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
    profile = bytearray(srgb.tobytes())
    for tag, colorant in zip((b"rXYZ", b"gXYZ", b"bXYZ"), COLORANTS[primaries], strict=True):
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(65536 * part) for part in colorant))
    stored = open_image(tagged(COLOURS, format, 1))
    expected = centres(ImageCms.profileToProfile(stored, BytesIO(profile), srgb), 5)
    assert np.abs(expected - COLOURS).max() > 10
    shown = centres(open_image(tagged(COLOURS, format, primaries)), 5)
    np.testing.assert_allclose(shown, expected, atol=1)


@pytest.mark.parametrize("format", ["HEIF", "AVIF"])
def test_an_hdr_photo_is_tone_mapped(format):
    greys = np.outer([20, 80, 140], [1, 1, 1])
    shown = open_image(tagged(255 * pq(203 * light_of(greys)), format, 9, transfer=16))
    np.testing.assert_allclose(centres(shown, 3), greys, atol=2)
