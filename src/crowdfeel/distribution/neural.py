"""What the neural estimators of votes have in common."""

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from array_api_compat import array_namespace
from numpy.typing import ArrayLike

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.distribution.base import DistributionEstimator, shares_of
from crowdfeel.metrics.distribution import kl
from crowdfeel.training.checks import NONE, SHARE
from crowdfeel.training.columns import column_weights
from crowdfeel.training.estimator import parameters
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.training.operations import Array, Dropout, Weights, like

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

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> None:
        odds = self._dropout_odds * X.shape[1] / len(X)
        suited = min(odds / (1 + odds), MOST_DROPOUT)
        self.input_dropout_ = suited if self.input_dropout is None else self.input_dropout
        self.column_weights_ = column_weights(X)
        self._fit_head(X, counts, groups)

    def _features(self, inputs: Array, drop: Dropout) -> Array:
        """Return what a head's first layer takes: the weighted columns, less those dropped."""
        weighted = inputs[:, : self.n_features_in_] * like(inputs, self.column_weights_)
        return drop(weighted, self.input_dropout_)

    def _loss(
        self, weights: Weights, outputs: "Tensor", targets: Floats, rng: np.random.Generator
    ) -> "Tensor":
        return self._item_losses(outputs, like(outputs, shares_of(targets))).mean()

    def _item_losses(self, outputs: Array, shares: Array) -> Array:
        """Return each item's loss, as a tensor. By default, KL."""
        return cross_entropy(shares, outputs)

    def _shares(self, outputs: Floats) -> Floats:
        """Turn outputs, by default log-probabilities, into shares."""
        return shares_of(np.exp(outputs))

    def _error(self, outputs: Floats, targets: Floats) -> float:
        return float(kl(shares_of(targets), self._shares(outputs)).mean())

    def predict(self, X: ArrayLike) -> Floats:
        return self._shares(self._outputs(self._new_rows(X)))


def cross_entropy(shares: Array, log_p: Array) -> Array:
    """Return -sum d ln p for each item, which is KL plus a constant."""
    return -(shares * log_p).sum(-1)


def tanh(values: Array) -> Array:
    """The sigmoid, centred. It makes the same networks, and they learn in fewer steps."""
    return array_namespace(values).tanh(values)
