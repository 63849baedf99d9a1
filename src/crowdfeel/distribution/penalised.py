"""Linear models with a ridge penalty that is chosen inside the training rows."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.data.splits import Split, validation_splits
from crowdfeel.distribution.base import shares_of
from crowdfeel.distribution.maxent import LinearModel, scores
from crowdfeel.distribution.selection import best_on_grid, errors_along
from crowdfeel.predictors import Predictor
from crowdfeel.training.checks import NONE, POSITIVE
from crowdfeel.training.columns import principal_axes
from crowdfeel.training.estimator import parameters

PENALTIES = np.geomspace(10, 1e-7, 17)
"""In units of the largest variance along any direction."""


@parameters
class PenalisedLinear(LinearModel):
    """A subclass gives the loss.

    Parameters:
        penalty: The weight of |W|^2 / 2 beside the mean loss. By default, the one that does best
            on folds of the training rows.
        random_state: The seed of those folds.
    """

    _rules: ClassVar = {"penalty": POSITIVE | NONE}

    penalty: float | None = None
    random_state: int | None = 0

    @abstractmethod
    def _solve(
        self, inputs: Floats, shares: Floats, penalty: float, start: Floats | None = None
    ) -> Floats:
        """Return the best weights for inputs that lie along their principal axes."""

    def _trial_shares(self, scores: Floats) -> Floats:
        """Turn the scores of weights from `_solve` into shares, to compare penalties by."""
        return self._link()(scores)

    def _final_weights(self, inputs: Floats, shares: Floats, splits: list[Split]) -> Floats:
        return self._solve(inputs, shares, self.penalty_)

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        inputs, shares = self._standardised(X), shares_of(counts)
        variances, axes = principal_axes(inputs)
        inputs = inputs @ axes
        splits = validation_splits(groups, self.random_state)
        grid = PENALTIES * variances.max(initial=1)
        self.penalty_: float = self.penalty or self._best_penalty(inputs, shares, splits, grid)
        weights = self._final_weights(inputs, shares, splits)
        self.weights_ = np.vstack([axes @ weights[:-1], weights[-1]])
        return self._predictor()

    def _best_penalty(
        self, inputs: Floats, shares: Floats, splits: list[Split], grid: Floats
    ) -> float:
        def path(kept: Ints, held: Ints) -> Iterator[Floats]:
            rows, targets, weights = inputs[kept], shares[kept], None
            for penalty in grid:
                weights = self._solve(rows, targets, penalty, weights)
                yield self._trial_shares(scores(inputs[held], weights))

        errors = errors_along([path(*split) for split in splits], splits, shares, patience=2)
        # The same prior weighs less beside the mean loss of more rows.
        return best_on_grid(grid, errors) * len(splits[0][0]) / len(inputs)


def minimise(
    loss: Callable[[Floats], tuple[float, Floats]],
    inputs: Floats,
    curvatures: Floats,
    penalty: float,
    start: Floats,
) -> Floats:
    """Minimise ``loss`` plus penalty / 2 |W|^2 by L-BFGS.

    Each weight is rescaled by its curvature. On inputs along their principal axes that leaves
    a round bowl, whose bottom takes about ten steps to find, not hundreds.

    Args:
        loss: From weights to the mean loss and its gradient.
        curvatures: About the loss's second derivative in each label's score.
    """
    penalties = np.append(np.full(inputs.shape[1], penalty), 0)[:, None]
    squares = np.append(np.einsum("ij,ij->j", inputs, inputs) / len(inputs), 1)
    units = (np.outer(squares, curvatures) + penalties) ** -0.5

    def objective(position: Floats) -> tuple[float, Floats]:
        weights = position.reshape(start.shape) * units
        value, gradient = loss(weights)
        pull = penalties * weights
        return value + np.vdot(pull, weights) / 2, ((gradient + pull) * units).ravel()

    options = {"maxiter": 200, "maxcor": 5, "ftol": 1e-6}
    found = minimize(
        objective, (start / units).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return found.x.reshape(start.shape) * units
