"""CNNR: regression on each share (Peng et al., 2015). A reconstruction."""

from typing import ClassVar

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.distribution.base import shares_of
from crowdfeel.distribution.perceptron import Perceptron
from crowdfeel.training.checks import FRACTION
from crowdfeel.training.estimator import parameters
from crowdfeel.training.operations import Array, Dropout, Weights

LEAST = 1e-10


@parameters
class CNNR(Perceptron):
    """One output per label, trained on squared error, then clipped and normalised.

    Parameters:
        floor: Where outputs are clipped, as a part of an even share. The method clips at 0,
            but then one vote for a clipped label outweighs all else in KL.
    """

    name = "cnnr"
    _rules: ClassVar = {"floor": FRACTION}

    floor: float = 0.1

    def _bias_for(self, shares: Floats) -> Floats:
        return shares * self.n_labels_

    def _forward(self, weights: Weights, inputs: Array, drop: Dropout) -> Array:
        # Scores count even shares, so that they are near 1 however many labels there are.
        return self._scores(weights, inputs, drop) / self.n_labels_

    def _item_losses(self, outputs: Array, shares: Array) -> Array:
        return (outputs - shares).square().sum(1)

    def _shares(self, outputs: Floats) -> Floats:
        return shares_of(np.maximum(outputs, self.floor / self.n_labels_ + LEAST))
