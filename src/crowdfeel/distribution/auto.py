"""The default method for votes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements, are_counts
from crowdfeel.data.splits import validation_splits
from crowdfeel.distribution.base import DistributionEstimator, mean_shares, shares_of
from crowdfeel.distribution.multinomial import Multinomial, vote_worth
from crowdfeel.distribution.text_prior import fit_prior
from crowdfeel.kernels.auto import Auto
from crowdfeel.kernels.likeness import fit_likeness
from crowdfeel.kernels.tastes import check_votes
from crowdfeel.predictors import Constant, Float64, Linear, Predictor, Softmax, Sum, chain
from crowdfeel.training.estimator import parameters, runs_predictor

HELD_OUT_ROWS = 2000

UNEVEN_WORTH = 0.25
"""How much the worth of the items' votes must vary for a second, weighted fit to pay."""


@parameters
class AutoDistribution(Auto, DistributionEstimator):
    """A softmax of a text prior plus a blend of kernel, linear and additive models.

    `Auto` describes the parameters.
    """

    @runs_predictor
    def predict(self, X: ArrayLike, raters: str | Sequence[str] | None = None) -> Floats:
        """Return shape (items, labels): the shares in the crowd, or among some known raters."""
        return self._predict_for(X, raters)

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        prior = self._fit_prior(X, shares_of(counts))
        held, held_logits = self._fit_blend(X, counts, groups, prior(X))
        crowd = chain(Float64(), Sum((prior, self.blend_.predictor_)))
        if raters is not None and len(raters.rows):
            check_votes(raters.values, self.n_labels_)
            # The crowd's fit to a training item has seen the rater's own vote, and would make
            # everyone look as if they followed the crowd more keenly than they do.
            logits = crowd(X)
            logits[held] = held_logits
            self._fit_raters(X, crowd, logits, raters)
        return chain(crowd, Softmax())

    def _fit_prior(self, X: Floats, shares: Floats) -> Predictor:
        likeness = fit_likeness(X, self.n_labels_, self.label_vectors, self.phrase_vectors)
        if likeness is None:
            self.text_weight_ = 0.0
            return chain(Float64(), Constant(np.log(mean_shares(shares))))
        self.text_weight_, bias = fit_prior(likeness(X), shares)
        return chain(likeness, Linear(self.text_weight_ * np.eye(self.n_labels_), bias))

    def _fit_blend(
        self, X: Floats, counts: Floats, groups: Ints, prior: Floats
    ) -> tuple[Ints, Floats]:
        """Return the rows that were held out in turn, and their logits."""
        splits = validation_splits(groups, self.random_state, HELD_OUT_ROWS)
        task = Multinomial(counts, prior, np.ones(len(X)), splits)
        self._start_blend()
        logits = prior[task.held] + self.blend_.fit_held_out(X, task)
        if are_counts(counts):
            worth = vote_worth(counts, task.held, softmax(logits, axis=1))
            if worth.std() > UNEVEN_WORTH:
                task = Multinomial(counts, prior, worth, splits)
                logits = prior[task.held] + self.blend_.fit_held_out(X, task)
        return task.held, logits
