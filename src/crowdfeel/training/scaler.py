"""Input scaling that missing and wild values cannot upset."""

from typing import Self

import numpy as np
from array_api_compat import array_namespace
from sklearn.utils import gen_batches

from crowdfeel.arrays import Floats
from crowdfeel.training.estimator import Estimator
from crowdfeel.training.operations import Array, like

REACH = 2.0
"""How far a value may lie outside a column's middle 90%, in widths of it, before it is wild."""

QUANTILE_ROWS = 20_000
ROWS_AT_ONCE = 4096


class Scaler(Estimator):
    """Standardise each column, after clipping its wild values. A missing value becomes its mean."""

    def fit(self, X: Floats) -> Self:
        sample = X[np.random.default_rng(0).permutation(len(X))[:QUANTILE_ROWS]]
        statistics = np.array([_statistics(column) for column in sample.T], dtype=X.dtype)
        self.low_, self.high_, self.mean_, self.scale_ = np.ascontiguousarray(statistics.T)
        return self

    def transform(self, X: Array) -> Array:
        """Scale a NumPy array or, keeping its gradient, a torch tensor."""
        if not isinstance(X, np.ndarray) or len(X) <= ROWS_AT_ONCE:
            return self._scaled(X)
        scaled = np.empty_like(X)
        for rows in gen_batches(len(X), ROWS_AT_ONCE):
            scaled[rows] = self._scaled(X[rows])
        return scaled

    def _scaled(self, X: Array) -> Array:
        clipped = X.clip(like(X, self.low_), like(X, self.high_))
        scaled = (clipped - like(X, self.mean_)) / like(X, self.scale_)
        xp = array_namespace(X)
        return xp.where(xp.isfinite(X), scaled, xp.zeros_like(scaled))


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
