"""What to say of an item that is unlike the training items."""

from typing import Self

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.utils.extmath import randomized_svd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import inner_splits
from crowdfeel.metrics.distribution import kl
from crowdfeel.training.estimator import Estimator, parameters
from crowdfeel.training.scaler import Scaler

AXES = 64
LEAST_ITEMS = 20
MOST_ITEMS = 4000
USUAL_SHARE = 0.99
SHRINKAGE = 0.05


@parameters
class Familiarity(Estimator):
    """Tells how far an item lies beyond what is usual, and keeps no item's vector to do so.

    An item can be odd in two ways: far from the training items, by the Mahalanobis distance of a
    probabilistic PCA, or in a direction that their main axes do not span. The limit of each is
    what 99% of held-out training items stay within.
    """

    def fit(self, X: Floats, groups: Ints) -> Self:
        rng = np.random.default_rng(0)
        rows = np.sort(rng.permutation(len(X))[:MOST_ITEMS])
        X, groups = X[rows], np.unique(groups[rows], return_inverse=True)[1]
        self.scaler_ = Scaler().fit(X)
        scaled = self.scaler_.transform(X)
        self.typical_, self.limit_ = np.zeros(2), None
        if len(X) >= LEAST_ITEMS:
            held_out = [
                self._fit_axes(scaled[training])._oddness(scaled[test])
                for training, test in inner_splits(groups, rng)
            ]
            shares = [0.5, USUAL_SHARE]
            self.typical_, self.limit_ = np.quantile(np.concatenate(held_out), shares, axis=0)
            self._fit_axes(scaled)
        return self

    def excess(self, X: Floats) -> Floats:
        """Return 0 for a familiar item, and 1 for one twice as odd as the limit."""
        if self.limit_ is None:
            return np.zeros(len(X))
        beyond = self._oddness(self.scaler_.transform(X)) - self.limit_
        return np.maximum(beyond / np.maximum(self.limit_ - self.typical_, 0.01), 0).max(axis=1)

    def _fit_axes(self, scaled: Floats) -> Self:
        self.centre_ = scaled.mean(axis=0)
        centred = scaled - self.centre_
        count = max(min(AXES, len(scaled) // 4, scaled.shape[1]), 1)
        _, lengths, self.axes_ = randomized_svd(centred, count, n_iter=2, random_state=0)
        rest = ((centred**2).sum() - (lengths**2).sum()) / max(scaled.shape[1] - count, 1)
        self.variances_ = np.append(lengths**2, max(rest, 0)) / len(scaled) + SHRINKAGE
        return self

    def _oddness(self, scaled: Floats) -> Floats:
        """Return shape (items, 2): the distance, and the share of it that lies off the axes."""
        centred = (scaled - self.centre_).astype(float)
        along, whole = (centred @ self.axes_.T) ** 2, (centred**2).sum(axis=1)
        off = np.maximum(whole - along.sum(axis=1), 0)
        distance = np.sqrt(np.column_stack([along, off]) @ (1 / self.variances_))
        return np.column_stack([distance, off / (whole + 1)])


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

    def predict_mean(self, size: int) -> Floats:
        return np.broadcast_to(self.mean_, (size, *self.mean_.shape))
