"""The baseline that ignores its input."""

import numpy as np
from numpy.typing import ArrayLike

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.distribution.base import DistributionEstimator, mean_shares, shares_of
from crowdfeel.training.estimator import parameters


@parameters
class MeanDistribution(DistributionEstimator):
    """Predict the mean of the training items' shares: what any method has to beat."""

    name = "mean"

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> None:
        self.shares_ = mean_shares(shares_of(counts))

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X)
        return np.tile(self.shares_, (len(rows), 1))
