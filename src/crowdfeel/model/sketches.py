"""Knowing a copy of a training picture by its vector, where there are no thumbnails to compare.

That is so for models of format 1 and for the files that `embed` wrote at that time.
"""

from dataclasses import replace

import numpy as np

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.predictors.base import NamedArrays, array, frozen

MOST_DIFFERENT = 0.13
"""The share of its bits in which a copy may differ. Unrelated pictures differ in half."""

MARGIN = 0.6
"""A copy must also be this much nearer than the training pictures' close neighbours are."""

LEAST_BITS = 256
ROWS_AT_ONCE = 1024


@frozen
class Sketches(NamedArrays):
    """One bit for each coordinate of each training vector: whether it lies above the ``middle``.

    Attributes:
        reach: A copy differs in less than this share of the bits.
    """

    middle: Floats = array("width")
    bits: Ints = array("pictures bytes", "integer")
    reach: float

    def are_copies(self, vectors: Floats) -> Flags:
        return self.gaps(vectors) < self.reach

    def gaps(self, vectors: Floats, but_itself: bool = False) -> Floats:
        """Return the share of bits in which each row differs from the nearest sketch."""
        width, nearest = len(self.middle), np.full(len(vectors), 0.5)
        signs = np.where(self.middle < vectors, np.float32(1), np.float32(-1))
        for bits in np.array_split(self.bits, 1 + len(self.bits) // ROWS_AT_ONCE):
            known = 2 * np.unpackbits(bits.astype(np.uint8), axis=1, count=width).astype("f4") - 1
            for first in range(0, len(vectors), ROWS_AT_ONCE):
                rows = slice(first, first + ROWS_AT_ONCE)
                gaps = (1 - signs[rows] @ known.T / width) / 2
                gaps[but_itself & (gaps == 0)] = 0.5
                nearest[rows] = np.minimum(nearest[rows], gaps.min(axis=1))
        return nearest


def fit_sketches(vectors: Floats) -> Sketches | None:
    """Return None for vectors that are too short to tell pictures apart by their bits."""
    if vectors.shape[1] < LEAST_BITS:
        return None
    middle = np.median(vectors, axis=0)
    sketches = Sketches(middle, np.unique(np.packbits(middle < vectors, axis=1), axis=0), 0.0)
    gaps = sketches.gaps(vectors[:: 1 + len(vectors) // ROWS_AT_ONCE], but_itself=True)
    return replace(sketches, reach=min(MOST_DIFFERENT, MARGIN * float(np.quantile(gaps, 0.1))))
