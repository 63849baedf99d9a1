"""To sRGB from the colour spaces that video, HEIF and AVIF name by the numbers of ITU-T H.273."""

from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from crowdfeel.arrays import Floats
from crowdfeel.media.sources import UnreadableError

_floats = partial(np.array, dtype=np.float32)

LINEAR, PQ, HLG = 8, 16, 18
"""Transfer characteristics. The others are close to sRGB's, and are taken for it."""

BT709, BT601, YCGCO, BT2020, BT2020_CONSTANT, ICTCP = 1, 6, 8, 9, 10, 14
"""Matrix coefficients. BT.2020's primaries have the same number as its matrix."""

D65, ILLUMINANT_C = (0.3127, 0.329), (0.31, 0.316)
SRGB = (0.64, 0.33), (0.3, 0.6), (0.15, 0.06), D65
PRIMARIES = {
    4: ((0.67, 0.33), (0.21, 0.71), (0.14, 0.08), ILLUMINANT_C),  # NTSC of 1953
    8: ((0.681, 0.319), (0.243, 0.692), (0.145, 0.049), ILLUMINANT_C),  # Film
    BT2020: ((0.708, 0.292), (0.17, 0.797), (0.131, 0.046), D65),
    11: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), (0.314, 0.351)),  # DCI-P3
    12: ((0.68, 0.32), (0.265, 0.69), (0.15, 0.06), D65),  # Display P3
}
"""The x and y of red, green, blue and white. Those of PAL and BT.601 are taken for sRGB's."""

LUMA_WEIGHTS = {
    BT709: (0.2126, 0.0722),
    4: (0.3, 0.11),
    5: (0.299, 0.114),
    BT601: (0.299, 0.114),
    7: (0.212, 0.087),
    BT2020: (0.2627, 0.0593),
}
"""Of red and blue, in the matrices that FFmpeg can apply."""

BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
LMS_OF_RGB = _floats([[1688, 2146, 262], [683, 2951, 462], [99, 309, 3688]]) / 4096
ICTCP_OF_LMS = {
    PQ: _floats([[2048, 2048, 0], [6610, -13613, 7003], [17933, -17390, -543]]) / 4096,
    HLG: _floats([[2048, 2048, 0], [3625, -7465, 3840], [9500, -9212, -288]]) / 4096,
}
LUMINANCE = _floats([0.2627, 0.678, 0.0593])
M1, M2, C1, C2, C3 = 2610 / 16384, 2523 / 32, 3424 / 4096, 2413 / 128, 2392 / 128
"""PQ's constants, as BT.2100 names them."""

PEAK_NITS, WHITE_NITS = 1000.0, 203.0
"""HDR's reference display, and the brightness that becomes sRGB's white (BT.2408)."""

PIXELS_AT_ONCE = 2**16


def is_like_srgb(primaries: int, transfer: int) -> bool:
    return primaries not in PRIMARIES and transfer not in (LINEAR, PQ, HLG)


def to_srgb(
    samples: NDArray[np.unsignedinteger], primaries: int, transfer: int, matrix: int | None = None
) -> NDArray[np.uint8]:
    """Return what an sRGB screen should show. HDR is tone-mapped, and wider colours are clipped.

    Args:
        samples: Shape (height, width, 3). RGB over the whole range of its type or, with a
            ``matrix``, luma and chroma in the limited range of 16 bits.

    Raises:
        UnreadableError: If the matrix is not supported.
    """
    flat = samples.reshape(-1, 3)
    shown = np.empty(flat.shape, np.uint8)
    for start in range(0, len(flat), PIXELS_AT_ONCE):
        part = slice(start, start + PIXELS_AT_ONCE)
        values = flat[part].astype(np.float32)
        if matrix is None:
            light = _light(values / np.iinfo(samples.dtype).max, transfer)
        else:
            signal = (values / 256 - _floats([16, 128, 128])) / _floats([219, 224, 224])
            light = _light_of_luma_and_chroma(signal, matrix, transfer)
        if transfer == HLG:  # It holds the light of the scene, to which a display adds contrast.
            light *= PEAK_NITS * (light @ LUMINANCE)[:, None] ** 0.2
        if primaries in PRIMARIES:
            light = light @ _change_of_primaries(primaries)
        light = (_tone_mapped(light) if transfer in (PQ, HLG) else light).clip(0, 1)
        coded = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        shown[part] = (255 * coded).round()
    return shown.reshape(samples.shape)


