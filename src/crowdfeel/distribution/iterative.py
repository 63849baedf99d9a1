"""What SA-IIS and SA-BFGS share: the maximum-entropy model with no penalty, stopped early."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import islice
from typing import ClassVar

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.data.splits import validation_splits
from crowdfeel.distribution.base import shares_of
from crowdfeel.distribution.maxent import LinearModel, predicted_shares
from crowdfeel.distribution.selection import errors_along
from crowdfeel.predictors import Predictor
from crowdfeel.training.checks import COUNT, NONE
from crowdfeel.training.estimator import parameters


@parameters
class IterativeSoftmax(LinearModel):
    """A subclass gives the optimiser.

    Parameters:
        iterations: The number of steps. By default, the number that does best on folds of the
            training rows: run to the end, the model would learn a small data set by heart.
        max_iterations: The most steps that are tried.
        random_state: The seed of the folds.
    """

    _rules: ClassVar = {"iterations": COUNT | NONE, "max_iterations": COUNT}

    iterations: int | None = None
    max_iterations: int = 500
    random_state: int | None = 0

    @abstractmethod
    def _steps(self, inputs: Floats, shares: Floats) -> Iterator[Floats]:
        """Yield the starting weights, then those after each step, without end."""

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        inputs, shares = self._standardised(X), shares_of(counts)
        self.iterations_ = self.iterations or self._best_count(inputs, shares, groups)
        self.weights_ = next(islice(self._steps(inputs, shares), self.iterations_, None))
        return self._predictor()

    def _best_count(self, inputs: Floats, shares: Floats, groups: Ints) -> int:
        checked = [0, *np.unique(np.geomspace(1, self.max_iterations, 24).round().astype(int))]

        def path(kept: Ints, held: Ints) -> Iterator[Floats]:
            steps = islice(self._steps(inputs[kept], shares[kept]), self.max_iterations + 1)
            for step, weights in enumerate(steps):
                if step in checked:
                    yield predicted_shares(inputs[held], weights)

        splits = validation_splits(groups, self.random_state, enough=300)
        errors = errors_along([path(*split) for split in splits], splits, shares, patience=3)
        return int(checked[errors.argmin()])
