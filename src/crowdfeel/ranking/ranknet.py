"""RankNet (Burges et al. 2005), as the AffRankNet+ paper builds it: one hidden layer."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.kernels.inner_share import TakesViews
from crowdfeel.predictors import Activation, Linear, Predictor, Sum, Weighting, chain
from crowdfeel.predictors.operations import Array, like
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.ranking.batches import batches_with_pairs
from crowdfeel.ranking.loss import PairLoss
from crowdfeel.ranking.pairs import SAMPLED_PAIRS, Pairs
from crowdfeel.ranking.pools import calibration, centred, comparable, line
from crowdfeel.ranking.selection import linked_groups
from crowdfeel.ranking.start import hidden_directions, linear_path
from crowdfeel.training.checks import (
    COUNT,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    SHARE,
    Rule,
    one_of,
)
from crowdfeel.training.estimator import parameters
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.training.trainable import Drop, Weights, dropout, xavier

if TYPE_CHECKING:
    from torch import Tensor

FULL_RATE_COLUMNS = 64
ROOM_FOR_A_PAIR = Rule("a whole number of 2 or more", lambda size: COUNT.allows(size) and size > 1)


@parameters
class RankNet(TakesViews, Ranker, NeuralEstimator[PairLoss]):
    """A network that learns from the order of pairs alone (eq. 3).

    Parameters:
        margin: Scores make a pair if they differ by more than this. By default it is a quarter
            of their standard deviation. Pairs that are given are used as they are.
        hidden: The width of the hidden layer.
        hidden_rate: Adam's step size for that layer's matrix. By default it is ``learning_rate``,
            scaled down for wide inputs, whose many steps add up in each unit.
        dropout: The share of the hidden units that is dropped at each step.
        input_dropout: The same for the hidden layer's inputs.
        start: ``ridge`` adds a fixed linear path from ridge regression to a hidden layer that
            starts at zero. ``xavier`` is the plain network with Glorot's random weights.
        epoch: What an epoch passes over. With ``items``, a step learns from all pairs among
            ``batch_size`` items. With ``pairs``, as in the paper, it learns from ``batch_size``
            pairs, and each pair comes once in an epoch. Fine-tuning always passes over items.
        most_steps: Batches of pairs grow where an epoch would otherwise take more steps than this.
    """

    name = "ranknet"
    _rules: ClassVar = {
        "margin": NOT_NEGATIVE | NONE,
        "batch_size": ROOM_FOR_A_PAIR,
        "hidden": COUNT,
        "hidden_rate": POSITIVE | NONE,
        "dropout": SHARE,
        "input_dropout": SHARE,
        "start": one_of("ridge", "xavier"),
        "epoch": one_of("items", "pairs"),
        "most_steps": COUNT,
    }
    _needs_fitted_rows = True

    margin: float | None = None
    hidden: int = 128
    hidden_rate: float | None = None
    dropout: float = 0.3
    input_dropout: float = 0.1
    start: str = "ridge"
    epoch: str = "items"
    most_steps: int = 32
    epochs: int = 100
    batch_size: int = 128
    learning_rate: float = 3e-3
    averaging: float = 2.0
    validation_share: float = 0.2
    patience: int = 10
    refit: bool = True

    def _fit(self, X: Floats, order: Order) -> Predictor:
        order = comparable(order, self.within_groups)
        loss = self._objective(order)
        pairs, groups = loss.pairs, linked_groups(order)
        in_pools = partial(centred, pools=pairs.pools)
        inputs = self._fit_inputs(X, pairs.net_wins[:, None], groups, self.random_state, in_pools)
        self.margin_, self.column_weights_ = pairs.margin, inputs.weights
        rows, network = self._fit_head(inputs.columns(X), loss, groups), self._fitted_network()
        outputs = network(rows)[:, 0]
        return chain(
            inputs.columns, network, line(*calibration(outputs, order.scores, pairs.pools))
        )

    def _objective(self, order: Order) -> PairLoss:
        return PairLoss(Pairs.of(order, self.within_groups, self.margin))

    def _initial_weights(
        self, inputs: Floats, targets: PairLoss, groups: Ints, rng: np.random.Generator
    ) -> Weights:
        biases = {
            "hidden_bias": np.zeros(self.hidden, np.float32),
            "output_bias": np.zeros(1, np.float32),
        }
        if self.start == "xavier":
            hidden = xavier(rng, inputs.shape[1], self.hidden)
            return biases | {"hidden": hidden, "output": xavier(rng, self.hidden, 1)}
        inputs = inputs * self.column_weights_
        if targets.teacher is not None:
            biases["output_bias"] += targets.teacher.mean()
        return biases | {
            "hidden": hidden_directions(inputs, self.hidden, rng),
            "output": np.zeros((self.hidden, 1), np.float32),
            "linear": linear_path(inputs, targets, groups, self.within_groups, rng),
        }

    def _start_may_win(self) -> bool:
        """A few held-out pairs can favour a random network by chance."""
        return self.start == "ridge"

    def _network(self, weights: Weights, drop: Drop) -> Predictor:
        score: Predictor = chain(
            dropout(drop, self.input_dropout),
            Linear(weights["hidden"], weights["hidden_bias"]),
            Activation("relu"),
            dropout(drop, self.dropout),
            Linear(weights["output"], weights["output_bias"]),
        )
        if "linear" in weights:
            score = Sum((score, Linear(weights["linear"][:, None])))
        return chain(Weighting(self.column_weights_), score)

    def _forward(self, weights: Weights, inputs: Array, drop: Drop) -> Array:
        return super()._forward(weights, inputs, drop)[:, 0]

    def _loss(
        self, weights: Weights, outputs: "Tensor", targets: PairLoss, rng: np.random.Generator
    ) -> "Tensor":
        value, gradient = targets(outputs.detach().cpu().double().numpy())
        # The second term is zero, and hands the gradient on to the network.
        return value + ((outputs - outputs.detach()) * like(outputs, gradient)).sum()

    def _error(self, outputs: Floats, targets: PairLoss) -> float:
        return targets(outputs, SAMPLED_PAIRS)[0] if targets.pairs.count else np.nan

    @property
    def _passes_over_pairs(self) -> bool:
        return self.epoch == "pairs" and not self._tuner

    def _batches(self, targets: PairLoss, rng: np.random.Generator) -> Iterable[Ints]:
        if not self._passes_over_pairs:
            return batches_with_pairs(targets.pairs, self.batch_size, rng)
        steps = np.clip(math.ceil(targets.pairs.count / self.batch_size), 1, self.most_steps)
        # A step's pairs reach most items, so it scores them all. Their order shuffles the deal.
        return [rng.permutation(len(targets))] * steps

    def _batch_targets(
        self, targets: PairLoss, batches: Sequence[Ints], rng: np.random.Generator
    ) -> Iterable[PairLoss]:
        if not self._passes_over_pairs:
            return super()._batch_targets(targets, batches, rng)
        shuffled, steps = targets[batches[0]], len(batches)
        return (replace(shuffled, part=part, parts=steps) for part in rng.permutation(steps))

    def _optimizer_options(self, name: str, weight: Array) -> dict[str, float]:
        options = super()._optimizer_options(name, weight)
        if name == "hidden":
            slowed = self.learning_rate * min(FULL_RATE_COLUMNS / len(weight), 1)
            options["lr"] = self.hidden_rate or slowed
        elif name == "linear":
            options["lr"] = 0.0
        return options
