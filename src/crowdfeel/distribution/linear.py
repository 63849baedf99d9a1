"""The linear probe."""

from collections.abc import Iterator

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.distribution.base import shares_of
from crowdfeel.distribution.maxent import (
    LinearSoftmax,
    constant_weights,
    fit_penalised,
    predicted_shares,
    principal_axes,
)
from crowdfeel.distribution.selection import best_on_grid, errors_along, validation_splits
from crowdfeel.training.estimator import parameters

PENALTIES = np.geomspace(10, 1e-7, 17)
"""In units of the largest variance along any direction."""


@parameters
class LinearProbe(LinearSoftmax):
    """Softmax regression on standardised inputs, trained on KL with a ridge penalty.

    Parameters:
        penalty: The weight of |W|^2 / 2 beside the mean KL. By default, the one that does best
            on folds of the training rows.
        random_state: The seed of those folds.
    """

    name = "linear"

    penalty: float | None = None
    random_state: int | None = 0

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> None:
        inputs, shares = self._standardised(X), shares_of(counts)
        variances, axes = principal_axes(inputs)
        inputs = inputs @ axes
        self.penalty_ = self.penalty
        if self.penalty_ is None:
            grid = PENALTIES * variances.max(initial=1)
            self.penalty_ = self._best_penalty(inputs, shares, groups, grid)
        start = constant_weights(inputs.shape[1], shares)
        weights = fit_penalised(inputs, shares, self.penalty_, start)
        self.weights_ = np.vstack([axes @ weights[:-1], weights[-1]])

    def _best_penalty(self, inputs: Floats, shares: Floats, groups: Ints, grid: Floats) -> float:
        def path(kept: Ints, held: Ints) -> Iterator[Floats]:
            rows, targets = inputs[kept], shares[kept]
            weights = constant_weights(rows.shape[1], targets)
            for penalty in grid:
                weights = fit_penalised(rows, targets, penalty, weights)
                yield predicted_shares(inputs[held], weights)

        splits = validation_splits(groups, self.random_state)
        errors = errors_along([path(*split) for split in splits], splits, shares, patience=2)
        # The same prior weighs less beside the mean loss of more rows.
        return best_on_grid(grid, errors) * len(splits[0][0]) / len(inputs)
