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
from crowdfeel.kernels.blend import Blend, Blender
from crowdfeel.kernels.likeness import fit_likeness
from crowdfeel.kernels.raters import fit_traits
from crowdfeel.kernels.tastes import check_votes
from crowdfeel.kernels.weighing import Outline
from crowdfeel.predictors import Constant, Float64, Linear, Predictor, Softmax, Sum, chain
from crowdfeel.training.estimator import parameters, runs_predictor

HELD_OUT_ROWS = 2000

UNEVEN_WORTH = 0.25
"""How much the worth of the items' votes must vary for a second, weighted fit to pay."""


@parameters
class AutoDistribution(Auto, DistributionEstimator):
    """A softmax of a text prior plus a blend of kernel, linear, additive and tree models.

    `Auto` describes the parameters.
    """

    @runs_predictor
    def predict(self, X: ArrayLike, raters: str | Sequence[str] | None = None) -> Floats:
        """Return shape (items, labels): the shares in the crowd, or among some known raters."""
        return self._predict_for(X, raters)

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        shares = shares_of(counts)
        likeness = fit_likeness(
            X, self.n_labels_, self.label_vectors, self.phrase_vectors, self.views
        ) or chain(Float64(), Constant(np.zeros(self.n_labels_)))
        likenesses, mean = likeness(X), mean_shares(shares)
        weight, bias = fit_prior(likenesses, shares)
        # The roots of shares vary about equally, however large the shares are.
        roots = np.sqrt([shares, softmax(weight * likenesses + bias, axis=1)])
        plain = roots - roots.mean(axis=1, keepdims=True)
        blender = self._blender(X, groups, [Outline(*plain)])
        weight *= blender.trust.item()
        bias = np.log(mean) + blender.trust.item() * (bias - np.log(mean))
        prior = chain(likeness, Linear(weight * np.eye(self.n_labels_), bias))
        task, blend = self._fit_blend(blender, counts, groups, weight * likenesses + bias)
        self._keep(blender, blend, weight)
        crowd = chain(Float64(), Sum((prior, *blend.terms)))
        if raters is not None and len(raters.rows):
            check_votes(raters.values, self.n_labels_)
            # The crowd's fit to a training item has seen the rater's own vote, and would make
            # everyone look as if they followed the crowd more keenly than they do.
            logits = crowd(X)
            logits[task.held] = task.prior[task.held] + blend.held_outputs
            traits = fit_traits(X, blender.even_space, self.n_labels_, self.random_state)
            self._fit_raters(X, traits, crowd, logits, raters)
        return chain(crowd, Softmax())

    def _fit_blend(
        self, blender: Blender, counts: Floats, groups: Ints, prior: Floats
    ) -> tuple[Multinomial, Blend]:
        splits = validation_splits(groups, self.random_state, HELD_OUT_ROWS)
        task = Multinomial(counts, prior, np.ones(len(counts)), splits)
        (blend,) = blender.blends([[task]])
        if are_counts(counts):
            predicted = softmax(prior[task.held] + blend.held_outputs, axis=1)
            if (worth := vote_worth(counts, task.held, predicted)).std() > UNEVEN_WORTH:
                task = Multinomial(counts, prior, worth, splits)
                (blend,) = blender.blends([[task]])
        return task, blend
