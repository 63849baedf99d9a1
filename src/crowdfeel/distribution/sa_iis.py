"""SA-IIS: Geng, "Label Distribution Learning", 2016."""

from collections.abc import Iterator

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.distribution.iterative import IterativeSoftmax
from crowdfeel.distribution.maxent import constant_weights, predicted_shares, weight_gradient
from crowdfeel.training.estimator import parameters


@parameters
class SAIIS(IterativeSoftmax):
    """The maximum-entropy model, fitted by improved iterative scaling.

    With g an item's sum of absolute features, each weight moves by the root t of

        sum d x = sum p x exp(t sign(x) g)

    over the items. t g is small, so one Newton step from 0 all but finds it, and that takes two
    matrix products for all the weights at once.
    """

    name = "sa-iis"

    max_iterations: int = 2000

    def _steps(self, inputs: Floats, shares: Floats) -> Iterator[Floats]:
        weights = constant_weights(inputs.shape[1], shares)
        sizes = np.abs(inputs)
        totals = sizes.sum(axis=1, keepdims=True) + 1
        # Beyond this the exponential is far from its tangent, and Newton's step would overshoot.
        longest = 1 / totals.mean()
        while True:
            yield weights
            predicted = predicted_shares(inputs, weights)
            shortfall = weight_gradient(inputs, shares - predicted)
            slope = weight_gradient(sizes, predicted * totals)
            weights = weights + (shortfall / (slope + 1e-12)).clip(-longest, longest)
