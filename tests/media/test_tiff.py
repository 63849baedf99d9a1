import struct
import zlib

import numpy as np
import pytest

from crowdfeel.media.images import check_header, open_image
from crowdfeel.media.sources import UnreadableError

SHARES = np.random.default_rng(0).random((16, 13, 3))


def tiff(shares, bits, order="<", white=None, deflate=False, tiled=False, tags=()):
    """Write one strip or one tile, bit by bit as the specification has it."""
    height, width, samples = shares.shape
    values = np.round(shares * (white or 2**bits - 1)).astype(np.uint32)
    values = np.pad(values, [(0, 0), (0, (16 - width) * tiled), (0, 0)]).reshape(height, -1)
    if bits in (16, 32):
        data = values.astype(f"{order}u{bits // 8}").tobytes()
    else:
        digits = (values[..., None] >> np.arange(bits)[::-1]) & 1
        data = np.packbits(digits.reshape(height, -1), axis=1).tobytes()
    data = zlib.compress(data) if deflate else data
    fields = {256: width, 257: height, 258: bits, 259: 8 if deflate else 1, 277: samples}
    fields |= {322: 16, 323: 16, 324: 8, 325: len(data)} if tiled else {273: 8, 279: len(data)}
    fields |= {262: 1 + (samples == 3), **dict(tags)}
    entries = [struct.pack(f"{order}HHIHH", tag, 3, 1, fields[tag], 0) for tag in sorted(fields)]
    header = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(data))
    return header + data + struct.pack(f"{order}H", len(entries)) + b"".join(entries) + bytes(4)


def check(file, shares, atol=1.0):
    expected = np.broadcast_to(255 * shares, (*shares.shape[:2], 3))
    np.testing.assert_allclose(open_image(file), expected, atol=atol)


@pytest.mark.parametrize("samples", [1, 3])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits", [4, 6, 8, 10, 12, 14, 16])
def test_every_depth_is_as_bright_as_it_was_meant(bits, order, samples):
    shares = SHARES[..., :samples]
    for deflate, tiled in [(False, False), (True, False), (False, True), (True, True)]:
        check(tiff(shares, bits, order, None, deflate, tiled), shares, 1 + 128 / (2**bits - 1))


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
def test_zero_may_be_white(bits):
    check(tiff(SHARES[..., :1], bits, tags={262: 0}), 1 - SHARES[..., :1], 1.2)


def test_twelve_bits_padded_to_sixteen_keep_their_declared_range():
    check(tiff(SHARES[..., :1], 16, white=4095, tags={281: 4095}), SHARES[..., :1])
    check(tiff(SHARES[..., :1], 16, white=4000, tags={281: 4000}), SHARES[..., :1] * 4000 / 65535)


def test_the_bright_half_of_32_bits_is_not_black():
    shares = SHARES[..., :1] / SHARES[..., :1].max()
    check(tiff(shares, 32), shares)


def test_packed_samples_are_turned_upright_and_held_to_the_same_limits():
    check(tiff(SHARES, 10, tags={274: 6}), np.rot90(SHARES, -1), 1.2)
    with pytest.raises(UnreadableError, match="megapixels"):
        check_header(tiff(SHARES, 10), max_pixels=100)
    with pytest.raises(UnreadableError, match="damaged"):
        open_image(tiff(SHARES, 10, tags={257: 99}))
