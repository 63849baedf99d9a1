"""The one test of whether two pictures are copies: resized, saved anew or slightly cropped.

A window is moved over one picture until it shows the same as the middle of the other. They are
copies if no more difference is left than resizing and JPEG would cause: neither in the whole, nor
in any small tile, where another word or another mouth shows. That needs no encoder.
"""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import numpy as np

from crowdfeel.arrays import Flags, Floats, Ints, joined
from crowdfeel.media.thumbnails import BLUR, Thumbnails

Signatures: TypeAlias = Floats
"""A row for each picture: `GREY` sums, 4 x 4 patches of each colour, its side, and its details."""

GREY_PATCHES, COLOUR_PATCHES = 12, 4
"""Along each side."""

OUTLINE, GREY = 24, 48
"""Of the 144 frequencies in the grey patches, the 24 lowest are kept, and the others are added up
in 24 sums. A change in any of them still shows."""

TILES, TILE, SUMS = 16, 2, 2
"""The details are two sums for each of 16 x 16 tiles, which have 2 x 2 finer patches each."""

INNER = np.pad(np.ones((TILES - 2, TILES - 2), bool), 1).repeat(SUMS)
"""The details that a cropped copy still has."""

SIDE = GREY + 3 * COLOUR_PATCHES**2
SIGNATURE_WIDTH = SIDE + 1 + TILES**2 * SUMS

MIDDLE = 0.82
"""The share of each side that a window covers, so that a cropped copy still has all of it."""

TILED = np.array([1, 0.96 / MIDDLE] * 2)
"""Widens a window to the tiles, which reach to near the edge, where captions are."""

STARTS = np.array([[0.5, MIDDLE * scale] * 2 for scale in (1, 0.9, 1 / 0.9)])
"""The windows to start from: for pictures that are cropped alike, and for either cropped more."""

WINDOW_LIMITS = np.tile([[0.42, 0.66], [0.58, 1.0]], 2)
"""A window is its centre and span down the picture, and its centre and span across."""

FLAT = 0.1
"""The least contrast, in levels of 255, that there is anything to compare in."""

CANDIDATES = 4
SEARCH_RADIUS = 0.45
AT_ONCE = 128


def signatures_of(thumbnails: Thumbnails) -> Signatures:
    signatures = np.empty((len(thumbnails), SIGNATURE_WIDTH), np.float16)
    for rows in _parts(len(thumbnails)):
        views = (view(thumbnails[rows], STARTS[:1]) for view in (_grey_sums, _colours, _details))
        grey, colours, details = views
        signatures[rows] = np.column_stack([grey, colours, thumbnails["side"][rows], details])
    return signatures


def are_copies(thumbnails: Thumbnails, known: Signatures) -> Flags:
    """Tell which pictures are copies of a known one."""
    return np.isin(np.arange(len(thumbnails)), _matches(thumbnails, known)[:, 0])


def copy_groups(thumbnails: Thumbnails) -> Ints:
    """Give the copies of a picture one number.

    A group's largest picture is its head, and two groups join only if their heads match. So a
    series of small changes does not become one group, and a blurred copy does not join two.
    """
    groups: Ints = np.arange(len(thumbnails))
    signatures, heads, asked = signatures_of(thumbnails), groups, groups
    sides = thumbnails["side"].tolist()
    while len(asked):
        found = _matches(thumbnails[asked], signatures[heads], np.searchsorted(heads, asked))
        pairs = np.column_stack([asked[found[:, 0]], heads[found[:, 1]]])
        head_of: dict[int, int] = {}
        for pair in pairs.tolist():
            head, other = sorted(pair, key=lambda row: (-sides[row], row))
            # One whose best match has just joined another waits, and does not take the second best.
            if other not in head_of:
                head_of[other] = head if head_of.setdefault(head, head) == head else other
        links = np.array(list(head_of.items()), int).reshape(-1, 2)
        groups = joined(groups, links)
        heads = np.setdiff1d(heads, links[links[:, 0] != links[:, 1], 0])
        # Many copies fill each other's lists of candidates. So their head asks again for all.
        asked = np.intersect1d(heads, pairs)
    return groups


