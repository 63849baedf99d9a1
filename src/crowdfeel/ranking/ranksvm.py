"""RankSVM (Herbrich et al. 2000; Joachims 2002), solved in the primal."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np
from scipy.optimize import minimize

from crowdfeel.arrays import Floats, Ints
from crowdfeel.predictors import Float32, Float64, Kernel, Linear, Predictor, chain
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.ranking.hinge import squared_hinge
from crowdfeel.ranking.pairs import Pairs
from crowdfeel.ranking.pools import calibration, comparable, line
from crowdfeel.ranking.selection import best_step, trial_splits
from crowdfeel.training.checks import COUNT, NONE, NOT_NEGATIVE, POSITIVE, one_of
from crowdfeel.training.columns import fit_scaler, principal_axes
from crowdfeel.training.estimator import parameters

STRENGTHS = np.logspace(-3, 4, 15)
"""The values of C that are tried, in a unit that does not grow with the pairs or the columns."""

KERNEL_VALUES = 1 << 26


@parameters
class RankSVM(Ranker):
    """Minimises |w|^2 / 2 + C * the sum over pairs of max(0, 1 - f(winner) + f(loser))^2.

    Parameters:
        kernel: ``linear`` or ``rbf``, on scaled columns.
        C: The weight of a pair. By default it is chosen on held-out groups.
        gamma: The RBF kernel is exp(-gamma * squared distance). By default 0.5 / columns.
        landmarks: The most training rows that the RBF kernel rests on. With more rows than
            this, the kernel is Nystrom's approximation.
        margin: Scores make a pair if they differ by more than this. By default it is a quarter
            of their standard deviation. Pairs that are given are used as they are.
        random_state: The seed of the splits and of the landmarks.
    """

    name = "ranksvm"
    _rules: ClassVar = {
        "kernel": one_of("linear", "rbf"),
        "C": POSITIVE | NONE,
        "gamma": POSITIVE | NONE,
        "landmarks": COUNT,
        "margin": NOT_NEGATIVE | NONE,
    }

    kernel: str = "linear"
    C: float | None = None
    gamma: float | None = None
    landmarks: int = 1000
    margin: float | None = None
    random_state: int | None = 0

    def _fit(self, X: Floats, order: Order) -> Predictor:
        order = comparable(order, self.within_groups)
        pairs = Pairs.of(order, self.within_groups, self.margin)
        rng = np.random.default_rng(self.random_state)
        self.margin_ = pairs.margin
        basis, features, to_coef = self._features(X, rng)
        unit = 1 / max(features.var(axis=0).sum(), 1e-6)
        if self.C is None:
            paths = [
                _held_out_losses(features, pairs, train, test, unit)
                for train, test in trial_splits(X, order, rng)
            ]
            step = best_step(paths, patience=2, default=len(STRENGTHS) // 2)
        self.C_ = self.C or float(STRENGTHS[step] * unit * len(pairs) / pairs.count)
        weights = _solve(features, pairs, self.C_, np.zeros(features.shape[1]))
        slope, self.intercept_ = calibration(features @ weights, order.scores, pairs.pools)
        self.coef_ = slope * to_coef @ weights
        return chain(basis, line(self.coef_, self.intercept_))

    def _features(self, X: Floats, rng: np.random.Generator) -> tuple[Predictor, Floats, Floats]:
        """Return a basis, uncorrelated columns whose product is the kernel, and the map between."""
        scaler = fit_scaler(X)
        if self.kernel == "linear":
            inputs = scaler(X)
            axes = principal_axes(inputs)[1]
            return chain(scaler, Float64()), inputs @ axes, axes
        # The kernel fades beyond the training values, which would turn a trend back to the mean.
        low, high = np.fmax(scaler.low, np.fmin.reduce(X)), np.fmin(scaler.high, np.fmax.reduce(X))
        scaler = replace(scaler, low=low, high=high)
        count = min(self.landmarks, KERNEL_VALUES // len(X))
        self.gamma_ = self.gamma or 0.5 / X.shape[1]
        kernel = Kernel(scaler(X[rng.permutation(len(X))[:count]]), "gaussian", self.gamma_)
        squares, axes = np.linalg.eigh(kernel(kernel.points.astype(float)))
        real = squares > squares[-1] * 1e-7
        basis, root = chain(scaler, Float64(), kernel), axes[:, real] / np.sqrt(squares[real])
        return basis, chain(basis, Linear(root), Float32())(X), root


def _held_out_losses(
    features: Floats, pairs: Pairs, train: Ints, test: Ints, unit: float
) -> Iterator[float]:
    """Yield the loss on the test rows for each of STRENGTHS, each fit starting from the last."""
    known, unseen, inputs = pairs[train], pairs[test], features[train]
    weights: Floats = np.zeros(features.shape[1])
    for strength in STRENGTHS:
        weights = _solve(inputs, known, strength * unit * len(known) / max(known.count, 1), weights)
        yield squared_hinge(unseen, features[test] @ weights)[0]


def _solve(features: Floats, pairs: Pairs, C: float, start: Floats) -> Floats:
    """Minimise by L-BFGS, with each weight rescaled by its curvature so that few steps do."""
    if pairs.count == 0 or features.size == 0:
        return start
    scale = C * pairs.count
    units = (1 / scale + 2 * features.var(axis=0)) ** -0.5

    def objective(position: Floats) -> tuple[float, Floats]:
        weights = position * units
        outputs = features @ weights.astype(features.dtype)
        loss, slopes = squared_hinge(pairs, outputs.astype(float))
        gradient = weights + C * (slopes.astype(features.dtype) @ features)
        return (weights @ weights / 2 + C * loss) / scale, gradient * units / scale

    options = {"maxiter": 200, "ftol": 1e-6}
    found = minimize(objective, start / units, jac=True, method="L-BFGS-B", options=options)
    return found.x * units
