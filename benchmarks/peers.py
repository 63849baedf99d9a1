"""An RBF kernel and boosted trees, each tuned on inner folds, as the rivals of `auto`.

They learn by the same losses and inner folds as `auto`, from a table or pooled vectors.
"""

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from crowdfeel.data.splits import validation_splits
from crowdfeel.distribution.auto import HELD_OUT_ROWS as HELD_OUT_VOTES
from crowdfeel.distribution.base import DistributionEstimator, mean_shares, shares_of
from crowdfeel.distribution.multinomial import Multinomial
from crowdfeel.kernels.spaces import fit_space
from crowdfeel.kernels.trees import Boosting
from crowdfeel.predictors import Constant, Float64, Softmax, Sum, chain
from crowdfeel.ranking.auto import HELD_OUT_ROWS
from crowdfeel.ranking.base import Ranker
from crowdfeel.ranking.bradley_terry import BradleyTerry
from crowdfeel.ranking.least_squares import LeastSquares
from crowdfeel.ranking.pools import line
from crowdfeel.ranking.selection import linked_groups
from crowdfeel.training.estimator import OwnMethod
from crowdfeel.training.patience import until_no_gain

GAMMAS = (0.05, 0.2, 0.6, 2)
"""For rows whose mean squared length is 1, so that scikit-learn's "scale" would be 1."""

PENALTIES = np.geomspace(30, 1e-4, 14)
LANDMARKS = 1500
TREES = (
    {"num_leaves": 4, "feature_fraction": 0.3, "min_data_in_leaf": 10},
    {"num_leaves": 12, "feature_fraction": 0.15, "min_data_in_leaf": 20},
    {"num_leaves": 31, "max_depth": -1, "min_data_in_leaf": 20},
)


def rbf(task, X):
    space, tried = fit_space(X).plain, []
    for gamma in GAMMAS:
        nystroem = Nystroem(gamma=gamma, n_components=min(LANDMARKS, len(X)), random_state=0)
        mapping = make_pipeline(FunctionTransformer(lambda X: space(X).astype(float)), nystroem)
        features = mapping.fit_transform(X)
        centre = features.mean(axis=0)
        solver = task.solver((features - centre).astype(np.float32), {})
        losses = until_no_gain(map(task.loss, solver.path(PENALTIES)), patience=2)
        tried.append((losses.min(), PENALTIES[losses.argmin()], solver, mapping, centre))
    _, penalty, solver, mapping, centre = min(tried, key=lambda each: each[0])
    weights = solver.solve(penalty)
    return OwnMethod(
        lambda new: (mapping.transform(new) - centre) @ weights[:-1] + weights[-1], task.outputs
    )


def trees(task, X):
    grown = [Boosting(task, X, 0, **settings) for settings in TREES]
    return min(grown, key=lambda each: task.loss(each.held_outputs)).trees()


class PeerOfVotes(DistributionEstimator):
    def __init__(self, learn=rbf):
        self.learn = learn

    def _fit(self, X, counts, groups, raters):
        bias = Constant(np.log(mean_shares(shares_of(counts))))
        splits = validation_splits(groups, 0, HELD_OUT_VOTES)
        task = Multinomial(counts, bias(X), np.ones(len(X)), splits)
        return chain(Float64(), Sum((bias, self.learn(task, X))), Softmax())


class PeerOfOrder(Ranker):
    def __init__(self, learn=rbf, within_groups=False):
        self.learn, self.within_groups = learn, within_groups

    def _fit(self, X, order):
        splits = validation_splits(linked_groups(order), 0, HELD_OUT_ROWS)
        if order.scores is None:
            task = BradleyTerry(order.pairs, np.zeros(len(X)), splits)
            return chain(Float64(), self.learn(task, X))
        task = LeastSquares(order, self.within_groups, np.zeros(len(X)), splits)
        model = chain(Float64(), self.learn(task, X))
        return chain(model, line(task.unit, order.scores.mean() - task.unit * model(X).mean()))
