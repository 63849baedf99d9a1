"""PT-Bayes: Geng, "Label Distribution Learning", 2016."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.data.splits import validation_splits
from crowdfeel.distribution.base import UNSEEN, DistributionEstimator, mean_shares, shares_of
from crowdfeel.distribution.selection import best_on_grid, errors_along
from crowdfeel.training.checks import NONE, POSITIVE
from crowdfeel.training.columns import fit_scaler
from crowdfeel.training.estimator import parameters

SMOOTHINGS = np.geomspace(1e3, 1e-2, 11)


@parameters
class PTBayes(DistributionEstimator):
    """Gaussian naive Bayes, for which an item is an example of each label, weighted by its share.

    Parameters:
        smoothing: Added to each variance of the standardised inputs. It tempers the certainty
            that comes of taking correlated columns for independent. By default, the value that
            does best on folds of the training rows.
        random_state: The seed of those folds.
    """

    name = "pt-bayes"
    _rules: ClassVar = {"smoothing": POSITIVE | NONE}

    smoothing: float | None = None
    random_state: int | None = 0

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> None:
        self.scaler_ = fit_scaler(X)
        inputs, shares = self.scaler_.transform(X), shares_of(counts)
        self.smoothing_ = self.smoothing or self._best_smoothing(inputs, shares, groups)
        self.priors_, self.means_, variances = _gaussians(inputs, shares)
        self.variances_ = variances + self.smoothing_

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X)
        return _posterior(self.scaler_.transform(rows), self.priors_, self.means_, self.variances_)

    def _best_smoothing(self, inputs: Floats, shares: Floats, groups: Ints) -> float:
        def path(kept: Ints, held: Ints) -> Iterator[Floats]:
            priors, means, variances = _gaussians(inputs[kept], shares[kept])
            for smoothing in SMOOTHINGS:
                yield _posterior(inputs[held], priors, means, variances + smoothing)

        splits = validation_splits(groups, self.random_state)
        errors = errors_along([path(*split) for split in splits], splits, shares, patience=2)
        return best_on_grid(SMOOTHINGS, errors)


def _gaussians(inputs: Floats, shares: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each label's prior, and the means and variances of its examples."""
    weights = (shares / np.maximum(shares.sum(axis=0), UNSEEN)).T.astype(inputs.dtype)
    means = (weights @ inputs).astype(float)
    return mean_shares(shares), means, np.maximum(weights @ inputs**2 - means**2, 0)


def _posterior(inputs: Floats, priors: Floats, means: Floats, variances: Floats) -> Floats:
    rows = inputs.astype(float)
    constant = (means**2 / variances + np.log(variances)).sum(axis=1)
    deviance = rows**2 @ (1 / variances).T - 2 * rows @ (means / variances).T + constant
    return softmax(np.log(priors) - deviance / 2, axis=1)
