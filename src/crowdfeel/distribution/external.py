"""Any regressor or classifier of scikit-learn's kind, as a method for votes."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from sklearn.utils import get_tags

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.data.splits import validation_splits
from crowdfeel.distribution.base import UNSEEN, DistributionEstimator, shares_of
from crowdfeel.distribution.linear import LinearProbe
from crowdfeel.distribution.mean import MeanDistribution
from crowdfeel.errors import InputError
from crowdfeel.metrics.distribution import kl
from crowdfeel.predictors import Floor, Predictor, chain
from crowdfeel.training.estimator import OwnMethod, parameters
from crowdfeel.training.external import External, Fitted, last_step

ENOUGH_HELD_OUT = 200


@dataclass(frozen=True)
class Outputs:
    """What fitted models say of each label. Those that they never saw get zero."""

    fits: list[Fitted]
    method: str
    seen: Ints
    labels: int

    def __call__(self, X: Floats) -> Floats:
        values = np.hstack([fit.answer(X, self.method) for fit in self.fits])
        if values.shape[1] == 1 and self.method == "decision_function":  # Of two classes.
            values = np.hstack([-values, values])
        elif values.shape[1] == 1:  # The class that it picks.
            values = values == np.arange(len(self.seen))
        if values.shape[1] != len(self.seen):
            raise InputError(f"It gives {values.shape[1]} values for {len(self.seen)} labels.")
        outputs = np.zeros((len(X), self.labels))
        outputs[:, self.seen] = values
        return outputs


@parameters
class ExternalDistribution(External, DistributionEstimator):
    """A classifier learns from each vote, and a regressor from the shares.

    Attributes:
        models_: The fitted copies: one, or one for each label that has votes.
    """

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        gives_shares = not self._classifies() or hasattr(self.model, "predict_proba")
        if counts.any(axis=0).sum() == 1:
            return MeanDistribution().fit(X, counts).predictor_
        outputs = self._outputs(X, counts, groups)
        self.models_ = [fit.model for fit in outputs.fits]
        link: Predictor = Floor(UNSEEN / len(X))
        if not gives_shares:
            held, values = self._held_out(X, counts, groups)
            link = LinearProbe().fit(values, counts[held], groups=groups[held]).predictor_
        elif outputs(X)[:, outputs.seen].min() <= 0:
            # One vote for a label that was called impossible would decide its KL.
            with suppress(InputError):
                held, values = self._held_out(X, counts, groups)
                floors = map(Floor, np.geomspace(UNSEEN / len(X), 1 / self.n_labels_, 30))
                link = min(floors, key=lambda f: kl(shares_of(counts[held]), f(values)).mean())
        return chain(OwnMethod(outputs, self.n_labels_), link)

    def _outputs(self, X: Floats, counts: Floats, groups: Ints) -> Outputs:
        last, seen = last_step(self.model), np.flatnonzero(counts.any(axis=0))
        if isinstance(last, DistributionEstimator):
            fits, seen = [self._fit_values(X, counts, groups)], np.arange(self.n_labels_)
        elif self._classifies():
            fit = self._fit_classes(X, counts[:, seen], np.arange(len(X))[:, None], groups)
            method = fit.first_of("predict_proba", "decision_function")
            return Outputs([fit], method, seen, self.n_labels_)
        else:
            shares, fits = shares_of(counts)[:, seen], []
            # A step before the last may still need a single column.
            with suppress(AttributeError, InputError):
                if get_tags(last).target_tags.multi_output:
                    fits = [self._fit_values(X, shares, groups)]
            fits = fits or [self._fit_values(X, column, groups) for column in shares.T]
        return Outputs(fits, "predict", seen, self.n_labels_)

    def _held_out(self, X: Floats, counts: Floats, groups: Ints) -> tuple[Ints, Floats]:
        """Return some training rows, and the outputs for them of fits that did not see them."""
        splits = validation_splits(groups, self.random_state, ENOUGH_HELD_OUT)
        values = [self._outputs(X[k], counts[k], groups[k])(X[held]) for k, held in splits]
        return np.concatenate([held for _, held in splits]), np.concatenate(values)
