"""What the neural estimators of votes have in common."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.distribution.base import DistributionEstimator, shares_of
from crowdfeel.metrics.distribution import kl
from crowdfeel.predictors import Predictor, Softmax, Weighting, chain
from crowdfeel.predictors.operations import Array, like, log_softmax
from crowdfeel.training.checks import NONE, SHARE
from crowdfeel.training.columns import column_weights
from crowdfeel.training.estimator import parameters
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.training.trainable import Drop, Weights, dropout

if TYPE_CHECKING:
    from torch import Tensor

MOST_DROPOUT = 0.9


@parameters
class NeuralDistribution(NeuralEstimator[Floats], DistributionEstimator):
    """A head whose targets are the counts of votes, stopped early on its KL.

    Parameters:
        input_dropout: The share of the inputs zeroed in training. By default its odds grow with
            the number of columns per row, as the best ridge penalty does: much for a few hundred
            image vectors, next to none for a long and narrow table.
    """

    _rules: ClassVar = {"input_dropout": SHARE | NONE}
    _dropout_odds: ClassVar[float] = 3.0
    """The odds of dropping an input where there are as many columns as rows."""

    input_dropout: float | None = None
    epochs: int = 200
    averaging: float = 3.0
    validation_share: float = 0.2
    patience: int = 8
    refit: bool = True

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        return self._fit_weighted(X, column_weights(X), counts, groups)

    def _fit_weighted(self, X: Floats, weights: Floats, counts: Floats, groups: Ints) -> Predictor:
        """Fit on columns that count by these weights."""
        odds = self._dropout_odds * X.shape[1] / len(X)
        suited = min(odds / (1 + odds), MOST_DROPOUT)
        self.input_dropout_ = suited if self.input_dropout is None else self.input_dropout
        self.column_weights_ = weights
        self._fit_head(X, counts, groups)
        return chain(self._fitted_network(), self._link())

    def _features(self, drop: Drop) -> Predictor:
        """Return the steps before a head's first layer: columns are weighted, and some dropped."""
        return chain(Weighting(self.column_weights_), dropout(drop, self.input_dropout_))

    def _forward(self, weights: Weights, inputs: Array, drop: Drop) -> Array:
        return self._outputs(super()._forward(weights, inputs, drop))

    def _outputs(self, scores: Array) -> Array:
        """Turn the network's scores into what the loss takes, by default log-probabilities."""
        return log_softmax(scores)

    def _loss(
        self, weights: Weights, outputs: "Tensor", targets: Floats, rng: np.random.Generator
    ) -> "Tensor":
        return self._item_losses(outputs, like(outputs, shares_of(targets))).mean()

    def _item_losses(self, outputs: Array, shares: Array) -> Array:
        """Return each item's loss, as a tensor. By default, KL."""
        return cross_entropy(shares, outputs)

    def _link(self) -> Predictor:
        """Return the step to shares, which are the same from scores as from their `_outputs`."""
        return Softmax()

    def _error(self, outputs: Floats, targets: Floats) -> float:
        return float(kl(shares_of(targets), self._link()(outputs.reshape(len(outputs), -1))).mean())


def cross_entropy(shares: Array, log_p: Array) -> Array:
    """Return -sum d ln p for each item, which is KL plus a constant."""
    return -(shares * log_p).sum(-1)
