"""The one test of whether two pictures are copies: resized, saved anew or slightly cropped.

A window is moved over one picture until it shows the same as the middle of the other. They are
copies if no more difference is left than resizing and JPEG would cause. That needs no encoder, and
does not depend on what other pictures there are.
"""

from functools import cache
from typing import TypeAlias

import numpy as np

from crowdfeel.arrays import Flags, Floats, Ints, joined
from crowdfeel.media.thumbnails import Thumbnails

Signatures: TypeAlias = Floats
"""A row for each picture: its `GREY` sums, 4 x 4 patches of each colour plane, and its side."""

GREY_PATCHES, COLOUR_PATCHES = 12, 4
"""Along each side."""

OUTLINE, GREY = 24, 48
"""Of the 144 frequencies in the grey patches, the 24 lowest are kept, and the others are added up
in 24 sums. A change in any of them still shows, but no picture can be drawn from the sums."""

MIDDLE = 0.82
"""The share of each side that a signature covers, so that a cropped copy still has all of it."""

SPANS = MIDDLE * np.array([1, 0.9, 1 / 0.9])
"""The windows to start from: for pictures that are cropped alike, and for either cropped more."""

WINDOW_LIMITS = np.tile([[0.42, 0.66], [0.58, 1.0]], 2)
"""A window is its centre and span down the picture, and its centre and span across."""

FLAT = 0.5
"""The least contrast, in levels of 255, that there is anything to compare in."""

CANDIDATES = 4
SEARCH_RADIUS = 0.5
STEPS = 4
AT_ONCE = 1024


def signatures_of(thumbnails: Thumbnails, span: float = MIDDLE) -> Signatures:
    window = np.array([[0.5, span, 0.5, span]])
    return np.vstack([_seen(thumbnails[rows], window) for rows in _parts(len(thumbnails))])


def are_copies(thumbnails: Thumbnails, known: Signatures) -> Flags:
    """Tell which pictures are copies of a known one."""
    return np.isin(np.arange(len(thumbnails)), _matches(thumbnails, known)[:, 0])


def copy_groups(thumbnails: Thumbnails) -> Ints:
    """Give the copies of a picture one number."""
    groups: Ints = np.arange(len(thumbnails))
    signatures, rows, asked = signatures_of(thumbnails), groups, groups
    while len(asked):
        places = np.searchsorted(rows, asked)
        found = _matches(thumbnails[asked], signatures[rows], places)
        links = np.column_stack([asked[found[:, 0]], rows[found[:, 1]]])
        groups = joined(groups, links)
        # Many copies fill each other's lists of candidates. So one of them asks again for all.
        rows = np.sort(np.unique(groups, return_index=True)[1])
        asked = rows[np.isin(groups[rows], groups[links])]
    return groups


def _matches(thumbnails: Thumbnails, known: Signatures, own: Ints | None = None) -> Ints:
    """Return the rows of a picture and of a signature that match, but for the picture's ``own``."""
    from scipy.spatial import KDTree

    usable = np.flatnonzero(_length(_grey(known)) > FLAT)
    tree, found = KDTree(_outlines(known[usable])), [np.empty((0, 2), int)]
    for rows in _parts(len(thumbnails)):
        rows = rows[thumbnails["side"][rows] > 0]
        outlines = [_outlines(signatures_of(thumbnails[rows], span)) for span in SPANS]
        gaps, nearest = tree.query(outlines, CANDIDATES, 1, distance_upper_bound=SEARCH_RADIUS)
        start, row, _ = near = np.nonzero(np.isfinite(gaps))
        # Each pair is tried once, from the window in which it is nearest.
        order = np.argsort(gaps[near])
        pairs = np.column_stack([rows[row], usable[nearest[near]]])[order]
        pairs, firsts = np.unique(pairs, axis=0, return_index=True)
        tried = slice(None) if own is None else own[pairs[:, 0]] != pairs[:, 1]
        pairs, spans = pairs[tried], SPANS[start[order][firsts]][tried]
        found.append(pairs[_agree(thumbnails[pairs[:, 0]], known[pairs[:, 1]], spans)])
    return np.vstack(found)


