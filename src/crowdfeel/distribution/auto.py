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
from crowdfeel.errors import InputError
from crowdfeel.kernels.auto import Auto
from crowdfeel.kernels.likeness import fit_likeness
from crowdfeel.kernels.raters import VotingTastes
from crowdfeel.training.estimator import parameters

HELD_OUT_ROWS = 2000

UNEVEN_WORTH = 0.25
"""How much the worth of the items' votes must vary for a second, weighted fit to pay."""


@parameters
class AutoDistribution(Auto, DistributionEstimator):
    """A softmax of a text prior plus a blend of kernel, linear and additive models.

    `Auto` describes the parameters.
    """

    def predict(self, X: ArrayLike, raters: str | Sequence[str] | None = None) -> Floats:
        """Return shape (items, labels): the shares in the crowd, or among some known raters."""
        rows = self._new_rows(X)
        if raters is None:
            return softmax(self._crowd(rows), axis=1)
        return self._predict_for(rows, raters)

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> None:
        self._fit_prior(X, shares_of(counts))
        held, held_logits = self._fit_blend(X, counts, groups)
        if raters is not None and len(raters.rows):
            self._check_values(raters.values)
            # The crowd's fit to a training item has seen the rater's own vote, and would make
            # everyone look as if they followed the crowd more keenly than they do.
            logits = self._crowd(X)
            logits[held] = held_logits
            tastes = VotingTastes(random_state=self.random_state)
            self.tastes_ = tastes.fit(self.blend_.space_.transform(X), logits, raters)

    def _fit_prior(self, X: Floats, shares: Floats) -> None:
        self.likeness_ = fit_likeness(X, self.n_labels_, self.label_vectors, self.phrase_vectors)
        self.text_weight_, self.bias_ = 0.0, np.log(mean_shares(shares))
        if self.likeness_ is not None:
            self.text_weight_, self.bias_ = fit_prior(self.likeness_.transform(X), shares)

    def _fit_blend(self, X: Floats, counts: Floats, groups: Ints) -> tuple[Ints, Floats]:
        """Return the rows that were held out in turn, and their logits."""
        prior = self._prior(X)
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

    def _prior(self, X: Floats) -> Floats:
        if self.likeness_ is None:
            return np.tile(self.bias_, (len(X), 1))
        return self.text_weight_ * self.likeness_.transform(X) + self.bias_

    def _crowd(self, X: Floats) -> Floats:
        return self._prior(X) + self.blend_.predict(X)

    def _check_values(self, values: Floats) -> None:
        wrong = values[~np.isin(values, np.arange(self.n_labels_))]
        if len(wrong):
            raise InputError(
                f"Expected each vote as its label's column, from 0 to {self.n_labels_ - 1}, "
                f"but got {wrong[0]:g}."
            )
