"""SSDL: structured and sparse annotations (Xiong et al., 2019). A reconstruction."""

from typing import ClassVar

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.distribution.neural import cross_entropy
from crowdfeel.distribution.wheel import OnTheWheel
from crowdfeel.predictors.operations import Array, like
from crowdfeel.training.checks import NOT_NEGATIVE
from crowdfeel.training.estimator import parameters


@parameters
class SSDL(OnTheWheel):
    """A softmax head trained on KL, earth mover's distances and sparsity.

    Parameters:
        structure_weight: The weight of two earth mover's distances: around the wheel, in half
            turns, and between its negative and positive halves.
        sparsity_weight: The weight of the prediction's entropy. An L1 norm would always be 1.
    """

    name = "ssdl"
    _rules: ClassVar = {"structure_weight": NOT_NEGATIVE, "sparsity_weight": NOT_NEGATIVE}

    structure_weight: float = 0.5
    sparsity_weight: float = 0.02

    def _item_losses(self, outputs: Array, shares: Array) -> Array:
        predicted = outputs.exp()
        surplus = predicted - shares
        between_halves = (surplus @ like(outputs, np.cos(self.angles_) > 0)).abs()
        structure = circular_distance(surplus, self.angles_) + between_halves
        return (
            cross_entropy(shares, outputs)
            + self.structure_weight * structure
            + self.sparsity_weight * cross_entropy(predicted, outputs)
        )


def circular_distance(surplus: Array, angles: Floats) -> Array:
    """Return the least work, in half turns, that levels each row of ``surplus`` on a circle.

    The flow along each arc is the running sum of the surplus, less a flow around the whole circle.
    The best such flow empties one of the arcs, so each is tried.
    """
    order = np.argsort(angles)
    arcs = np.diff(angles[order], append=angles.min() + 2 * np.pi) / np.pi
    flows = surplus[:, order].cumsum(1)
    return ((flows[:, None, :] - flows[:, :, None]).abs() @ like(surplus, arcs)).amin(1)
