"""The default method for order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from crowdfeel.arrays import Floats
from crowdfeel.data.splits import validation_splits
from crowdfeel.kernels.auto import Auto
from crowdfeel.kernels.likeness import fit_likeness
from crowdfeel.predictors import Constant, Float64, Predictor, Sum, chain
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.ranking.least_squares import LeastSquares
from crowdfeel.ranking.link import STRAIGHT, fit_link, shapes
from crowdfeel.ranking.pools import calibration, centred, comparable, line, pools_of
from crowdfeel.ranking.ridge import ridge_weights
from crowdfeel.ranking.selection import linked_groups
from crowdfeel.ranking.teacher import teacher_scores
from crowdfeel.training.estimator import parameters, runs_predictor

HELD_OUT_ROWS = 10_000

TEXT_PENALTY = 3.0
"""The text prior's slope is shrunk as if by this many rows that say it is of no use."""


@parameters
class AutoRanker(Auto, Ranker):
    """A text prior plus a blend of kernel, linear and additive models, bent to fit the scale.

    `Auto` describes the parameters.
    """

    takes_privileged = True

    @runs_predictor
    def predict(self, X: ArrayLike, raters: str | Sequence[str] | None = None) -> Floats:
        """Return one score per row: the crowd's, or the mean of those of some known raters."""
        return self._predict_for(X, raters)[:, 0]

    def _fit(self, X: Floats, order: Order) -> Predictor:
        judgements, order = order.raters, comparable(order, self.within_groups)
        pools = pools_of(order, self.within_groups)
        prior = self._fit_prior(X, order)
        task, held_outputs = self._fit_blend(X, order, prior(X)[:, 0])
        unbent = chain(Float64(), Sum((prior, self.blend_.with_trends(X))))
        outputs = unbent(X)
        if order.scores is not None and order.pairs is None:
            scores = order.scores[task.held] / task.unit
            link = task.unit * fit_link(held_outputs, scores, pools[task.held])
            intercept = float(np.mean(order.scores - shapes(outputs) @ link))
        else:
            slope, intercept = calibration(outputs[:, 0], order.scores, pools)
            link = slope * STRAIGHT
        crowd = chain(unbent, shapes, line(link, intercept))
        if judgements is not None and order.scores is not None and len(judgements.rows):
            outputs = crowd(X)
            # How one pool's scores lie against another's says nothing of a rater either.
            errors = order.scores - outputs[:, 0]
            offsets = (errors - centred(errors, pools))[judgements.rows]
            levelled = replace(judgements, values=judgements.values - offsets)
            self._fit_raters(X, crowd, outputs, levelled)
        return crowd

    def _fit_prior(self, X: Floats, order: Order) -> Predictor:
        """Go by how much better a row fits the high end's description than the low end's."""
        likeness = fit_likeness(X, 2, self.label_vectors, self.phrase_vectors)
        if likeness is None:
            self.text_weight_ = 0.0
            return chain(Float64(), Constant(np.zeros(1)))
        ends = np.array([-1.0, 1.0])
        leaning = (likeness(X) @ ends)[:, None]
        (self.text_weight_,) = ridge_weights(leaning, order, self.within_groups, TEXT_PENALTY)
        return chain(likeness, line(self.text_weight_ * ends, 0))

    def _fit_blend(self, X: Floats, order: Order, prior: Floats) -> tuple[LeastSquares, Floats]:
        """Return the task, and the outputs for its held-out rows."""
        splits = validation_splits(linked_groups(order), self.random_state, HELD_OUT_ROWS)
        task = LeastSquares(order, self.within_groups, prior, splits)
        helpers = []
        if order.privileged is not None:
            helpers.append(LeastSquares(order, self.within_groups, prior, splits, self._taught))
        self._start_blend()
        return task, prior[task.held] + self.blend_.fit_held_out(X, task, helpers)[:, 0]

    def _taught(self, order: Order) -> Order:
        """Put a teacher's scores, from the privileged columns, in place of what is known."""
        if len(order) < 2:
            return order
        scores = teacher_scores("ridge", order, self.within_groups, self.random_state)
        return replace(order, scores=scores, pairs=None)
