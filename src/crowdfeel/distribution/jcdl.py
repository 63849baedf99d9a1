"""JCDL: joint classification and distribution learning (Yang, She and Sun, 2017)."""

from typing import ClassVar

from crowdfeel.distribution.neural import cross_entropy
from crowdfeel.distribution.perceptron import Perceptron
from crowdfeel.predictors.operations import Array
from crowdfeel.training.checks import FRACTION
from crowdfeel.training.estimator import parameters


@parameters
class JCDL(Perceptron):
    """A softmax head trained on the shares and on the top label together.

    Parameters:
        top_weight: The weight of the top label's cross-entropy; that of the shares has the rest.
            Labels that tie for the top split it, so that their order does not matter.
    """

    name = "jcdl"
    _rules: ClassVar = {"top_weight": FRACTION}

    top_weight: float = 0.2

    def _item_losses(self, outputs: Array, shares: Array) -> Array:
        top = shares == shares.amax(1, keepdim=True)
        target = (1 - self.top_weight) * shares + self.top_weight * top / top.sum(1, keepdim=True)
        return cross_entropy(target, outputs)