def _agree(thumbnails: Thumbnails, known: Signatures, spans: Floats) -> Flags:
    """Tell for each row whether the picture shows what the signature does."""
    seen, wanted = _seen(thumbnails, _aligned(thumbnails, _grey(known), spans)), _grey(known)
    contrast, side = _length(wanted), np.minimum(seen[:, -1], known[:, -1]).astype(float)
    # In levels of 255. JPEG rounds a flat area, the window is never exact, and the errors of single
    # pixels average out less in a small picture.
    noise = 0.5 + 0.01 * contrast + 200 / side
    tints = (seen - known)[:, GREY:-1].astype(float)
    is_same_grey = _length(_grey(seen) - wanted) < np.minimum(noise, contrast / 5)
    return is_same_grey & (np.sqrt((tints**2).mean(axis=1)) < 2 * noise)


def _aligned(thumbnails: Thumbnails, wanted: Floats, spans: Floats) -> Floats:
    """Return the windows that show the ``wanted`` grey best, by Gauss-Newton steps."""
    grey, nudge = thumbnails["grey"].astype(np.float32), 1e-3
    windows = np.column_stack([np.full(len(spans), 0.5), spans] * 2)
    for _ in range(STEPS):
        now, *nudged = (
            _patches(grey, windows + move, GREY_PATCHES) @ _sums()
            for move in nudge * np.eye(5, 4, k=-1)
        )
        slopes = np.stack([(each - now) / nudge for each in nudged], axis=1)
        # Stripes do not say where the window lies along them, so it is slightly held back.
        curvature = slopes @ slopes.swapaxes(1, 2) + np.eye(4)
        step = np.linalg.solve(curvature, slopes @ (wanted - now)[..., None])[..., 0]
        windows = (windows + step).clip(*WINDOW_LIMITS)
    return windows


def _seen(thumbnails: Thumbnails, windows: Floats) -> Signatures:
    grey = _patches(thumbnails["grey"], windows, GREY_PATCHES) @ _sums()
    planes = thumbnails["colour"].swapaxes(0, 1)
    # These wider patches would blur in what lies outside the window.
    colour = [_patches(plane, windows * (1, 0.8, 1, 0.8), COLOUR_PATCHES) for plane in planes]
    return np.column_stack([grey, *colour, thumbnails["side"]]).astype(np.float16)


def _patches(planes: Floats, windows: Floats, count: int) -> Floats:
    """Return a row of ``count`` x ``count`` Gaussian means over the window of each plane."""
    side, edges = planes.shape[-1], windows.astype(np.float32).reshape(-1, 2, 2, 1, 1)
    centres, spans = edges[:, :, 0], edges[:, :, 1]
    pixels, places = ((np.arange(n, dtype=np.float32) + 0.5) / n for n in (side, count))
    # The thumbnail's own pixels give a part of the blur.
    variances = (0.45 * spans / count) ** 2 - (0.3 / side) ** 2
    gaps = pixels - centres - spans * (places[:, None] - 0.5)
    weights = np.exp(-np.minimum(gaps**2 / variances / 2, 30))
    down, across = (weights / weights.sum(axis=-1, keepdims=True)).swapaxes(0, 1)
    return (down @ planes @ across.swapaxes(1, 2)).reshape(len(planes), count**2)


@cache
def _sums() -> Floats:
    """Return the map from grey patches to `GREY` sums, whose length is about their deviation."""
    from scipy.fft import dctn

    patches = np.eye(GREY_PATCHES**2, dtype=np.float32).reshape(-1, GREY_PATCHES, GREY_PATCHES)
    waves = dctn(patches, axes=(1, 2), norm="ortho").reshape(len(patches), -1) / GREY_PATCHES
    lowest_first = np.argsort(np.indices(patches.shape[1:]).max(axis=0).ravel(), kind="stable")
    # The very lowest is the mean, which the colour holds.
    low, high = np.split(waves[:, lowest_first[1:]], [OUTLINE], axis=1)
    sums = GREY - OUTLINE
    return np.column_stack([low, *(high[:, first::sums].sum(axis=1) for first in range(sums))])


def _grey(signatures: Signatures) -> Floats:
    return signatures[:, :GREY].astype(np.float32)


def _outlines(signatures: Signatures) -> Floats:
    """Return the lowest frequencies at unit length, which a small shift changes little."""
    low = _grey(signatures)[:, :OUTLINE]
    return low / np.maximum(_length(low), 1e-3)[:, None]


def _length(rows: Floats) -> Floats:
    return np.linalg.norm(rows, axis=1)


def _parts(size: int) -> list[Ints]:
    return np.array_split(np.arange(size), 1 + size // AT_ONCE)
