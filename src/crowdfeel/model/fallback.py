"""What to say of an item that is unlike the training items."""

from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.utils import gen_batches
from sklearn.utils.extmath import randomized_svd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import group_codes, inner_splits
from crowdfeel.metrics.distribution import kl
from crowdfeel.training.estimator import Estimator, parameters
from crowdfeel.training.scaler import Scaler

AXES = 64
LEAST_ITEMS = 20
MOST_ITEMS = 4000
USUAL_SHARE = 0.99
SHRINKAGE = 0.05
NEGLIGIBLE = 0.02

MOST_DOUBT = 0.75
"""Even the oddest item keeps some of its own prediction, so that odd items still have an order."""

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
            self.typical_, self.limit_ = np.quantile(held_out, [0.5, USUAL_SHARE], axis=0)
        return self._fit_usual(X)

    def doubt(self, X: Floats) -> Floats:
        """Return the weight that the prior deserves: 0 for a familiar item, and at most 3/4."""
        if self.limit_ is None:
            return np.zeros(len(X))
        oddness = np.vstack([self._oddness(X[rows]) for rows in gen_batches(len(X), MOST_ITEMS)])
        excess = (oddness - self.limit_) / np.maximum(self.limit_ - self.typical_, NEGLIGIBLE)
        return MOST_DOUBT * np.tanh(4 * np.maximum(excess.max(axis=1), 0))

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw rows that spread as the training items do."""
        deviations = np.sqrt(self.variances_)
        along = rng.normal(0, deviations[:-1], (size, len(self.axes_))) @ self.axes_
        anywhere = rng.normal(0, deviations[-1], along.shape)
        scaled = self.centre_ + along + anywhere - anywhere @ self.axes_.T @ self.axes_
        return (self.scaler_.mean_ + self.scaler_.scale_ * scaled).astype(np.float32)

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
        centred = (self.scaler_.transform(X) - self.centre_).astype(float)
        along, whole = (centred @ self.axes_.T) ** 2, (centred**2).sum(axis=1)
        off = np.maximum(whole - along.sum(axis=1), 0)
        ways = [
            np.sqrt(np.column_stack([along, off]) @ (1 / self.variances_)),
            np.maximum(off / (whole + 1), NEGLIGIBLE),
        ]
        if self.kind_vectors is not None:
            ways.append(((self._kinds(X) - self.kind_mean_) / self.kind_spread_).max(axis=1))
        return np.column_stack(ways)

    def _kinds(self, X: Floats) -> Floats:
        assert self.kind_vectors is not None
        return X.astype(float) @ (self.kind_vectors - self.kind_vectors.mean(axis=0)).T


@parameters
class Prior(Estimator):
    """What to expect of an item when its likeness to the training items says nothing.

    That is the training mean, unless the labels have text vectors. Then it is a softmax over the
    item's similarity to them, of which only the sharpness is learned: it has no lean toward the
    labels that were common in training, as items of another kind will not share that.
    """

    label_vectors: Floats | None = None

    def fit(self, X: Floats, targets: Floats) -> Self:
        """Learn from each item's shares, or its score."""
        self.mean_ = np.asarray(targets.mean(axis=0))
        self.range_ = [float(targets.min()), float(targets.max())]
        self.sharpness_ = None
        if self.label_vectors is not None and targets.ndim == 2:
            similarity = X @ self.label_vectors.T
            self.sharpness_ = minimize_scalar(
                lambda sharpness: kl(targets, softmax(sharpness * similarity, axis=1)).mean(),
                bounds=(0, 500),
            ).x
        return self

    def predict(self, X: Floats) -> Floats:
        if self.label_vectors is None or self.sharpness_ is None:
            return self.predict_mean(len(X))
        return softmax(self.sharpness_ * (X @ self.label_vectors.T).astype(float), axis=1)

    def in_place_of(self, predictions: Floats, X: Floats) -> Floats:
        """Return what doubtful predictions move toward.

        A score moves only into the training range. Pulled to the mean, the most intense items
        would rank below middling ones, as they are often the unfamiliar ones.
        """
        low, high = self.range_
        return self.predict(X) if predictions.ndim == 2 else predictions.clip(low, high)

    def predict_mean(self, size: int) -> Floats:
        return np.broadcast_to(self.mean_, (size, *self.mean_.shape))
