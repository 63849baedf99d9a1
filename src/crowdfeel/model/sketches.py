"""Knowing a training picture again after it was resized or saved anew."""

from typing import Self

import numpy as np
from sklearn.utils import gen_batches

from crowdfeel.arrays import Flags, Floats
from crowdfeel.training.estimator import Estimator

MOST_DIFFERENT = 0.13
"""The share of its bits in which a copy may differ. Unrelated pictures differ in half."""

MARGIN = 0.6
"""A copy must also be this much nearer than the training pictures' close neighbours are."""

LEAST_BITS = 256
ROWS_AT_ONCE = 1024


class Sketches(Estimator):
    """One bit for each coordinate of each training vector: whether it lies above the median."""

    def fit(self, X: Floats) -> Self:
        self.middle_ = np.median(X, axis=0)
        self.bits_ = np.unique(np.packbits(self.middle_ < X, axis=1), axis=0)
        sample = X[:: 1 + len(X) // ROWS_AT_ONCE]
        close = float(np.quantile(self._nearest(sample, but_itself=True), 0.1))
        self.reach_ = min(MOST_DIFFERENT, MARGIN * close) if X.shape[1] >= LEAST_BITS else 0
        return self

    def are_copies(self, X: Floats) -> Flags:
        return self._nearest(X) < self.reach_

    def _nearest(self, X: Floats, but_itself: bool = False) -> Floats:
        """Return the share of bits in which each row differs from the nearest sketch."""
        width, nearest = X.shape[1], np.full(len(X), 0.5)
        signs = np.where(self.middle_ < X, np.float32(1), np.float32(-1))
        for known in gen_batches(len(self.bits_), 8 * ROWS_AT_ONCE):
            others = 2 * np.unpackbits(self.bits_[known], axis=1, count=width).astype("f4") - 1
            for rows in gen_batches(len(X), ROWS_AT_ONCE):
                gaps = (1 - signs[rows] @ others.T / width) / 2
                if but_itself:
                    gaps[gaps == 0] = 0.5
                nearest[rows] = np.minimum(nearest[rows], gaps.min(axis=1))
        return nearest
