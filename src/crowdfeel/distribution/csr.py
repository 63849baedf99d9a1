"""CSR: circular-structured representation (Yang et al., 2021). Its weighting is reconstructed."""

from typing import ClassVar

import numpy as np

from crowdfeel.distribution.neural import cross_entropy
from crowdfeel.distribution.wheel import OnTheWheel
from crowdfeel.predictors.operations import Array, like
from crowdfeel.training.checks import FRACTION
from crowdfeel.training.estimator import parameters

SHARPNESS = 8.0
"""How quickly polarity turns as a vector crosses to the other half of the wheel."""

GUARD = 1e-2
"""Keeps the angle and its gradient finite where a vector has no length."""


@parameters
class CSR(OnTheWheel):
    """A softmax head whose loss also compares the distributions as vectors on the wheel.

    The loss is (1 - m) KL + m r (polarity gap^2 + angle gap^2), where r is the length of the
    true vector.

    Parameters:
        circle_weight: m.
    """

    name = "csr"
    _rules: ClassVar = {"circle_weight": FRACTION}

    circle_weight: float = 0.7

    def _item_losses(self, outputs: Array, shares: Array) -> Array:
        spokes = like(outputs, np.stack([np.cos(self.angles_), np.sin(self.angles_)]))
        (x, y), (true_x, true_y) = spokes @ outputs.exp().T, spokes @ shares.T
        # From the cross and the dot product, the gap comes already wrapped to (-pi, pi].
        angle_gap = (x * true_y - y * true_x).atan2(x * true_x + y * true_y + GUARD)
        # A hard polarity would have no gradient.
        polarity_gap = (SHARPNESS * x).sigmoid() - (SHARPNESS * true_x).sigmoid()
        circle = true_x.hypot(true_y) * (polarity_gap.square() + angle_gap.square())
        m = self.circle_weight
        return (1 - m) * cross_entropy(shares, outputs) + m * circle
