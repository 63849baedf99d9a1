"""How much each part of the distance counts, and how far the text prior is to be trusted.

Both are chosen for the least error of a Gaussian process on inner folds. That error and its
gradient follow from one inverse A of the covariance: with a = Ay, the errors in a fold F are
inv(A[F, F]) a[F] (Rasmussen and Williams, Gaussian Processes for Machine Learning, 5.4.2).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import softmax

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import group_codes, inner_splits
from crowdfeel.kernels.bases import SHARPNESS
from crowdfeel.kernels.selection import LEAST_LOSS, PENALTY_DOUBT
from crowdfeel.kernels.spaces import PictureSpace, TableSpace

LEAST_ROWS = 10
MOST_ROWS = 768
FOLDS = 10

USUAL_NOISE = 0.1
USUAL_TRUST = 0.8

WEIGHT_DOUBT = 1.0
TRUST_DOUBT = 0.5
"""Standard deviations before any row is seen: of the logarithm of a weight, and of the trust."""

REACH = 6.0
"""The search stays within this many of those deviations."""

NEGLIGIBLE = 0.2
"""A part that ends with less than this of its usual share is dropped."""

LEAST_GAIN = 0.05
"""The rise in log probability below which the search stops."""

LIFT = 1e6
"""Added to the objective, which turns SciPy's relative test of a gain into an absolute one."""


@dataclass(frozen=True)
class Outline:
    """Judgements as plain regression. Both arrays have the shape (rows, outputs).

    Attributes:
        targets: Centred, with NaN in the rows that have no judgement.
        guesses: What the text prior makes of them.
    """

    targets: Floats
    guesses: Floats


def weigh(
    space: TableSpace | PictureSpace,
    X: Floats,
    groups: Ints,
    outlines: Sequence[Outline],
    seed: int | None,
) -> tuple[Floats, Floats]:
    """Return the weight of each of the space's parts, and the trust in each outline's guesses."""
    rng, usual = np.random.default_rng(seed), space.usual
    if len(X) < LEAST_ROWS:
        return usual, np.ones(len(outlines))
    rows = np.sort(rng.permutation(len(X))[:MOST_ROWS])
    codes = group_codes(groups[rows], len(rows))
    error = HeldOutError(
        space.parts(X[rows]),
        [held for _, held in inner_splits(codes, rng, FOLDS)],
        [Outline(each.targets[rows], each.guesses[rows]) for each in outlines],
        len(rows) / (codes.max() + 1),
    )
    # A position holds the logarithms of each part's share over its usual one, of their common
    # scale and of the noise, and then the trusts. It is searched in units of their doubts.
    sizes = [len(usual), 1, 1, len(outlines)]
    centre = np.repeat([0, 0, np.log(USUAL_NOISE), USUAL_TRUST], sizes)
    doubts = np.repeat([WEIGHT_DOUBT, space.scale_doubt, PENALTY_DOUBT, TRUST_DOUBT], sizes)
    bounds = np.tile([-REACH, REACH], (len(centre), 1))
    bounds[-len(outlines) :, 0] = -USUAL_TRUST / TRUST_DOUBT

    def settings(oddness: Floats) -> tuple[Floats, Floats, Floats]:
        own, scale, noise, trust = np.split(centre + doubts * oddness, np.cumsum(sizes)[:-1])
        shares = softmax(np.log(usual) + own)
        return shares * usual.sum() * np.exp(scale), np.exp(noise), trust

    def objective(oddness: Floats) -> tuple[float, Floats]:
        weights, noise, trust = settings(oddness)
        misfit, by_weight, by_noise, by_trust = error(weights, noise.item(), trust)
        by_scale = by_weight @ weights
        by_own = weights * (by_weight - by_scale / weights.sum())
        slopes = [by_own, [by_scale], by_noise * noise, by_trust]
        return LIFT + misfit + float(oddness @ oddness) / 2, doubts * np.concatenate(
            slopes
        ) + oddness

    options = {"ftol": LEAST_GAIN / LIFT, "maxfun": 40}
    found = minimize(objective, 0 * centre, jac=True, bounds=bounds, options=options)
    weights, _, trust = settings(found.x)
    relative = weights / usual
    return np.where(relative < NEGLIGIBLE * weights.sum() / usual.sum(), 0, weights), trust


class HeldOutError:
    """Minus the log likelihood of a Gaussian process's errors on the folds, and its gradient.

    Args:
        parts: The rows' coordinates in each part.
        folds: The rows of each fold.
        group_size: How many rows a group has on average.
    """

    def __init__(
        self,
        parts: Sequence[Floats],
        folds: Sequence[Ints],
        outlines: Sequence[Outline],
        group_size: float = 1,
    ) -> None:
        self.squares = np.array([_squared_distances(part).ravel() for part in parts], np.float32)
        self.folds = folds
        self.owners = np.repeat(range(len(outlines)), [each.targets.shape[1] for each in outlines])
        targets = np.hstack([each.targets for each in outlines])
        self.known = ~np.isnan(targets)
        self.targets = np.where(self.known, targets, 0)
        self.guesses = np.where(self.known, np.hstack([each.guesses for each in outlines]), 0)
        # The rows of a group err together, as do the outputs of a row, so they count as fewer.
        self.evidence = self.known.sum() / (len(self.owners) * group_size) ** 0.5

    def __call__(
        self, weights: Floats, noise: float, trust: Floats
    ) -> tuple[float, Floats, float, Floats]:
        """Return the value, and its derivatives in the three arguments."""
        size = len(self.targets)
        squares = (weights.astype(np.float32) @ self.squares).reshape(size, size)
        root = 1 / (1 + SHARPNESS / 4 * squares)
        kernel = np.square(np.square(root))
        inverse = _inverse(kernel, noise)
        duals = inverse @ (self.targets - trust[self.owners] * self.guesses)

        total, pulls, pushes = LEAST_LOSS, [], []
        for fold in self.folds:
            columns = inverse[fold].T
            block = np.linalg.inv(columns[fold])
            errors = block @ duals[fold]
            total += np.square(errors * self.known[fold]).sum()
            pulls.append(columns @ (block @ (errors * self.known[fold])))
            pushes.append(duals - columns @ errors)
        # Each fold's model has the dual weights `pushes`, and `pulls` carries its errors to them.
        left, right = np.hstack(pulls) * (self.evidence / total), np.hstack(pushes)
        by_kernel = -left.astype(np.float32) @ right.astype(np.float32).T
        by_squares = by_kernel * kernel * root * -SHARPNESS
        by_output = -(sum(pulls) * self.guesses).sum(axis=0) * self.evidence / total
        return (
            self.evidence / 2 * float(np.log(total)),
            (self.squares @ by_squares.ravel()).astype(float),
            -float(np.vdot(left, right)),
            np.bincount(self.owners, by_output).astype(float),
        )


def _squared_distances(points: Floats) -> Floats:
    products = points @ points.T
    return np.maximum(products.diagonal() + products.diagonal()[:, None] - 2 * products, 0)


def _inverse(kernel: Floats, noise: float) -> Floats:
    """Invert the covariance of a constant, the kernel and the noise."""
    covariance = kernel.astype(float) + 1
    covariance[np.diag_indices_from(covariance)] += noise
    factor, _ = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    inverse[np.diag_indices_from(inverse)] /= 2
    return inverse
