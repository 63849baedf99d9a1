"""The baseline that ignores its input."""

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.distribution.base import DistributionEstimator, mean_shares, shares_of
from crowdfeel.predictors import Constant, Float64, Predictor, chain
from crowdfeel.training.estimator import parameters


@parameters
class MeanDistribution(DistributionEstimator):
    """Predict the mean of the training items' shares: what any method has to beat."""

    name = "mean"

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        return chain(Float64(), Constant(mean_shares(shares_of(counts))))
