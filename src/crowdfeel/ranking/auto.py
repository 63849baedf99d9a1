"""The default method for order."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import lsq_linear

from crowdfeel.arrays import Floats
from crowdfeel.distribution.selection import validation_splits
from crowdfeel.kernels.blend import Blend
from crowdfeel.kernels.spaces import finite
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.ranking.least_squares import LeastSquares
from crowdfeel.ranking.pools import calibration, centred, comparable, pools_of
from crowdfeel.ranking.ridge import ridge_weights
from crowdfeel.ranking.selection import linked_groups
from crowdfeel.ranking.teacher import teacher_scores
from crowdfeel.training.checks import COUNT, NONE, check_parameters
from crowdfeel.training.estimator import parameters

HELD_OUT_ROWS = 10_000

TEXT_PENALTY = 3.0
"""The text prior's slope is shrunk as if by this many rows that say it is of no use."""

BENDS = np.array([-1.0, 0.0, 1.0])
BEND_PENALTY = 1.0


@parameters
class AutoRanker(Ranker):
    """A text prior plus a blend of kernel, linear and additive models, bent to fit the scale."""

    name = "auto"

    label_vectors: Floats | None = None
    concept_vectors: Floats | None = None
    landmarks: int | None = None
    random_state: int | None = 0

    def _fit(self, X: Floats, order: Order) -> None:
        check_parameters(self, landmarks=COUNT | NONE)
        order = comparable(order, self.within_groups)
        self._fit_prior(X, order)
        prior = self._prior(X)
        splits = validation_splits(linked_groups(order), self.random_state, HELD_OUT_ROWS)
        task = LeastSquares(order, self.within_groups, prior, splits)
        helpers = []
        if order.privileged is not None:
            helpers.append(LeastSquares(order, self.within_groups, prior, splits, self._taught))
        self.blend_ = Blend(
            concept_vectors=self.concept_vectors,
            landmarks=self.landmarks,
            random_state=self.random_state,
        )
        held_outputs = prior[task.held] + self.blend_.fit_held_out(X, task, helpers)[:, 0]
        outputs = self._outputs(X)
        pools = pools_of(order, self.within_groups)
        self.link_ = np.zeros(1 + len(BENDS))
        self.link_[0], self.intercept_ = calibration(outputs, order.scores, pools)
        if order.scores is not None and order.pairs is None:
            held_pools = np.unique(pools[task.held], return_inverse=True)[1]
            errors = centred(order.scores[task.held] / task.unit - held_outputs, held_pools)
            design = np.vstack(
                [centred(_shapes(held_outputs), held_pools), BEND_PENALTY * np.eye(4)]
            )
            change = lsq_linear(design, np.append(errors, np.zeros(4)), ([-0.9, 0, 0, 0], np.inf)).x
            self.link_ = task.unit * (change + np.eye(4)[0])
            self.intercept_ = float(np.mean(order.scores - _shapes(outputs) @ self.link_))

    def predict(self, X: ArrayLike) -> Floats:
        return _shapes(self._outputs(self._new_rows(X))) @ self.link_ + self.intercept_

    def _outputs(self, X: Floats) -> Floats:
        return self._prior(X) + self.blend_.predict(X)[:, 0]

    def _fit_prior(self, X: Floats, order: Order) -> None:
        self.text_weight_, self.bias_ = 1.0, 0.0
        likeness = self._prior(X)
        spread = max(likeness.std(), 1e-6)
        scaled = (likeness - likeness.mean())[:, None] / spread
        slope = ridge_weights(scaled, order, self.within_groups, TEXT_PENALTY)[0]
        self.text_weight_ = float(slope / spread)
        self.bias_ = -self.text_weight_ * float(likeness.mean())

    def _prior(self, X: Floats) -> Floats:
        if self.label_vectors is None:
            return np.zeros(len(X))
        low, high = self.label_vectors.astype(float)
        return self.text_weight_ * (finite(X) @ (high - low)) + self.bias_

    def _taught(self, order: Order) -> Order:
        scores = teacher_scores("ridge", order, self.within_groups, self.random_state)
        return replace(order, scores=scores, pairs=None)


def _shapes(outputs: Floats) -> Floats:
    return np.column_stack([outputs, np.tanh(2 * (outputs[:, None] - BENDS))])
