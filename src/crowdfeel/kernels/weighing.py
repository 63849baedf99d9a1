"""How much each part of the distance counts, and how far the text prior is to be trusted.

Both are chosen for the least error of a Gaussian process on inner folds. That error and its
gradient follow from one inverse A of the covariance: with a = Ay, the errors in a fold F are
inv(A[F, F]) a[F] (Rasmussen and Williams, Gaussian Processes for Machine Learning, 5.4.2).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import softmax

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.splits import group_codes, inner_splits
from crowdfeel.kernels.bases import SHARPNESS
from crowdfeel.kernels.selection import LEAST_LOSS, PENALTY_DOUBT
from crowdfeel.kernels.spaces import ByColumn, ByPart, PictureSpace, TableSpace

LEAST_ROWS = 10
MOST_ROWS = 768
FOLDS = 10

LEAST_OVERLAP = 0.8
"""A quality that has this share of another's rows joins its fit, with the mean in each gap."""

USUAL_NOISE = 0.1
JITTER = 1e-4
"""Outweighs the rounding of a kernel in float32, so that its inverse always exists."""

WEIGHT_DOUBT = 1.0
TRUST_DOUBT = 0.75
"""Standard deviations before any row is seen: of the logarithm of a weight, and of the trust.
The trust starts at 0, since a prior that was fitted to the rows always seems to lean their way."""

REACH = 6.0
"""The search stays within this many of those deviations."""

NEGLIGIBLE = 0.2
"""A part that ends with less than this of its usual share is dropped, unless that hurts."""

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


class Weighing(NamedTuple):
    """What `weigh` found.

    Attributes:
        weights: Of each of the space's parts.
        trust: In each outline's guesses.
        flattery: About how much of the kernel's log likelihood on these rows is due to the choice.
    """

    weights: Floats
    trust: Floats
    flattery: float


def weigh(
    space: TableSpace | PictureSpace,
    X: Floats,
    groups: Ints,
    outlines: Sequence[Outline],
    seed: int | None,
) -> Weighing:
    """Weigh the parts of a space for all the outlines together."""
    rng, usual = np.random.default_rng(seed), space.usual
    if len(X) < LEAST_ROWS:
        return Weighing(usual, np.ones(len(outlines)), 0.0)
    errors = []
    for judged, members in _of_like_rows(outlines):
        rows = np.sort(rng.permutation(np.flatnonzero(judged))[:MOST_ROWS])
        codes = group_codes(groups[rows], len(rows))
        error = HeldOutError(
            space.distances(X[rows]),
            [held for _, held in inner_splits(codes, rng, FOLDS)],
            [Outline(outlines[k].targets[rows], outlines[k].guesses[rows]) for k in members],
            len(rows) / (codes.max() + 1),
        )
        errors.append((members, error))
    # A position holds the logarithms of each part's share over its usual one, of their common
    # scale and of the noise, and then the trusts. It is searched in units of their doubts.
    sizes = [len(usual), 1, 1, len(outlines)]
    centre = np.repeat([0, 0, np.log(USUAL_NOISE), 0], sizes)
    doubts = np.repeat([WEIGHT_DOUBT, space.scale_doubt, PENALTY_DOUBT, TRUST_DOUBT], sizes)
    bounds = np.tile([-REACH, REACH], (len(centre), 1))
    bounds[len(usual), 1] *= space.may_narrow
    bounds[-len(outlines) :, 0] = 0

    def settings(oddness: Floats) -> tuple[Floats, float, Floats]:
        own, scale, noise, trust = np.split(centre + doubts * oddness, np.cumsum(sizes)[:-1])
        shares = softmax(np.log(usual) + own)
        return shares * usual.sum() * np.exp(scale), float(np.exp(noise[0])), trust

    def objective(oddness: Floats) -> tuple[float, Floats]:
        weights, noise, trust = settings(oddness)
        value, gradient = LIFT + float(oddness @ oddness) / 2, oddness.copy()
        for members, error in errors:
            by_trust = np.zeros_like(trust)
            misfit, by_weight, by_noise, by_trust[members] = error(weights, noise, trust[members])
            by_scale = by_weight @ weights
            by_share = weights * (by_weight - by_scale / weights.sum())
            gradient += doubts * np.concatenate([by_share, [by_scale, by_noise * noise], by_trust])
            value += misfit
        return value, gradient

    # A kernel too wide to see a pattern feels no pull toward it, so narrower ones may start.
    starts = np.outer(
        [0, 1.5, 3] if space.may_narrow else [0.0], np.arange(len(centre)) == len(usual)
    )
    start = min(starts, key=lambda oddness: objective(oddness)[0])
    options = {"ftol": LEAST_GAIN / LIFT, "maxfun": 40}
    found = minimize(objective, start, jac=True, bounds=bounds, options=options)
    weights, noise, trust = settings(found.x)
    # A faint part may still be needed: a straight effect takes little weight.
    fewer = np.where(weights / weights.sum() < NEGLIGIBLE * usual / usual.sum(), 0, weights)
    weights = min(
        (fewer, weights),
        key=lambda tried: sum(error(tried, noise, trust[members])[0] for members, error in errors),
    )
    chosen = found.x[: len(usual)]
    return Weighing(weights, trust, float(chosen @ chosen) * min(MOST_ROWS / len(X), 1))


def _of_like_rows(outlines: Sequence[Outline]) -> list[tuple[Flags, list[int]]]:
    """Return sets of rows, each with the outlines that judge nearly those, and so share a fit."""
    judged = [~np.isnan(outline.targets[:, 0]) for outline in outlines]
    found: list[tuple[Flags, list[int]]] = []
    for place in sorted(range(len(judged)), key=lambda place: -judged[place].sum()):
        alike = (own for rows, own in found if judged[place][rows].mean() >= LEAST_OVERLAP)
        if (members := next(alike, None)) is not None:
            members.append(place)
        elif judged[place].sum() >= LEAST_ROWS:
            found.append((judged[place], [place]))
    return found


class HeldOutError:
    """Minus the log likelihood of a Gaussian process's errors on the folds, and its gradient.

    Args:
        folds: The rows of each fold.
        group_size: How many rows a group has on average.
    """

    def __init__(
        self,
        distances: ByColumn | ByPart,
        folds: Sequence[Ints],
        outlines: Sequence[Outline],
        group_size: float = 1,
    ) -> None:
        self.distances, self.folds = distances, folds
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
        root = 1 / (1 + SHARPNESS / 4 * self.distances.squares(weights))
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
            self.distances.gradient(by_squares).astype(float),
            -float(np.vdot(left, right)),
            np.bincount(self.owners, by_output).astype(float),
        )


def _inverse(kernel: Floats, noise: float) -> Floats:
    """Invert the covariance of a constant, the kernel and the noise."""
    covariance = kernel.astype(float) + 1
    covariance[np.diag_indices_from(covariance)] += noise + JITTER
    factor, _ = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
    lower, _ = lapack.dpotri(factor, lower=True, overwrite_c=True)
    inverse = lower + lower.T
    inverse[np.diag_indices_from(inverse)] /= 2
    return inverse
