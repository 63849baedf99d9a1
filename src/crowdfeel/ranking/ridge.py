"""Ridge regression on scores, on pairs, or on both."""

from typing import ClassVar

import numpy as np
from scipy.sparse.csgraph import laplacian
from sklearn.utils import gen_batches

from crowdfeel.arrays import Floats
from crowdfeel.predictors import Float64, Predictor, chain
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.ranking.pairs import win_counts
from crowdfeel.ranking.pools import calibration, centred, comparable, line, pools_of, spread
from crowdfeel.ranking.selection import trial_splits
from crowdfeel.training.checks import NONE, POSITIVE
from crowdfeel.training.columns import fit_scaler
from crowdfeel.training.estimator import parameters

ALPHAS = np.logspace(-2, 6, 33)
VALUES_AT_ONCE = 1 << 24


@parameters
class RidgeRanker(Ranker):
    """A linear score, fitted by least squares on scaled columns.

    A score asks for that value, give or take its pool's offset. A pair asks that the preferred
    item lie one standard deviation above the other.

    Parameters:
        alpha: The penalty on the squared weights. By default it is chosen on held-out groups.
        random_state: The seed of those splits.
    """

    name = "ridge"
    _rules: ClassVar = {"alpha": POSITIVE | NONE}

    alpha: float | None = None
    random_state: int | None = 0

    def _fit(self, X: Floats, order: Order) -> Predictor:
        order = comparable(order, self.within_groups)
        self.scaler_ = fit_scaler(X)
        inputs = self.scaler_(X)
        rng = np.random.default_rng(self.random_state)
        self.alpha_ = self.alpha or best_alpha(inputs, order, self.within_groups, rng)
        weights = ridge_weights(inputs, order, self.within_groups, self.alpha_)
        outputs = (inputs @ weights).astype(float)
        pools = pools_of(order, self.within_groups)
        if order.scores is not None and order.pairs is None:
            slope = spread(order.scores, pools)
            self.intercept_ = float(order.scores.mean() - slope * outputs.mean())
        else:
            slope, self.intercept_ = calibration(outputs, order.scores, pools)
        self.coef_ = slope * weights.astype(float)
        return chain(self.scaler_, Float64(), line(self.coef_, self.intercept_))


def best_alpha(X: Floats, order: Order, within_groups: bool, rng: np.random.Generator) -> float:
    """Return the penalty with the least squared error on held-out groups."""
    squares = Squares(order, within_groups)
    errors = np.zeros(len(ALPHAS))
    for train, test in trial_splits(X, order, rng):
        weights = Squares(order[train], within_groups, squares.unit).solve(X[train], ALPHAS)
        errors += Squares(order[test], within_groups, squares.unit).error(X[test] @ weights)
    # Too few rows cannot tell. Then expect the columns together to explain half of the variance.
    return float(ALPHAS[errors.argmin()] if errors.any() else X.shape[1])


def ridge_weights(X: Floats, order: Order, within_groups: bool, alpha: float) -> Floats:
    """Return the weights that predict standardised scores from scaled columns."""
    return Squares(order, within_groups).solve(X, np.array([alpha]))[:, 0]


class Squares:
    """The squared error of outputs f, which is f'Mf - 2 f't plus a constant.

    For scores, M centres each pool and t holds the centred scores. For pairs, M is the Laplacian
    of their graph and t holds each item's wins less its defeats. With both, the two add up.
    """

    def __init__(self, order: Order, within_groups: bool, unit: float | None = None) -> None:
        self.pools = pools_of(order, within_groups)
        self.has_scores = order.scores is not None
        self.target = np.zeros(len(order))
        self.unit = unit
        self.laplacian = None
        if order.scores is not None:
            self.unit = unit or spread(order.scores, self.pools)
            self.target += centred(order.scores, self.pools) / self.unit
        if order.pairs is not None:
            wins = win_counts(order.pairs, len(order))
            self.target += wins.sum(axis=1) - wins.sum(axis=0)
            self.laplacian = laplacian(wins + wins.T, dtype=np.float32).tocsr()

    def error(self, outputs: Floats) -> Floats:
        """Return the error, less that constant, of the outputs or of each column of them."""
        outputs = outputs.astype(float)
        return (outputs * self.times_m(outputs)).sum(axis=0) - 2 * self.target @ outputs

    def solve(
        self, X: Floats, alphas: Floats, spectrum: tuple[Floats, Floats] | None = None
    ) -> Floats:
        """Return the best weights for each penalty, in shape (columns, penalties)."""
        strengths, axes = spectrum or self.spectrum(X)
        along = axes.T @ (X.T @ self.target.astype(X.dtype))
        return (axes @ (along / (strengths + alphas[:, None])).T).astype(X.dtype)

    def spectrum(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the eigenvalues and vectors of X'MX, which do not depend on the scores."""
        if X.shape[1] > 2 * len(X):  # The weights lie in the span of the rows, which is smaller.
            basis, coordinates = np.linalg.qr(X.T)
            strengths, axes = self.spectrum(coordinates.T)
            return strengths, basis @ axes
        slices = gen_batches(X.shape[1], max(VALUES_AT_ONCE // len(X), 1))
        gram = np.hstack([X.T @ self.times_m(X[:, columns]) for columns in slices])
        strengths, axes = np.linalg.eigh(gram.astype(float))
        return strengths.clip(min=0), axes

    def diagonal(self) -> Floats:
        """Return that of M: how much is known of each row."""
        alone = 1 / np.bincount(self.pools)[self.pools]
        pairs = 0 if self.laplacian is None else self.laplacian.diagonal()
        return pairs + self.has_scores * (1 - alone)

    def times_m(self, values: Floats) -> Floats:
        if self.laplacian is None:
            return centred(values, self.pools)
        product = self.laplacian @ values
        return product + centred(values, self.pools) if self.has_scores else product
