"""ACPNN: the augmented CPNN (Yang, Sun and Sun, 2017). Its noise is a reconstruction."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.distribution.base import shares_of
from crowdfeel.distribution.sa_cpnn import SACPNN
from crowdfeel.training.checks import NOT_NEGATIVE, WHOLE
from crowdfeel.training.estimator import parameters
from crowdfeel.training.trainable import Weights

if TYPE_CHECKING:
    from torch import Tensor


@parameters
class ACPNN(SACPNN):
    """A CPNN with a binary code for the label, trained on noisy copies of each item as well.

    Parameters:
        copies: The number of extra copies.
        noise: The deviation of the logarithm of the factor by which a copy's share is perturbed.
    """

    name = "acpnn"
    _rules: ClassVar = {"copies": WHOLE, "noise": NOT_NEGATIVE}
    _output_gain = 1.0

    hidden: int = 128
    copies: int = 5
    noise: float = 0.2

    def _label_codes(self) -> Floats:
        return np.eye(self.n_labels_) * 2

    def _loss(
        self, weights: Weights, outputs: "Tensor", targets: Floats, rng: np.random.Generator
    ) -> "Tensor":
        # Cross-entropy is linear in its target, so the copies' mean stands for them all.
        factors = rng.lognormal(sigma=self.noise, size=(self.copies, *targets.shape))
        together = shares_of(targets) + shares_of(targets * factors).sum(axis=0)
        return super()._loss(weights, outputs, together, rng)
