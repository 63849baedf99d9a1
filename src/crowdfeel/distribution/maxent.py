"""The maximum-entropy model, p = softmax(x W + b), which several methods fit in their own ways."""

import numpy as np
from scipy.special import log_softmax, softmax

from crowdfeel.arrays import Floats
from crowdfeel.distribution.base import DistributionEstimator, mean_shares
from crowdfeel.predictors import Float64, Linear, Predictor, Softmax, chain
from crowdfeel.training.columns import fit_scaler


class LinearModel(DistributionEstimator):
    """Predicts from linear scores, by default their softmax. Biases are the last weights."""

    weights_: Floats

    def _standardised(self, X: Floats) -> Floats:
        """Fit ``scaler_``, and return the training rows as it scales them."""
        self.scaler_ = fit_scaler(X)
        return self.scaler_(X)

    def _link(self) -> Predictor:
        return Softmax()

    def _predictor(self) -> Predictor:
        return chain(self.scaler_, Float64(), Linear.of(self.weights_), self._link())


def scores(inputs: Floats, weights: Floats) -> Floats:
    # The product stays in the precision of the inputs, which are then not copied.
    return (inputs @ weights[:-1].astype(inputs.dtype)).astype(float) + weights[-1]


def predicted_shares(inputs: Floats, weights: Floats) -> Floats:
    return softmax(scores(inputs, weights), axis=1)


def constant_weights(width: int, shares: Floats) -> Floats:
    """Return the weights that predict the mean of ``shares`` for any input."""
    return np.vstack([np.zeros((width, shares.shape[1])), np.log(mean_shares(shares))])


def weight_gradient(inputs: Floats, score_gradient: Floats) -> Floats:
    """Carry a gradient with respect to `scores` back to the weights."""
    slopes = score_gradient.astype(inputs.dtype).T @ inputs
    return np.vstack([slopes.T, score_gradient.sum(axis=0)])


def cross_entropy(inputs: Floats, shares: Floats, weights: Floats) -> tuple[float, Floats]:
    """Return the mean of -sum d ln p, which is KL plus a constant, and its gradient."""
    log_p = log_softmax(scores(inputs, weights), axis=1)
    loss = -np.vdot(shares, log_p) / len(inputs)
    return float(loss), weight_gradient(inputs, (np.exp(log_p) - shares) / len(inputs))
