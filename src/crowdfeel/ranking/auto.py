"""The default method for order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.data.splits import validation_splits
from crowdfeel.kernels.auto import Auto
from crowdfeel.kernels.likeness import fit_likeness
from crowdfeel.kernels.raters import RatingTastes
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.ranking.least_squares import LeastSquares
from crowdfeel.ranking.link import STRAIGHT, fit_link, shapes
from crowdfeel.ranking.pools import calibration, centred, comparable, pools_of
from crowdfeel.ranking.ridge import ridge_weights
from crowdfeel.ranking.selection import linked_groups
from crowdfeel.ranking.teacher import teacher_scores
from crowdfeel.training.estimator import parameters

HELD_OUT_ROWS = 10_000

TEXT_PENALTY = 3.0
"""The text prior's slope is shrunk as if by this many rows that say it is of no use."""


@parameters
class AutoRanker(Auto, Ranker):
    """A text prior plus a blend of kernel, linear and additive models, bent to fit the scale.

    `Auto` describes the parameters.
    """

    takes_privileged = True

    def predict(self, X: ArrayLike, raters: str | Sequence[str] | None = None) -> Floats:
        """Return one score per row: the crowd's, or the mean of those of some known raters."""
        rows = self._new_rows(X)
        return (self._crowd(rows) if raters is None else self._predict_for(rows, raters))[:, 0]

    def _fit(self, X: Floats, order: Order) -> None:
        judgements, order = order.raters, comparable(order, self.within_groups)
        pools = pools_of(order, self.within_groups)
        self._fit_prior(X, order)
        task, held_outputs = self._fit_blend(X, order)
        outputs = self._outputs(X)
        if order.scores is not None and order.pairs is None:
            scores = order.scores[task.held] / task.unit
            self.link_ = task.unit * fit_link(held_outputs, scores, pools[task.held])
            self.intercept_ = float(np.mean(order.scores - shapes(outputs) @ self.link_))
        else:
            slope, self.intercept_ = calibration(outputs, order.scores, pools)
            self.link_ = slope * STRAIGHT
        if judgements is not None and order.scores is not None and len(judgements.rows):
            self._fit_tastes(X, order.scores, judgements, pools)

    def _fit_prior(self, X: Floats, order: Order) -> None:
        self.likeness_ = fit_likeness(X, 2, self.label_vectors, self.phrase_vectors)
        leaning = self._leaning(X)[:, None]
        self.text_weight_ = float(
            ridge_weights(leaning, order, self.within_groups, TEXT_PENALTY)[0]
        )

    def _fit_blend(self, X: Floats, order: Order) -> tuple[LeastSquares, Floats]:
        """Return the task, and the outputs for its held-out rows."""
        prior = self.text_weight_ * self._leaning(X)
        splits = validation_splits(linked_groups(order), self.random_state, HELD_OUT_ROWS)
        task = LeastSquares(order, self.within_groups, prior, splits)
        helpers = []
        if order.privileged is not None:
            helpers.append(LeastSquares(order, self.within_groups, prior, splits, self._taught))
        self._start_blend()
        return task, prior[task.held] + self.blend_.fit_held_out(X, task, helpers)[:, 0]

    def _fit_tastes(self, X: Floats, scores: Floats, judgements: Judgements, pools: Ints) -> None:
        points, crowd = self.blend_.space_.transform(X), self._crowd(X)
        # How one pool's scores lie against another's says nothing of a rater either.
        errors = scores - crowd[:, 0]
        offsets = (errors - centred(errors, pools))[judgements.rows]
        levelled = replace(judgements, values=judgements.values - offsets)
        self.tastes_ = RatingTastes(random_state=self.random_state).fit(points, crowd, levelled)

    def _taught(self, order: Order) -> Order:
        """Put a teacher's scores, from the privileged columns, in place of what is known."""
        if len(order) < 2:
            return order
        scores = teacher_scores("ridge", order, self.within_groups, self.random_state)
        return replace(order, scores=scores, pairs=None)

    def _leaning(self, X: Floats) -> Floats:
        """Return how much better each row fits the high end's description than the low end's."""
        if self.likeness_ is None:
            return np.zeros(len(X))
        low, high = self.likeness_.transform(X).T
        return high - low

    def _outputs(self, X: Floats) -> Floats:
        return self.text_weight_ * self._leaning(X) + self.blend_.predict(X)[:, 0]

    def _crowd(self, X: Floats) -> Floats:
        return (shapes(self._outputs(X)) @ self.link_ + self.intercept_)[:, None]
