"""The plain head of the baselines that differ only in their loss."""

from typing import ClassVar

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.distribution.base import mean_shares, shares_of
from crowdfeel.distribution.neural import NeuralDistribution
from crowdfeel.training.checks import WHOLE
from crowdfeel.training.estimator import parameters
from crowdfeel.training.operations import Array, Dropout, Weights, log_softmax, relu, xavier


@parameters
class Perceptron(NeuralDistribution):
    """One hidden layer and a softmax.

    Parameters:
        hidden: The number of hidden units. With 0 the head is linear.
    """

    _rules: ClassVar = {"hidden": WHOLE}

    hidden: int = 128

    def _initial_weights(
        self, inputs: Floats, targets: Floats, groups: Ints, rng: np.random.Generator
    ) -> Weights:
        width = inputs.shape[1]
        weights = {
            "output": np.zeros((self.hidden or width, self.n_labels_), dtype=np.float32),
            "output_bias": self._bias_for(mean_shares(shares_of(targets))).astype(np.float32),
        }
        if self.hidden:
            weights["hidden"] = xavier(rng, width, self.hidden)
            weights["hidden_bias"] = np.zeros(self.hidden, dtype=np.float32)
        return weights

    def _bias_for(self, shares: Floats) -> Floats:
        """Return the scores that stand for these shares."""
        return np.log(shares)

    def _activate(self, values: Array) -> Array:
        return relu(values)

    def _scores(self, weights: Weights, inputs: Array, drop: Dropout) -> Array:
        features = self._features(inputs, drop)
        if self.hidden:
            features = self._activate(features @ weights["hidden"] + weights["hidden_bias"])
        return features @ weights["output"] + weights["output_bias"]

    def _forward(self, weights: Weights, inputs: Array, drop: Dropout) -> Array:
        return log_softmax(self._scores(weights, inputs, drop))
