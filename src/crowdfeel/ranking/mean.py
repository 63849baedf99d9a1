"""The baseline that knows nothing of the items."""

import numpy as np
from numpy.typing import ArrayLike

from crowdfeel.arrays import Floats
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.training.estimator import parameters


@parameters
class MeanScore(Ranker):
    """Gives every item the mean of the training scores, or zero if there were only pairs."""

    name = "mean"

    def _fit(self, X: Floats, order: Order) -> None:
        self.mean_ = 0.0 if order.scores is None else float(order.scores.mean())

    def predict(self, X: ArrayLike) -> Floats:
        return np.full(len(self._new_rows(X)), self.mean_)
