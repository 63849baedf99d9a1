"""The plain head of the baselines that differ only in their loss."""

from typing import ClassVar

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.distribution.base import mean_shares, shares_of
from crowdfeel.distribution.neural import NeuralDistribution
from crowdfeel.predictors import Activation, Linear, Predictor, chain
from crowdfeel.training.checks import WHOLE
from crowdfeel.training.estimator import parameters
from crowdfeel.training.trainable import Drop, Weights, xavier


@parameters
class Perceptron(NeuralDistribution):
    """One hidden layer and a softmax.

    Parameters:
        hidden: The number of hidden units. With 0 the head is linear.
    """

    _rules: ClassVar = {"hidden": WHOLE}
    _activation: ClassVar = Activation("relu")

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

    def _network(self, weights: Weights, drop: Drop) -> Predictor:
        features = self._features(drop)
        if self.hidden:
            hidden = Linear(weights["hidden"], weights["hidden_bias"])
            features = chain(features, hidden, self._activation)
        return chain(features, Linear(weights["output"], weights["output_bias"]))
