"""Any regressor or classifier of scikit-learn's kind, as a ranker."""

from functools import partial

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from crowdfeel.arrays import Floats, Ints
from crowdfeel.predictors import Predictor, chain
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.ranking.pairs import Pairs, win_counts
from crowdfeel.ranking.pools import calibration, centred, comparable, line, pools_of
from crowdfeel.ranking.selection import linked_groups
from crowdfeel.training.estimator import OwnMethod, parameters
from crowdfeel.training.external import External, Fitted

PAIRS_PER_ITEM = 5
"""About how many pairs are drawn from scores, as all of them would grow with the square."""

OPPONENTS = 32


@parameters
class ExternalRanker(External, Ranker):
    """A regressor learns each item's score, and a classifier which of two items is higher.

    Attributes:
        models_: The one fitted copy.
    """

    _bends = False  # The user's own estimator is tested as it is.

    def _fit(self, X: Floats, order: Order) -> Predictor:
        learn = self._classify if self._classifies() else self._regress
        fit, predictor = learn(X, comparable(order, self.within_groups))
        self.models_ = [fit.model]
        return predictor

    def _regress(self, X: Floats, order: Order) -> tuple[Fitted, Predictor]:
        groups, scores = order.groups, order.scores
        if scores is None:
            assert order.pairs is not None
            judged = np.unique(order.pairs)
            X, groups, scores = X[judged], groups[judged], strengths(order.pairs, len(X))[judged]
        elif self.within_groups:
            scores = centred(scores, groups) + scores.mean()
        fit = self._fit_values(X, scores, groups)
        return fit, OwnMethod(fit.answer, 1)

    def _classify(self, X: Floats, order: Order) -> tuple[Fitted, Predictor]:
        pairs = order.pairs
        if pairs is None:
            drawn = Pairs.of(order, self.within_groups, None).wins.blocks(PAIRS_PER_ITEM * len(X))
            pairs = np.concatenate([np.column_stack(block) for block in drawn])
        # Each pair is shown both ways round, so that the two classes are even.
        items = np.unique(np.vstack([pairs, pairs[:, ::-1]]), axis=0)
        wins = win_counts(pairs, len(X))
        first, second = items.T
        counts = np.column_stack([wins[second, first], wins[first, second]])
        fit = self._fit_classes(_less(X[first], X[second]), counts, items, linked_groups(order))
        opponents = np.random.default_rng(self.random_state).permutation(len(X))[:OPPONENTS]
        lead = OwnMethod(partial(_mean_lead, fit, X[opponents]), 1)
        pools = pools_of(order, self.within_groups)
        return fit, chain(lead, line(*calibration(lead(X)[:, 0], order.scores, pools)))


def strengths(pairs: Ints, size: int) -> Floats:
    """Return Bradley and Terry's scores, under a standard normal prior."""
    identity = sparse.eye_array(size, format="csr")
    gaps = identity[pairs[:, 0]] - identity[pairs[:, 1]]
    # Showing each pair both ways round doubles the loss, which C undoes.
    model = LogisticRegression(C=0.5, fit_intercept=False, max_iter=1000)
    return model.fit(sparse.vstack([gaps, -gaps]), np.repeat([1, 0], len(pairs))).coef_[0]


def _mean_lead(fit: Fitted, opponents: Floats, X: Floats) -> Floats:
    """Score each row by how surely the classifier puts it above some training items."""
    method = fit.first_of("decision_function", "predict_proba")
    leads = fit.answer(_less(X[:, None], opponents).reshape(-1, X.shape[1]), method)[:, -1]
    return leads.reshape(len(X), -1).mean(axis=1)


def _less(first: Floats, second: Floats) -> Floats:
    with np.errstate(invalid="ignore", over="ignore"):  # What is not finite counts as missing.
        return first - second