def _matches(thumbnails: Thumbnails, known: Signatures, own: Ints | None = None) -> Ints:
    """Return the rows of a picture and of a signature that match, the best match first.

    Args:
        own: For each picture, the signature that it is not matched with.
    """
    from scipy.spatial import KDTree
    from sklearn.neighbors import NearestNeighbors

    usable = np.flatnonzero(_length(_grey(known)) > FLAT)
    if not len(usable):
        return np.empty((0, 2), int)
    by_outline = KDTree(_outlines(known[usable]))
    by_details = NearestNeighbors(n_neighbors=min(CANDIDATES, len(usable)), algorithm="brute")
    by_details.fit(known[usable, SIDE + 1 :][:, INNER].astype(np.float32))
    found, misfits = [], []

    def attempt(rows: Ints, windows: Floats, gaps: Floats, nearest: Ints) -> tuple[Ints, Floats]:
        """Note which candidates match. Return the rows that agree as a whole, and their windows."""
        near = np.nonzero(np.isfinite(gaps))
        # Each pair is tried once, from the window in which it is nearest.
        order = np.argsort(gaps[near])
        pairs = np.column_stack([rows[near[0]], usable[nearest[near]]])[order]
        pairs, firsts = np.unique(pairs, axis=0, return_index=True)
        tried = slice(None) if own is None else own[pairs[:, 0]] != pairs[:, 1]
        pairs, windows = pairs[tried], windows[near[0][order][firsts]][tried]
        pictures, wanted = thumbnails[pairs[:, 0]], known[pairs[:, 1]]
        windows = _aligned(pictures, windows, _grey_sums, _grey(wanted), steps=4)
        agree = _agree_as_a_whole(pictures, windows, wanted)
        pairs, pictures, wanted = pairs[agree], pictures[agree], wanted[agree]
        details = wanted[:, SIDE + 1 :][:, INNER]
        windows = _aligned(pictures, windows[agree], _inner_details, details, steps=2)
        misfit = _worst_tile(pictures, windows, wanted)
        found.append(pairs[misfit < 1])
        misfits.append(misfit[misfit < 1])
        return pairs[:, 0], windows

    for rows in _parts(len(thumbnails)):
        rows, starts = _from_each_start(rows[thumbnails["side"][rows] > 0])
        outlines = _outlines(_grey_sums(thumbnails[rows], starts))
        # The approximate search is sure to reach only half as far as its bound.
        bound = 2 * SEARCH_RADIUS
        gaps, nearest = by_outline.query(outlines, CANDIDATES, eps=1, distance_upper_bound=bound)
        rows, windows = attempt(rows, starts, np.where(gaps < SEARCH_RADIUS, gaps, np.inf), nearest)
        # Pictures from one template share an outline, and crowd the right one out. But they show
        # where the window lies, and in that window the details find it.
        is_crowded = np.bincount(rows)[rows] > 1
        if is_crowded.any():
            crowded, starts = _from_each_start(np.unique(rows[is_crowded]))
            rows = np.concatenate([rows[is_crowded], crowded])
            windows = np.vstack([windows[is_crowded], starts])
            near = by_details.kneighbors(_inner_details(thumbnails[rows], windows))
            attempt(rows, windows, *near)
    return np.vstack(found)[np.argsort(np.concatenate(misfits), kind="stable")]


def _from_each_start(rows: Ints) -> tuple[Ints, Floats]:
    return rows.repeat(len(STARTS)), np.tile(STARTS, (len(rows), 1))


def _agree_as_a_whole(thumbnails: Thumbnails, windows: Floats, known: Signatures) -> Flags:
    contrast = _length(_grey(known))
    # In levels of 255. JPEG rounds a flat area, the window is never exact, and the errors of single
    # pixels average out less in a small picture.
    noise = 1 + 0.02 * contrast + 400 / _smaller_side(thumbnails, known)
    greys = _length(_grey_sums(thumbnails, windows) - _grey(known))
    tints = np.sqrt(((_colours(thumbnails, windows) - known[:, GREY:SIDE]) ** 2).mean(axis=1))
    return (greys < np.minimum(noise, contrast / 5)) & (tints < noise)


def _worst_tile(thumbnails: Thumbnails, windows: Floats, known: Signatures) -> Floats:
    """Return the greatest difference in any tile, as a multiple of what a copy may show there."""
    wanted, side = known[:, SIDE + 1 :], _smaller_side(thumbnails, known)
    gaps = _length((_details(thumbnails, windows) - wanted).reshape(-1, TILES**2, SUMS))
    slopes = _by_tile(np.hypot(*np.gradient(_fine_patches(thumbnails, windows), axis=(1, 2))))
    vividness = np.sqrt(thumbnails["chroma"].astype(float))
    # Resizing and JPEG change most at edges, amid colours, and where a patch has few pixels.
    noise = (750 + 6 * slopes.max(axis=2).T + 100 * vividness[:, None]) / side[:, None]
    misfits = gaps / noise * _are_inside(windows)
    # A rough copy, such as one shrunk by dropping pixels, differs all over. An edit is local.
    roughness = np.minimum(6 * np.quantile(misfits, 0.75, axis=1), 1500 / side)
    return misfits.max(axis=1) / np.maximum(roughness, 1)