def _light_of_luma_and_chroma(signal: Floats, matrix: int, transfer: int) -> Floats:
    if matrix == ICTCP and transfer in ICTCP_OF_LMS:
        cones = _light(signal @ np.linalg.inv(ICTCP_OF_LMS[transfer]).T, transfer)
        return (cones @ np.linalg.inv(LMS_OF_RGB).T).clip(0)
    # BT.2100 has no constant luminance, so on HDR that tag is a slip for its neighbour.
    if matrix == BT2020_CONSTANT and transfer not in (PQ, HLG):
        return _light(_of_constant_luminance(signal), transfer)
    if matrix == YCGCO:  # All three have the range of luma.
        steps = _floats([[1, 1, 1], [-1, 1, -1], [1, 0, -1]])
        return _light((signal * _floats([1, 224 / 219, 224 / 219])) @ steps, transfer)
    if not (weights := LUMA_WEIGHTS.get(BT2020 if matrix == BT2020_CONSTANT else matrix)):
        raise UnreadableError(f"its colour matrix, {matrix} in H.273, is not supported")
    luma = _floats([weights[0], 1 - sum(weights), weights[1]])
    red, _, blue = (np.eye(3, dtype=np.float32) - luma) / (2 - 2 * luma[:, None])
    return _light(signal @ np.linalg.inv([luma, blue, red]).T, transfer)


def _of_constant_luminance(signal: Floats) -> Floats:
    """BT.2020, table 4. Luma is mixed from light, so green must be solved for in light."""
    luma, blue, red = signal.T
    red = luma + red * np.where(red > 0, 0.9936, 1.7184)
    blue = luma + blue * np.where(blue > 0, 1.5816, 1.9404)
    coded = np.stack([red, luma, blue], axis=1).clip(0, 1)
    light = np.where(coded < 0.081, coded / 4.5, ((coded + 0.099) / 1.099) ** (1 / 0.45))
    green = ((light[:, 1] - light[:, ::2] @ LUMINANCE[::2]) / LUMINANCE[1]).clip(0)
    coded[:, 1] = np.where(green < 0.018, 4.5 * green, 1.099 * green**0.45 - 0.099)
    return coded


def _light(coded: Floats, transfer: int) -> Floats:
    """Undo a transfer function. PQ gives nits, and the others give 0 to 1."""
    coded = coded.clip(0, 1)
    if transfer == PQ:
        root = coded ** (1 / M2)
        return 10_000 * ((root - C1).clip(0) / (C2 - C3 * root)) ** (1 / M1)
    if transfer == HLG:
        bright = (np.exp((coded - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(coded <= 0.5, coded**2 / 3, bright)
    if transfer == LINEAR:
        return coded
    return np.where(coded < 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


def _in_pq(nits: Floats) -> Floats:
    power = (nits / 10_000) ** M1
    return ((C1 + C2 * power) / (1 + C3 * power)) ** M2


def _tone_mapped(nits: Floats) -> Floats:
    """Roll highlights off along BT.2390's curve. The brightest channel decides, so hues stay."""
    brightest = np.maximum.reduce([*nits.T]).clip(1e-6)
    peak, white = _in_pq(np.array([PEAK_NITS, WHITE_NITS], nits.dtype))
    knee = 1.5 * white - 0.5 * peak
    coded = _in_pq(brightest)
    # With its knee there, the recommendation's Hermite spline is this cubic.
    rolled = white - (white - knee) * ((peak - coded).clip(0) / (peak - knee)) ** 3
    wanted = np.where(coded > knee, _light(rolled, PQ), brightest)
    return nits * (wanted / brightest / WHITE_NITS)[:, None]


@cache
def _change_of_primaries(primaries: int) -> Floats:
    """Return the matrix that takes rows of linear RGB to sRGB's primaries, and white to white."""

    def to_cones(corners: tuple[tuple[float, float], ...]) -> Floats:
        cones = BRADFORD @ np.array([(x, y, 1 - x - y) for x, y in corners]).T
        colours = cones[:, :3] / cones[:, 3:]
        return colours * np.linalg.solve(colours, np.ones(3))

    return np.linalg.solve(to_cones(SRGB), to_cones(PRIMARIES[primaries])).T.astype(np.float32)
