"""RankNet, and AffRankNet+ ("AffRankNet+: Ranking Affect Using Privileged Information")."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from crowdfeel.arrays import Floats, Ints
from crowdfeel.errors import InputError
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.ranking.batches import batches_with_pairs
from crowdfeel.ranking.loss import PairLoss
from crowdfeel.ranking.pairs import SAMPLED_PAIRS, Pairs
from crowdfeel.ranking.pools import calibration, comparable, spread, standardised
from crowdfeel.ranking.ridge import best_alpha, ridge_weights
from crowdfeel.ranking.selection import linked_groups
from crowdfeel.ranking.teacher import teacher_scores
from crowdfeel.training.estimator import parameters
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.training.operations import Array, Dropout, Weights, like, relu, xavier

if TYPE_CHECKING:
    from torch import Tensor


@parameters
class RankNet(Ranker, NeuralEstimator[PairLoss]):
    """A network with one hidden layer that learns from the order of pairs alone (eq. 3).

    Parameters:
        margin: Scores make a pair if they differ by more than this. By default it is a quarter
            of their standard deviation. Pairs that are given are used as they are.
        hidden: The width of the hidden layer.
        dropout: The share of the hidden units that is dropped at each step.
        input_dropout: The same for the hidden layer's inputs.
        linear_path: Add a linear function of the inputs, and start from ridge regression.
    """

    name = "ranknet"
    _needs_fitted_rows = True

    margin: float | None = None
    hidden: int = 256
    dropout: float = 0.2
    input_dropout: float = 0.2
    linear_path: bool = True
    epochs: int = 40
    batch_size: int = 128
    averaging: float = 2.0
    validation_share: float = 0.2
    patience: int = 8
    refit: bool = True

    def _fit(self, X: Floats, order: Order) -> None:
        order = comparable(order, self.within_groups)
        loss = self._objective(order)
        fitted = self._fit_head(X, loss, linked_groups(order))
        X = X if fitted is None else fitted
        self.margin_ = loss.pairs.margin
        self.slope_, self.intercept_ = calibration(self._outputs(X), order.scores, loss.pairs.pools)

    def predict(self, X: ArrayLike) -> Floats:
        return self._outputs(X) * self.slope_ + self.intercept_

    def _objective(self, order: Order) -> PairLoss:
        return PairLoss(Pairs.of(order, self.within_groups, self.margin))

    def _initial_weights(
        self, inputs: Floats, targets: PairLoss, groups: Ints, rng: np.random.Generator
    ) -> Weights:
        weights = {
            "hidden": xavier(rng, inputs.shape[1], self.hidden),
            "hidden_bias": np.zeros(self.hidden, np.float32),
            "output": xavier(rng, self.hidden, 1),
            "output_bias": np.zeros(1, np.float32),
        }
        if self.linear_path:
            order = _start_order(targets, groups)
            alpha = best_alpha(inputs, order, self.within_groups, rng)
            weights["linear"] = ridge_weights(inputs, order, self.within_groups, alpha)
            weights["output"][:] = 0
        return weights

    def _forward(self, weights: Weights, inputs: Array, drop: Dropout) -> Array:
        hidden = relu(drop(inputs, self.input_dropout) @ weights["hidden"] + weights["hidden_bias"])
        outputs = (drop(hidden, self.dropout) @ weights["output"] + weights["output_bias"])[:, 0]
        return outputs + inputs @ weights["linear"] if self.linear_path else outputs

    def _loss(
        self, weights: Weights, outputs: "Tensor", targets: PairLoss, rng: np.random.Generator
    ) -> "Tensor":
        value, gradient = targets(outputs.detach().cpu().double().numpy())
        # The second term is zero, and hands the gradient on to the network.
        return value + ((outputs - outputs.detach()) * like(outputs, gradient)).sum()

    def _error(self, outputs: Floats, targets: PairLoss) -> float:
        return targets(outputs, SAMPLED_PAIRS)[0] if targets.pairs.count else np.nan

    def _batches(self, targets: PairLoss, rng: np.random.Generator) -> Iterable[Ints]:
        return batches_with_pairs(targets.pairs, self.batch_size, rng)

    def _optimizer_options(self, name: str, weight: Array) -> dict[str, float]:
        options = super()._optimizer_options(name, weight)
        return options | {"lr": 0.0} if name == "linear" else options


@parameters
class AffRankNetPlus(RankNet):
    """RankNet whose outputs are also drawn toward a teacher's scores (eq. 5).

    The teacher is a ranker fitted on the ``privileged`` columns if there are any, and otherwise
    the scores themselves. With pairs alone there is no teacher, and this is RankNet.

    Parameters:
        lam: The weight of the pairs, from 0 to 1. The teacher has the rest.
        tau: The squared distance from the teacher beyond which its pull fades.
        standardise: Measure that distance in standard deviations, not on the scores' own scale.
        teacher: The method fitted on privileged columns: ridge, ranksvm or rankboost.
    """

    name = "affranknet"

    lam: float = 0.3
    tau: float = 1.0
    standardise: bool = True
    teacher: str = "ridge"

    def _objective(self, order: Order) -> PairLoss:
        if not (0 <= self.lam <= 1 and self.tau > 0):
            got = f"lam={self.lam} and tau={self.tau}"
            raise InputError(f"Expected lam from 0 to 1 and tau above 0, but got {got}.")
        loss = super()._objective(order)
        if self.lam == 1:
            return loss
        taught = order.scores
        if order.privileged is not None:
            taught = teacher_scores(self.teacher, order, self.within_groups, self.random_state)
        if taught is None:
            return loss
        if self.standardise:
            unit = spread(taught if order.scores is None else order.scores, loss.pairs.pools)
            taught = (taught - taught.mean()) / unit
        return PairLoss(loss.pairs, taught, self.lam, self.tau, self.within_groups)


def _start_order(loss: PairLoss, groups: Ints) -> Order:
    pairs = loss.pairs
    if loss.teacher is not None:
        return Order(groups, loss.teacher)
    if pairs.given is not None:
        return Order(
            groups,
            pairs=np.column_stack(
                [np.arange(len(pairs)).repeat(pairs.wins.lengths), pairs.wins.others]
            ),
        )
    return Order(
        groups, (pairs.wins.lengths - pairs.defeats.lengths) / np.bincount(pairs.pools)[pairs.pools]
    )
