"""The answer of someone who knows the training judgements, and nothing of the item."""

from typing import Self

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.training.estimator import Estimator


class Prior(Estimator):
    """The mean and the range of the training items' shares or scores."""

    def fit(self, targets: Floats) -> Self:
        self.mean_ = np.asarray(targets.mean(axis=0))
        self.range_ = [float(targets.min()), float(targets.max())]
        return self

    def predict_mean(self, size: int) -> Floats:
        return np.broadcast_to(self.mean_, (size, *self.mean_.shape))
