"""PT-Bayes: Geng, "Label Distribution Learning", 2016."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.data.splits import validation_splits
from crowdfeel.distribution.base import UNSEEN, DistributionEstimator, mean_shares, shares_of
from crowdfeel.distribution.selection import best_on_grid, errors_along
from crowdfeel.predictors import Activation, Float64, Linear, Predictor, Softmax, Sum, chain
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

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        self.scaler_ = fit_scaler(X)
        inputs, shares = self.scaler_(X), shares_of(counts)
        self.smoothing_ = self.smoothing or self._best_smoothing(inputs, shares, groups)
        priors, means, variances = _gaussians(inputs, shares)
        return chain(self.scaler_, _posterior(priors, means, variances + self.smoothing_))

    def _best_smoothing(self, inputs: Floats, shares: Floats, groups: Ints) -> float:
        def path(kept: Ints, held: Ints) -> Iterator[Floats]:
            priors, means, variances = _gaussians(inputs[kept], shares[kept])
            for smoothing in SMOOTHINGS:
                yield _posterior(priors, means, variances + smoothing)(inputs[held])

        splits = validation_splits(groups, self.random_state)
        errors = errors_along([path(*split) for split in splits], splits, shares, patience=2)
        return best_on_grid(SMOOTHINGS, errors)


def _gaussians(inputs: Floats, shares: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each label's prior, and the means and variances of its examples."""
    weights = (shares / np.maximum(shares.sum(axis=0), UNSEEN)).T.astype(inputs.dtype)
    means = (weights @ inputs).astype(float)
    return mean_shares(shares), means, np.maximum(weights @ inputs**2 - means**2, 0)


def _posterior(priors: Floats, means: Floats, variances: Floats) -> Predictor:
    bias = np.log(priors) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
    squares = chain(Activation("square"), Linear(-0.5 / variances.T))
    return chain(Float64(), Sum((Linear((means / variances).T, bias), squares)), Softmax())
