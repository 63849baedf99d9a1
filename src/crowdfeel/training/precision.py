"""Columns in float32, which estimators work in, without losing what tells their rows apart."""

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.predictors import Float32

FINEST = 1e-3
"""The share of a column's spread that rounding may take."""

SAMPLE_ROWS = 1000


def fit_rounding(X: Floats) -> Float32:
    """Give each column an origin and a unit, unless float32 holds them all as they are.

    It has 7 digits, so values near 2e13 are all the same to it unless they differ by millions.
    """
    if X.dtype == np.float32 or X.size == 0:
        return Float32()
    sample = X[:: 1 + len(X) // SAMPLE_ROWS]
    shift = np.array([_shift(*columns) for columns in zip(sample.T, X.T, strict=True)]).T
    return Float32(None if (shift.T == (0, 1)).all() else shift)


def _shift(sample: Floats, column: Floats) -> tuple[float, float]:
    known = np.sort(sample[np.isfinite(sample)])
    # The middle half is safe from wild values. A column of rare events has no spread there.
    middle = known[len(known) // 4 : len(known) - len(known) // 4]
    if len(middle) == 0 or middle[0] == middle[-1]:
        middle = column[np.isfinite(column)]
    if len(middle) == 0 or (spread := np.ptp(middle)) == 0:
        return 0, 1
    float32, largest = np.finfo(np.float32), np.abs(middle).max()
    fits = largest < float(float32.max) ** 0.5 and spread > float(float32.tiny) ** 0.5
    return (
        (0, 1)
        if fits and largest * float32.eps < FINEST * spread
        else (float(np.median(middle)), float(spread))
    )
