"""Which items are unlike the training items."""

from typing import Self

import numpy as np
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import group_codes, inner_splits
from crowdfeel.kernels.spaces import finite
from crowdfeel.training.estimator import Estimator, parameters
from crowdfeel.training.scaler import Scaler

AXES = 64
LEAST_ITEMS = 20
MOST_ITEMS = 4000
USUAL_SHARE = 0.99
SHRINKAGE = 0.05
NEGLIGIBLE = 0.02

KINDS = (
    *("a photograph", "a painting", "an abstract painting", "a pencil drawing"),
    *("a cartoon or comic", "a 3d render", "a video game screenshot"),
    *("a screenshot of an app or web page", "a chart or diagram", "a page of text"),
    *("a poster or advertisement", "a logo or icon", "a map", "a medical scan"),
    *("random noise", "a blank image"),
)
"""Kinds of picture, in model-written words."""


@parameters
class Familiarity(Estimator):
    """Tells how far an item lies beyond what is usual, and keeps no item's vector to do so.

    An item can be odd in three ways. It can be far from the training items, by the Mahalanobis
    distance of a probabilistic PCA. It can lie in a direction that their main axes do not span.
    Or it can be of another kind, as a painting is among photographs, which distance alone misses.
    The limit of each is what 99% of held-out training items stay within.

    Parameters:
        kind_vectors: The text vectors of `KINDS`, where the encoder has any.
    """

    kind_vectors: Floats | None = None

    def fit(self, X: Floats, groups: Ints) -> Self:
        rng = np.random.default_rng(0)
        rows = np.sort(rng.permutation(len(X))[:MOST_ITEMS])
        X, groups = X[rows], group_codes(groups[rows], len(rows))
        self.scaler_, self.limit_ = Scaler().fit(X), None
        if len(X) >= LEAST_ITEMS:
            splits = inner_splits(groups, rng)
            held_out = np.vstack([self._fit_usual(X[a])._oddness(X[b]) for a, b in splits])
            self.limit_ = np.quantile(held_out, USUAL_SHARE, axis=0)
        return self._fit_usual(X)

    def doubt(self, X: Floats) -> Floats:
        """Return 0 for a familiar item, and 1 or more for another.

        An item that lies several times as far out as the limit of distance has that multiple.
        """
        if self.limit_ is None or len(X) == 0:
            return np.zeros(len(X))
        return np.concatenate([self._doubt(X[rows]) for rows in gen_batches(len(X), MOST_ITEMS)])

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw rows that spread as the training items do."""
        deviations = np.sqrt(self.variances_)
        along = rng.normal(0, deviations[:-1], (size, len(self.axes_))) @ self.axes_
        anywhere = rng.normal(0, deviations[-1], along.shape)
        scaled = self.centre_ + along + anywhere - anywhere @ self.axes_.T @ self.axes_
        return self.scaler_.mean_ + self.scaler_.scale_ * scaled

    def _doubt(self, X: Floats) -> Floats:
        assert self.limit_ is not None
        # The scaler clips wild values, which would hide how far out they lie.
        unclipped = finite((X.astype(float) - self.scaler_.mean_) / self.scaler_.scale_)
        varies = self.scaler_.low_ < self.scaler_.high_
        distance = self._distances(np.where(varies, unclipped, 0))[0]
        is_odd = (self._oddness(X) > self.limit_).any(axis=1)
        return np.where(is_odd, np.maximum(distance / max(self.limit_[0], NEGLIGIBLE), 1), 0)

    def _fit_usual(self, X: Floats) -> Self:
        scaled = self.scaler_.transform(X)
        self.centre_ = scaled.mean(axis=0)
        centred = scaled - self.centre_
        count = max(min(AXES, len(X) // 4, X.shape[1]), 1)
        _, lengths, self.axes_ = randomized_svd(centred, count, n_iter=2, random_state=0)
        rest = ((centred**2).sum() - (lengths**2).sum()) / max(X.shape[1] - count, 1)
        self.variances_ = np.append(lengths**2, max(rest, 0)) / len(X) + SHRINKAGE
        if self.kind_vectors is not None:
            kinds = self._kinds(X)
            self.kind_mean_, self.kind_spread_ = kinds.mean(axis=0), kinds.std(axis=0) + 1e-4
        return self

    def _oddness(self, X: Floats) -> Floats:
        """Return one column for each way of being odd."""
        ways = self._distances(self.scaler_.transform(X))
        if self.kind_vectors is not None:
            ways.append(((self._kinds(X) - self.kind_mean_) / self.kind_spread_).max(axis=1))
        return np.column_stack(ways)

    def _distances(self, scaled: Floats) -> list[Floats]:
        """Return how far each row lies from the centre, and how much of that is off the axes."""
        centred = (scaled - self.centre_).astype(float)
        along, whole = (centred @ self.axes_.T) ** 2, (centred**2).sum(axis=1)
        off = np.maximum(whole - along.sum(axis=1), 0)
        return [
            np.sqrt(np.column_stack([along, off]) @ (1 / self.variances_)),
            np.maximum(off / (whole + 1), NEGLIGIBLE),
        ]

    def _kinds(self, X: Floats) -> Floats:
        assert self.kind_vectors is not None
        return X.astype(float) @ (self.kind_vectors - self.kind_vectors.mean(axis=0)).T