def _are_inside(windows: Floats) -> Flags:
    """Tell which tiles were not cropped off, and keep clear of the picture's edge."""
    centres, spans = (windows * TILED).reshape(-1, 2, 2, 1).transpose(2, 1, 0, 3)
    is_clear = np.abs(centres + spans * np.linspace(-0.5, 0.5, TILES + 1) - 0.5) < 0.488
    down, across = is_clear[..., :-1] & is_clear[..., 1:]
    return (down[:, :, None] & across[:, None]).reshape(-1, TILES**2)


def _aligned(
    thumbnails: Thumbnails,
    windows: Floats,
    view: Callable[[Thumbnails, Floats], Floats],
    wanted: Floats,
    steps: int,
) -> Floats:
    """Move the windows until their ``view`` is most like the ``wanted``, by Gauss-Newton steps."""
    nudge = 1e-3
    for _ in range(steps):
        now, *nudged = (view(thumbnails, windows + move) for move in nudge * np.eye(5, 4, k=-1))
        slopes = np.stack([(each - now) / nudge for each in nudged], axis=1)
        # Stripes do not say where the window lies along them, so it is slightly held back.
        curvature = slopes @ slopes.swapaxes(1, 2) + np.eye(4)
        step = np.linalg.solve(curvature, slopes @ (wanted - now)[..., None])[..., 0]
        windows = (windows + step).clip(*WINDOW_LIMITS)
    return windows


def _grey_sums(thumbnails: Thumbnails, windows: Floats) -> Floats:
    return _patches(thumbnails["grey"], windows, GREY_PATCHES) @ _sums()


def _colours(thumbnails: Thumbnails, windows: Floats) -> Floats:
    # These wider patches would blur in what lies outside the window.
    planes, narrower = thumbnails["colour"].swapaxes(0, 1), windows * (1, 0.8, 1, 0.8)
    return np.hstack([_patches(plane, narrower, COLOUR_PATCHES) for plane in planes])


def _details(thumbnails: Thumbnails, windows: Floats) -> Floats:
    sums = _by_tile(_fine_patches(thumbnails, windows)) @ _tile_weights()
    return sums.swapaxes(0, 1).reshape(-1, TILES**2 * SUMS)


def _inner_details(thumbnails: Thumbnails, windows: Floats) -> Floats:
    return _details(thumbnails, windows)[:, INNER]


def _fine_patches(thumbnails: Thumbnails, windows: Floats) -> Floats:
    count = TILES * TILE
    return _patches(thumbnails["grey"], windows * TILED, count).reshape(-1, count, count)


def _by_tile(patches: Floats) -> Floats:
    """Return the shape (tiles, pictures, patches of a tile)."""
    tiles = patches.reshape(-1, TILES, TILE, TILES, TILE).transpose(1, 3, 0, 2, 4)
    return tiles.reshape(TILES**2, len(patches), TILE**2)


def _patches(planes: Floats, windows: Floats, count: int) -> Floats:
    """Return a row of ``count`` x ``count`` Gaussian means over the window of each plane."""
    side, edges = planes.shape[-1], windows.astype(np.float32).reshape(-1, 2, 2, 1, 1)
    centres, spans = edges[:, :, 0], edges[:, :, 1]
    pixels, places = ((np.arange(n, dtype=np.float32) + 0.5) / n for n in (side, count))
    # The thumbnail has a part of the blur already.
    variances = (0.47 * spans / count) ** 2 - (BLUR / side) ** 2
    gaps = pixels - centres - spans * (places[:, None] - 0.5)
    weights = np.exp(-np.minimum(gaps**2 / variances / 2, 30))
    down, across = (weights / weights.sum(axis=-1, keepdims=True)).swapaxes(0, 1)
    return (down @ planes.astype(np.float32) @ across.swapaxes(1, 2)).reshape(len(planes), count**2)


@cache
def _tile_weights() -> Floats:
    """Return weights of unit length that add up to zero, so that no tile's brightness is kept."""
    # Unlike those of NumPy's newer generators, these numbers are promised never to change.
    weights = np.random.RandomState(0).normal(size=(TILES**2, TILE**2, SUMS))
    axes, lengths = np.linalg.qr(weights - weights.mean(axis=1, keepdims=True))
    # Each library is free to choose the signs.
    return (axes * np.sign(lengths.diagonal(0, 1, 2))[:, None]).astype(np.float32)


def _smaller_side(thumbnails: Thumbnails, known: Signatures) -> Floats:
    return np.minimum(thumbnails["side"], known[:, SIDE]).astype(float)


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
    return np.linalg.norm(rows, axis=-1)


def _parts(size: int) -> list[Ints]:
    return np.array_split(np.arange(size), 1 + size // AT_ONCE)
