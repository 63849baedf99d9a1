"""What every estimator of votes has in common."""

from abc import abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from crowdfeel.arrays import Floats, Ints, Names
from crowdfeel.data.dataset import Judgements
from crowdfeel.data.splits import group_codes
from crowdfeel.errors import InputError
from crowdfeel.metrics.distribution import kl
from crowdfeel.predictors import Predictor
from crowdfeel.training.estimator import Estimator
from crowdfeel.training.threads import one_scipy_thread

UNSEEN = 0.01
"""The least that a label's shares are taken to add up to, over all items."""


class DistributionEstimator(Estimator):
    """Learns from votes, and predicts each label's share of the crowd."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        groups: Names | None = None,
        raters: Judgements | None = None,
    ) -> Self:
        """Learn from the rows of ``X``.

        Args:
            X: Shape (items, features). NaN stands for a missing value.
            y: Shape (items, labels). Counts of votes, or shares.
            groups: Items that share a value stay together when some are held out.
            raters: The single votes, for the methods that model who gave them.
        """
        rows = self._training_rows(X)
        counts = _checked_votes(y, len(rows))
        self.n_labels_ = counts.shape[1]
        with one_scipy_thread():
            self._end_in(self._fit(rows, counts, group_codes(groups, len(rows)), raters))
        return self

    @abstractmethod
    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        """Learn from checked input, and return the predictor of such rows' shares."""

    def predict(self, X: ArrayLike) -> Floats:
        """Return shape (items, labels): shares that sum to one."""
        rows = self._new_rows(X)
        return self.predictor_(rows)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Return minus the mean KL divergence, so that higher is better."""
        return -float(kl(shares_of(np.asarray(y, dtype=float)), self.predict(X)).mean())


def shares_of(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)


def mean_shares(shares: Floats) -> Floats:
    """Average the items' shares, keeping a label that nobody chose rare and not impossible."""
    return shares_of(np.maximum(shares.sum(axis=0), UNSEEN))


def _checked_votes(y: ArrayLike, size: int) -> Floats:
    counts = np.asarray(y, dtype=float)
    if counts.ndim != 2 or len(counts) != size or counts.shape[1] < 2:
        raise InputError(f"Expected votes of shape ({size}, 2 or more), but got {counts.shape}.")
    if size < 2:
        raise InputError("Learning takes at least 2 items, but got 1.")
    usable = (np.isfinite(counts) & (counts >= 0)).all(axis=1) & counts.any(axis=1)
    if not usable.all():
        row = usable.argmin()
        raise InputError(f"Expected votes of 0 or more, not all 0, but row {row} is {counts[row]}.")
    return counts
