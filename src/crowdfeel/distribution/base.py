"""What every estimator of votes has in common."""

from abc import abstractmethod
from collections.abc import Sized
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from crowdfeel.arrays import Floats, Ints, Names
from crowdfeel.data.dataset import Judgements
from crowdfeel.data.splits import group_codes
from crowdfeel.errors import InputError
from crowdfeel.metrics.distribution import kl
from crowdfeel.predictors import Predictor
from crowdfeel.training.estimator import Estimator, runs_predictor
from crowdfeel.training.threads import one_scipy_thread

UNSEEN = 0.01
"""The least that a label's shares are taken to add up to, over all items."""

MOST_NUMBERED_LABELS = 1000
"""Larger numbers in one column are no labels' numbers, but scores given by mistake."""


class DistributionEstimator(Estimator):
    """Learns from votes, and predicts each label's share of the crowd."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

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
            y: Shape (items, labels). Counts of votes, or shares. Or else shape (items,): each
                item's one vote, as the number of its label, from 0.
            groups: Items that share a value stay together when some are held out.
            raters: The single votes, for the methods that model who gave them.
        """
        rows = self._training_rows(X)
        counts = _checked_votes(y, len(rows), getattr(self, "labels", None))
        self.n_labels_ = counts.shape[1]
        with one_scipy_thread():
            self._end_in(self._fit(rows, counts, group_codes(groups, len(rows)), raters))
        return self

    @abstractmethod
    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        """Learn from checked input, and return the predictor of such rows' shares."""

    @runs_predictor
    def predict(self, X: ArrayLike) -> Floats:
        """Return shape (items, labels): shares that sum to one."""
        rows = self._new_rows(X)
        return self.predictor_(rows)

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Return minus the mean KL divergence, so that higher is better."""
        predicted = self.predict(X)
        counts = _checked_votes(y, len(predicted), range(predicted.shape[1]))
        return -float(kl(shares_of(counts), predicted).mean())


def shares_of(counts: Floats) -> Floats:
    return counts / counts.sum(axis=-1, keepdims=True)


def mean_shares(shares: Floats) -> Floats:
    """Average the items' shares, keeping a label that nobody chose rare and not impossible."""
    return shares_of(np.maximum(shares.sum(axis=0), UNSEEN))


def _checked_votes(y: ArrayLike, size: int, labels: Sized | None) -> Floats:
    if y is None:
        raise InputError("Learning from votes requires y to be passed, but the target y is None.")
    counts = np.asarray(y, dtype=float)
    if counts.shape == (size,) and np.isin(counts, range(MOST_NUMBERED_LABELS)).all():
        width = max(2, int(counts.max()) + 1, 0 if labels is None else len(labels))
        counts = (counts[:, None] == np.arange(width)).astype(float)
    if counts.ndim != 2 or len(counts) != size or counts.shape[1] < 2:
        raise InputError(f"Expected votes of shape ({size}, 2 or more), but got {counts.shape}.")
    usable = (np.isfinite(counts) & (counts >= 0)).all(axis=1) & counts.any(axis=1)
    if not usable.all():
        row = usable.argmin()
        raise InputError(f"Expected votes of 0 or more, not all 0, but row {row} is {counts[row]}.")
    return counts
