"""Pairs as a task for `Blend`: the log loss of Bradley and Terry's model."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit, log_expit

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import pairs_among
from crowdfeel.data.splits import Split
from crowdfeel.distribution.maxent import scores, weight_gradient
from crowdfeel.distribution.penalised import minimise
from crowdfeel.kernels.selection import Slopes
from crowdfeel.ranking.pairs import win_counts
from crowdfeel.training.columns import principal_axes


class Wins:
    """The distinct pairs among some rows, and how often each went that way."""

    def __init__(self, pairs: Ints, prior: Floats, rows: Ints) -> None:
        wins = win_counts(pairs_among(pairs, rows), len(rows)).tocoo()
        self.winners, self.losers, self.counts = wins.row, wins.col, wins.data.astype(float)
        self.prior = prior[rows]

    def loss(self, outputs: Floats) -> float:
        return -float(self.counts @ log_expit(self._leads(outputs)))

    def slopes(self, outputs: Floats) -> tuple[Floats, Floats]:
        upsets = expit(-self._leads(outputs))
        pulls, bends = self.counts * upsets, self.counts * upsets * (1 - upsets)
        gradient = self._sums(self.losers, pulls) - self._sums(self.winners, pulls)
        return gradient, self._sums(self.losers, bends) + self._sums(self.winners, bends)

    def _leads(self, outputs: Floats) -> Floats:
        strengths = self.prior + outputs[:, 0]
        return strengths[self.winners] - strengths[self.losers]

    def _sums(self, rows: Ints, values: Floats) -> Floats:
        return np.bincount(rows, values, len(self.prior)).astype(float)[:, None]


class BradleyTerry:
    """The gap between two items' outputs is the log odds that the first is preferred.

    Args:
        prior: Each row's output before anything is added.
        rows: Which of all the rows the pairs are numbered among.
    """

    outputs = 1

    def __init__(
        self, pairs: Ints, prior: Floats, splits: list[Split], rows: Ints | slice = slice(None)
    ) -> None:
        self.splits, self.rows = splits, rows
        self.whole = Wins(pairs, prior, np.arange(len(prior)))
        self.training = [Wins(pairs, prior, kept) for kept, _ in splits]
        self.tests = [Wins(pairs, prior, held) for _, held in splits]
        # A pair tells less than a squared error does, and one item's pairs err together.
        self.evidence: float = 2 * sum(
            min(test.counts.sum(), len(test.prior)) for test in self.tests
        )
        self.curvature_per_row = max(len(pairs) / len(prior) / 2, 1)

    def solver(self, features: Floats, shared: dict[Any, Any]) -> "PairSolver":
        return PairSolver(self, features)

    def slopes(self, split: int | None) -> Slopes:
        wins = self.whole if split is None else self.training[split]

        def per_row(outputs: Floats) -> tuple[Floats, Floats]:
            gradient, curvature = wins.slopes(outputs)
            return gradient / self.curvature_per_row, curvature / self.curvature_per_row

        return per_row

    def loss(self, held_outputs: Floats) -> float:
        parts = np.split(held_outputs, np.cumsum([len(held) for _, held in self.splits])[:-1])
        return sum(test.loss(part) for test, part in zip(self.tests, parts, strict=True))


class PairSolver:
    def __init__(self, task: BradleyTerry, features: Floats) -> None:
        self.task = task
        self.axes = principal_axes(features)[1]
        self.inputs = features @ self.axes

    def path(self, penalties: Floats) -> Iterator[Floats]:
        def path_of(wins: Wins, split: Split) -> Iterator[Floats]:
            kept, held, weights = self.inputs[split[0]], self.inputs[split[1]], None
            for penalty in penalties:
                weights = self._weights(wins, kept, penalty, weights)
                yield scores(held, weights)

        paths = map(path_of, self.task.training, self.task.splits)
        return (np.concatenate(outputs) for outputs in zip(*paths, strict=True))

    def solve(self, penalty: float) -> Floats:
        weights = self._weights(self.task.whole, self.inputs, penalty, None)
        return np.vstack([self.axes @ weights[:-1], weights[-1]])

    def _weights(self, wins: Wins, inputs: Floats, penalty: float, start: Floats | None) -> Floats:
        unit = len(inputs) * self.task.curvature_per_row

        def loss(weights: Floats) -> tuple[float, Floats]:
            outputs = scores(inputs, weights)
            return wins.loss(outputs) / unit, weight_gradient(
                inputs, wins.slopes(outputs)[0] / unit
            )

        start = np.zeros((inputs.shape[1] + 1, 1)) if start is None else start
        return minimise(loss, inputs, np.full(1, 0.5), penalty / len(inputs), start)
