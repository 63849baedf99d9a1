"""SA-CPNN: the conditional probability neural network (Geng, Yin and Zhou, 2013)."""

from typing import ClassVar

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.distribution.base import mean_shares, shares_of
from crowdfeel.distribution.neural import NeuralDistribution
from crowdfeel.predictors import Conditional, Linear, Predictor, chain
from crowdfeel.predictors.operations import like
from crowdfeel.training.checks import COUNT
from crowdfeel.training.estimator import parameters
from crowdfeel.training.trainable import Drop, Weights, xavier


@parameters
class SACPNN(NeuralDistribution):
    """One hidden layer scores an item with a label's number; a softmax over the labels follows.

    Parameters:
        hidden: The number of hidden units.
    """

    name = "sa-cpnn"
    _rules: ClassVar = {"hidden": COUNT}
    _output_gain: ClassVar[float] = 15.0
    """Speeds the output layer up, as it takes long to tell labels apart by one number."""

    hidden: int = 64

    def _label_codes(self) -> Floats:
        """Return what the network is told of each label, a row for each."""
        return np.linspace(-1, 1, self.n_labels_)[:, None] * self.n_labels_ / 2

    def _initial_weights(
        self, inputs: Floats, targets: Floats, groups: Ints, rng: np.random.Generator
    ) -> Weights:
        codes = self._label_codes()
        label = rng.normal(size=(codes.shape[1], self.hidden)) * 1.5
        # Units start out switching at different labels, or no label could be told from the next.
        switches = codes[np.arange(self.hidden) % self.n_labels_]
        return {
            "hidden": xavier(rng, inputs.shape[1], self.hidden) / 2,
            "label": label.astype(np.float32),
            "hidden_bias": -(switches * label.T).sum(axis=1).astype(np.float32),
            "output": np.zeros(self.hidden, dtype=np.float32),
            "output_bias": np.log(mean_shares(shares_of(targets))).astype(np.float32),
        }

    def _network(self, weights: Weights, drop: Drop) -> Predictor:
        codes = like(weights["label"], self._label_codes())
        scores = Conditional(
            labels=codes @ weights["label"] + weights["hidden_bias"],
            weights=self._output_gain * weights["output"],
            bias=weights["output_bias"],
        )
        return chain(self._features(drop), Linear(weights["hidden"]), scores)
