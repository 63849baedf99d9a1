"""Input scaling that missing and wild values cannot upset."""

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.predictors import Scaler

REACH = 2.0
"""How far a value may lie outside a column's middle 90%, in widths of it, before it is wild."""

QUANTILE_ROWS = 20_000


def robust_scaler(X: Floats) -> Scaler:
    """Return the scaler that standardises these rows, after clipping their wild values."""
    sample = X[np.random.default_rng(0).permutation(len(X))[:QUANTILE_ROWS]]
    statistics = np.array([_statistics(column) for column in sample.T], dtype=X.dtype)
    return Scaler(*np.ascontiguousarray(statistics.T))


def _statistics(column: Floats) -> tuple[float, float, float, float]:
    """Return a column's clipping bounds, and its mean and deviation inside them."""
    known = np.sort(column[np.isfinite(column)]).astype(float)
    if len(known) == 0:
        return 0, 0, 0, 1
    tail = len(known) // 20
    low, high = known[tail], known[-1 - tail]
    if low == high:  # A column of rare events: its rare values are the signal.
        low, high = known[0], known[-1]
    else:
        low, high = low - REACH * (high - low), high + REACH * (high - low)
    clipped = known.clip(low, high)
    return low, high, clipped.mean(), clipped.std() if low < high else 1
