"""The baseline that knows nothing of the items."""

import numpy as np
from sklearn.utils import Tags

from crowdfeel.arrays import Floats
from crowdfeel.predictors import Constant, Float64, Predictor, chain
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.training.estimator import parameters


@parameters
class MeanScore(Ranker):
    """Gives every item the mean of the training scores, or zero if there were only pairs."""

    name = "mean"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags

    def _fit(self, X: Floats, order: Order) -> Predictor:
        mean = 0.0 if order.scores is None else order.scores.mean()
        return chain(Float64(), Constant(np.array([mean])))
