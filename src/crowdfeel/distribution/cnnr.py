"""CNNR: regression on each share (Peng et al., 2015). A reconstruction."""

from typing import ClassVar

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.distribution.perceptron import Perceptron
from crowdfeel.predictors import Floor, Predictor, Weighting, chain
from crowdfeel.predictors.operations import Array
from crowdfeel.training.checks import FRACTION
from crowdfeel.training.estimator import parameters
from crowdfeel.training.trainable import Drop, Weights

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

    def _network(self, weights: Weights, drop: Drop) -> Predictor:
        # Scores count even shares, so that they are near 1 however many labels there are.
        even_shares = Weighting(np.full(self.n_labels_, 1 / self.n_labels_))
        return chain(super()._network(weights, drop), even_shares)

    def _outputs(self, scores: Array) -> Array:
        return scores

    def _item_losses(self, outputs: Array, shares: Array) -> Array:
        return (outputs - shares).square().sum(1)

    def _link(self) -> Predictor:
        return Floor(self.floor / self.n_labels_ + LEAST)
