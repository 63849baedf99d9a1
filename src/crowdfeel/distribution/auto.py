"""The default method for votes."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.distribution.base import DistributionEstimator, mean_shares, shares_of
from crowdfeel.distribution.multinomial import Multinomial, vote_worth
from crowdfeel.distribution.samnet.prior import fit_prior
from crowdfeel.distribution.selection import validation_splits
from crowdfeel.kernels.blend import Blend
from crowdfeel.kernels.spaces import finite
from crowdfeel.training.checks import COUNT, NONE
from crowdfeel.training.estimator import parameters

HELD_OUT_ROWS = 2000

UNEVEN_VOTES = 0.25
"""How much the items' numbers of votes must vary, as a share, for a second fit to be worth it."""


@parameters
class AutoDistribution(DistributionEstimator):
    """A softmax of a text prior plus a blend of kernel, linear and additive models."""

    name = "auto"
    _rules: ClassVar = {"landmarks": COUNT | NONE}

    label_vectors: Floats | None = None
    concept_vectors: Floats | None = None
    landmarks: int | None = None
    random_state: int | None = 0

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> None:
        self._fit_prior(X, shares_of(counts))
        prior = self._prior(X)
        splits = validation_splits(groups, self.random_state, HELD_OUT_ROWS)
        self.blend_ = Blend(
            concept_vectors=self.concept_vectors,
            landmarks=self.landmarks,
            random_state=self.random_state,
        )
        task = Multinomial(counts, prior, np.ones(len(X)), splits)
        held_logits = prior[task.held] + self.blend_.fit_held_out(X, task)
        if np.array_equal(counts, counts.round()):
            worth = vote_worth(counts, softmax(held_logits, axis=1), task.held)
            if worth.std() > UNEVEN_VOTES:
                task = Multinomial(counts, prior, worth, splits)
                held_logits = prior[task.held] + self.blend_.fit_held_out(X, task)

    def predict(self, X: ArrayLike) -> Floats:
        rows = self._new_rows(X)
        return softmax(self._prior(rows) + self.blend_.predict(rows), axis=1)

    def _fit_prior(self, X: Floats, shares: Floats) -> None:
        self.text_weight_, self.bias_ = 0.0, np.log(mean_shares(shares))
        if self.label_vectors is not None:
            likeness = finite(X) @ self.label_vectors.T
            centre = likeness.mean(axis=0)
            spread = max((likeness - centre).std(), 1e-6)
            weight, bias = fit_prior((likeness - centre) / spread, shares)
            self.text_weight_ = float(weight / spread)
            self.bias_ = bias - self.text_weight_ * centre

    def _prior(self, X: Floats) -> Floats:
        if self.label_vectors is None:
            return np.tile(self.bias_, (len(X), 1))
        return self.text_weight_ * (finite(X) @ self.label_vectors.T.astype(float)) + self.bias_
