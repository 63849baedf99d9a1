"""Votes as a task for `Blend`: a softmax whose logits are a prior's plus a model's."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.splits import Split
from crowdfeel.distribution.base import mean_shares, shares_of
from crowdfeel.distribution.maxent import scores, weight_gradient
from crowdfeel.distribution.penalised import minimise
from crowdfeel.kernels.selection import Slopes
from crowdfeel.metrics.distribution import kl
from crowdfeel.training.columns import principal_axes

SMOOTHING = 0.1
"""This much of one item is spread over all shares, so that unanimous votes give finite logits."""

LEAST_DISPERSION = 0.02


class Multinomial:
    """The KL divergence from each item's shares, weighted by what its votes are worth.

    Args:
        prior: Each item's logits before anything is added.
        worth: Each item's weight, with a mean of 1.
    """

    rows: Ints | slice = slice(None)

    def __init__(self, counts: Floats, prior: Floats, worth: Floats, splits: list[Split]) -> None:
        self.shares = shares_of(shares_of(counts) + SMOOTHING / counts.size)
        self.prior, self.worth, self.splits = prior, worth, splits
        self.outputs = counts.shape[1]
        self.held = np.concatenate([held for _, held in splits])
        # The labels of one item err together, so they count as fewer than they are.
        self.evidence = len(self.held) * (counts.shape[1] - 1) ** 0.5

    def solver(self, features: Floats, shared: dict[Any, Any]) -> "SoftmaxSolver":
        return SoftmaxSolver(self, features)

    def slopes(self, split: int | None) -> Slopes:
        rows = self.rows if split is None else self.splits[split][0]
        shares, prior, worth = self.shares[rows], self.prior[rows], self.worth[rows, None]
        # All logits move at once, so each may take only its part of the step.
        damping = self.outputs / (self.outputs - 1)

        def derivatives(outputs: Floats) -> tuple[Floats, Floats]:
            p = softmax(prior + outputs, axis=1)
            return worth * (p - shares), damping * worth * p * (1 - p)

        return derivatives

    def loss(self, held_outputs: Floats) -> float:
        predicted = softmax(self.prior[self.held] + held_outputs, axis=1)
        return float(self.worth[self.held] @ kl(self.shares[self.held], predicted))


class SoftmaxSolver:
    def __init__(self, task: Multinomial, features: Floats) -> None:
        self.task = task
        self.axes = principal_axes(features)[1]
        self.inputs = features @ self.axes

    def path(self, penalties: Floats) -> Iterator[Floats]:
        paths = [self._path_of(split, penalties) for split in self.task.splits]
        return (np.concatenate(outputs) for outputs in zip(*paths, strict=True))

    def solve(self, penalty: float) -> Floats:
        weights = self._weights(np.ones(len(self.inputs), dtype=bool), penalty, None)
        return np.vstack([self.axes @ weights[:-1], weights[-1]])

    def _path_of(self, split: Split, penalties: Floats) -> Iterator[Floats]:
        kept, held = split
        weights = None
        for penalty in penalties:
            weights = self._weights(kept, penalty, weights)
            yield scores(self.inputs[held], weights)

    def _weights(self, rows: Ints | Flags, penalty: float, start: Floats | None) -> Floats:
        inputs, shares, prior = self.inputs[rows], self.task.shares[rows], self.task.prior[rows]
        worth = self.task.worth[rows, None] / len(inputs)
        labels = shares.shape[1]
        # The pull of one item on the biases keeps a label that these rows lack from vanishing.
        pull = 1 / labels / len(inputs)

        def loss(weights: Floats) -> tuple[float, Floats]:
            log_p = log_softmax(prior + scores(inputs, weights), axis=1)
            gradient = weight_gradient(inputs, worth * (np.exp(log_p) - shares))
            gradient[-1] += pull * weights[-1]
            return pull * weights[-1] @ weights[-1] / 2 - np.vdot(worth * shares, log_p), gradient

        if start is None:
            start = np.zeros((inputs.shape[1] + 1, labels))
        return minimise(loss, inputs, mean_shares(shares), penalty * pull, start)


def vote_worth(counts: Floats, rows: Ints, predicted: Floats) -> Floats:
    """Weigh each item by the precision of its shares, given held-out predictions for ``rows``.

    Under a Dirichlet-multinomial, the shares of n votes miss the prediction p by a squared
    distance of (1 - |p|^2) (rho + (1 - rho) / n). More votes remove the second term alone, so
    what they are worth levels off where the model's own error, rho, takes over.
    """
    sampling = 1 / counts.sum(axis=1)
    spread = 1 - np.square(predicted).sum(axis=1)
    excess = np.square(shares_of(counts[rows]) - predicted).sum() - spread @ sampling[rows]
    rho = np.clip(excess / max(spread @ (1 - sampling[rows]), 1e-9), LEAST_DISPERSION, 1)
    precision = 1 / (rho + (1 - rho) * sampling)
    return precision / precision.mean()
