"""What the neural estimators of votes have in common."""

import numpy as np
from numpy.typing import ArrayLike

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.distribution.base import DistributionEstimator, shares_of
from crowdfeel.metrics.distribution import kl
from crowdfeel.training.estimator import parameters
from crowdfeel.training.neural import NeuralEstimator

DROPOUT_ODDS = 2.0
"""The odds of dropping an input where there are as many columns as rows."""

MOST_DROPOUT = 0.9


@parameters
class NeuralDistribution(NeuralEstimator[Floats], DistributionEstimator):
    """A head whose targets are the counts of votes, stopped early on its KL.

    Parameters:
        input_dropout: The share of the inputs zeroed in training. By default its odds grow with
            the number of columns per row, as the best ridge penalty does: much for a few hundred
            image vectors, next to none for a long and narrow table.
    """

    input_dropout: float | None = None
    epochs: int = 200
    averaging: float = 3.0
    validation_share: float = 0.2
    patience: int = 8
    refit: bool = True

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> None:
        odds = DROPOUT_ODDS * X.shape[1] / len(X)
        suited = min(odds / (1 + odds), MOST_DROPOUT)
        self.input_dropout_ = suited if self.input_dropout is None else self.input_dropout
        self._fit_head(X, counts, groups)

    def _shares(self, outputs: Floats) -> Floats:
        """Turn outputs, by default log-probabilities, into shares."""
        return shares_of(np.exp(outputs))

    def _error(self, outputs: Floats, targets: Floats) -> float:
        return float(kl(shares_of(targets), self._shares(outputs)).mean())

    def predict(self, X: ArrayLike) -> Floats:
        return self._shares(self._outputs(X))
