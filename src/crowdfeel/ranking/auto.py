"""The default method for order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crowdfeel.arrays import Floats, Ints, joined
from crowdfeel.data.splits import group_codes, validation_splits, with_pairs_whole
from crowdfeel.kernels.auto import Auto
from crowdfeel.kernels.blend import Blend, Blender
from crowdfeel.kernels.likeness import fit_likeness
from crowdfeel.kernels.raters import fit_traits
from crowdfeel.kernels.selection import Task
from crowdfeel.kernels.weighing import Outline
from crowdfeel.predictors import Constant, Float64, Predictor, Sum, chain
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.ranking.bradley_terry import BradleyTerry
from crowdfeel.ranking.least_squares import LeastSquares, outline_of
from crowdfeel.ranking.link import STRAIGHT, fit_link, shapes, without_overshoot
from crowdfeel.ranking.pools import calibration, centred, comparable, line, pools_of
from crowdfeel.ranking.ridge import ridge_weights
from crowdfeel.ranking.selection import linked_groups
from crowdfeel.ranking.teacher import teacher_scores
from crowdfeel.training.estimator import parameters, runs_predictor
from crowdfeel.training.threads import one_scipy_thread

HELD_OUT_ROWS = 10_000
ENDS = np.array([-1.0, 1.0])

TEXT_PENALTY = 3.0
"""The text prior's slope is shrunk as if by this many rows that say it is of no use."""


@parameters
class AutoRanker(Auto, Ranker):
    """A text prior plus a blend of kernel, linear, additive and tree models, bent to the scale.

    `Auto` describes the parameters.
    """

    takes_privileged = True

    @runs_predictor
    def predict(self, X: ArrayLike, raters: str | Sequence[str] | None = None) -> Floats:
        """Return one score per row: the crowd's, or the mean of those of some known raters."""
        return self._predict_for(X, raters)[:, 0]

    @staticmethod
    def fit_several(
        rankers: Sequence["AutoRanker"],
        X: Floats,
        rows: Sequence[Ints],
        judgements: Sequence[Mapping[str, Any]],
    ) -> None:
        """Fit a ranker for each quality, with one space and one set of bases for all.

        The rankers differ in their text vectors alone. `fit_together` describes the arguments.
        """
        rounded = [ranker._training_rows(X) for ranker in rankers][-1]
        qualities = [
            _Quality(ranker, rounded, own, ranker._checked_order(len(own), **known))
            for ranker, own, known in zip(rankers, rows, judgements, strict=True)
        ]
        with one_scipy_thread():
            for quality, crowd in zip(qualities, _learn(rounded, qualities), strict=True):
                quality.ranker._end_on_scale(crowd, quality.given)

    def _fit(self, X: Floats, order: Order) -> Predictor:
        return _learn(X, [_Quality(self, X, np.arange(len(X)), order)])[0]


def _learn(X: Floats, qualities: Sequence["_Quality"]) -> list[Predictor]:
    """Return the predictor of each quality's score."""
    first, groups = qualities[0].ranker, group_codes(None, len(X))
    for quality in qualities:  # Rows that are one group for any quality stay together.
        own = linked_groups(quality.order)
        leaders = quality.rows[np.unique(own, return_index=True)[1]]
        links = np.column_stack([quality.rows, leaders[own]])
        groups = (
            joined(groups, links) if quality is qualities[0] else with_pairs_whole(groups, links)
        )
    blender = first._blender(X, groups, [quality.outline() for quality in qualities])
    tasks = list(map(_Quality.tasks, qualities, blender.trust))
    traits = cache(lambda: fit_traits(X, blender.even_space, 1, first.random_state))
    return [
        quality.finish(blender, blend, task, trust, traits)
        for quality, blend, (task, *_), trust in zip(
            qualities, blender.blends(tasks), tasks, blender.trust, strict=True
        )
    ]


class _Quality:
    """One quality on its way through `_learn`: a ranker, and the order of some of the rows."""

    def __init__(self, ranker: AutoRanker, X: Floats, rows: Ints, order: Order) -> None:
        self.ranker, self.size, self.rows, self.given = ranker, len(X), rows, order
        self.selection = slice(None) if np.array_equal(rows, range(len(X))) else rows
        self.X, self.order = X[self.selection], comparable(order, ranker.within_groups)
        # The prior goes by how much better a row fits the high end's description than the low's.
        self.likeness = fit_likeness(
            self.X, 2, ranker.label_vectors, ranker.phrase_vectors, ranker.views
        ) or chain(Float64(), Constant(np.zeros(2)))
        leaning = self.likeness(self.X) @ ENDS
        (self.slope,) = ridge_weights(
            leaning[:, None], self.order, ranker.within_groups, TEXT_PENALTY
        )
        self.prior = self.slope * leaning

    def outline(self) -> Outline:
        return outline_of(self.order, self.ranker.within_groups, self.prior, self.rows, self.size)

    def tasks(self, trust: float) -> list[Task]:
        """Return the task, and that of a teacher's scores if there are privileged columns."""
        order, ranker = self.order, self.ranker
        splits = validation_splits(linked_groups(order), ranker.random_state, HELD_OUT_ROWS)
        task = partial(
            LeastSquares, order, ranker.within_groups, trust * self.prior, splits, self.selection
        )
        helpers = [] if order.privileged is None else [task(self._taught)]
        if order.scores is None and order.pairs is not None:
            return [BradleyTerry(order.pairs, trust * self.prior, splits, self.selection), *helpers]
        return [task(), *helpers]

    def finish(
        self,
        blender: Blender,
        blend: Blend,
        task: Task,
        trust: float,
        traits: Callable[[], Predictor],
    ) -> Predictor:
        """Put the blend on the scale of the scores, and learn the raters."""
        X, order, judgements = self.X, self.order, self.given.raters
        self.ranker._keep(blender, blend, trust * self.slope)
        pools = pools_of(order, self.ranker.within_groups)
        prior = chain(self.likeness, line(trust * self.slope * ENDS, 0))
        unbent = chain(Float64(), Sum((prior, *blend.terms, *blender.trends(blend))))
        fitted = trust * self.prior + blend.outputs[:, 0]
        if order.scores is not None and order.pairs is None:
            assert isinstance(task, LeastSquares)
            held_outputs = trust * self.prior[task.held] + blend.held_outputs[:, 0]
            scores = order.scores[task.held] / task.unit
            link = task.unit * fit_link(held_outputs, scores, pools[task.held])
            link = without_overshoot(link, fitted, order.scores, pools)
            intercept = float(np.mean(order.scores - shapes(fitted[:, None]) @ link))
        else:
            slope, intercept = calibration(fitted, order.scores, pools)
            link = slope * STRAIGHT
        crowd = chain(unbent, shapes, line(link, intercept))
        if judgements is not None and order.scores is not None and len(judgements.rows):
            outputs = crowd(X)
            # How one pool's scores lie against another's says nothing of a rater either.
            errors = order.scores - outputs[:, 0]
            offsets = (errors - centred(errors, pools))[judgements.rows]
            levelled = replace(judgements, values=judgements.values - offsets)
            self.ranker._fit_raters(X, traits(), crowd, outputs, levelled)
        return crowd

    def _taught(self, order: Order) -> Order:
        """Put a teacher's scores, from the privileged columns, in place of what is known."""
        if len(order) < 2:
            return order
        scores = teacher_scores("ridge", order, self.ranker.within_groups, self.ranker.random_state)
        return replace(order, scores=scores, pairs=None)
