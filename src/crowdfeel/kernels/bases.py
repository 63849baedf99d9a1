"""Families of functions. A ridge fit on each is the mean of a Gaussian process."""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve_triangular

from crowdfeel.arrays import Floats
from crowdfeel.kernels.spaces import sample_of
from crowdfeel.predictors import Kernel, Linear, Predictor, Ramps, Scaler, chain
from crowdfeel.training.scaler import REACH

JITTER = 1e-5
SHARPNESS = 0.9
MOST_RAMPS_PER_COLUMN = 12


class Features:
    """A basis at the training rows, in the form that a ridge penalty is meant for.

    Args:
        basis: Functions of a row, of which a model is a weighted sum.

    Attributes:
        values: Shape (rows, features), centred, with variances that add up to 1.
    """

    def __init__(self, basis: Predictor, X: Floats) -> None:
        last = chain(basis).parts[-1]
        self.whitening = _whitening(last) if isinstance(last, Kernel) else None
        mixed = basis if self.whitening is None else chain(basis, Linear(self.whitening))
        self.values = mixed(X)
        self.mean = self.values.mean(axis=0, dtype=float)
        self.values -= self.mean
        squares = np.einsum("ij,ij->i", self.values, self.values)
        self.scale = max(float(squares.mean(dtype=float)) ** 0.5, 1e-3)
        self.values /= self.scale

    def of_basis(self, weights: Floats) -> Floats:
        """Turn weights of the features into those of the basis, with the biases as the last row.

        A kernel's are large and cancel each other, so predicting with them takes double precision.
        """
        scaled = weights.astype(float) / self.scale
        unmixed = scaled if self.whitening is None else self.whitening @ scaled
        return np.vstack([unmixed, -self.mean @ scaled])


def unclipped_lines(scaler: Scaler, X: Floats) -> Scaler | None:
    """The columns with all their training values, if the scaler takes some of those for wild.

    A long tail may be real, and only held-out rows can tell.
    """
    known = np.where(np.isfinite(X), X, scaler.mean)
    low, high = known.min(axis=0), known.max(axis=0)
    if ((scaler.low <= low) & (high <= scaler.high)).all():
        return None
    spread = known.std(axis=0, dtype=float) * X.shape[1] ** 0.5
    reach = REACH * (high.astype(float) - low)
    return Scaler(low - reach, high + reach, scaler.mean, np.where(low < high, spread, 1))


def ramps(points: Floats, count: int = MOST_RAMPS_PER_COLUMN) -> Ramps:
    """For each column, up to ``count`` ramps from one quantile to the next: the additive model.

    Their sum is any broken line, with a random walk over the column's ranks as its prior. So it
    suits skewed columns, thresholds and saturation, and stays level beyond the training values.
    """
    levels = np.linspace(0, 1, count + 1)
    quantiles = np.quantile(sample_of(points), levels, axis=0, method="nearest")
    widths = np.diff(quantiles, axis=0)
    steps, columns = np.nonzero(widths > 0)
    return Ramps(columns, quantiles[steps, columns], widths[steps, columns])


def landmarks(
    space: Predictor, X: Floats, count: int, seed: int | None, levels_off: bool = False
) -> Predictor:
    """Likeness to ``count`` of the rows in a space, by a rational quadratic kernel.

    That is a mixture of Gaussian kernels of many widths. With every row as a landmark the
    process is exact. With fewer it is Nystrom's approximation, whose cost is linear in the
    number of rows.

    Args:
        levels_off: Stay level beyond each coordinate's training values.
    """
    rows = np.random.default_rng(seed).permutation(len(X))[:count]
    ends = np.quantile(space(X), [0, 1], axis=0) if levels_off else None
    return chain(space, Kernel(space(X[rows]).astype(np.float16), "rational", SHARPNESS, ends))


def _whitening(kernel: Kernel) -> Floats:
    """Return the mixtures of the functions whose weights are independent a priori."""
    identity = np.eye(len(kernel.points))
    gram = replace(kernel, ends=None).forward(kernel.points.astype(float)) + JITTER * identity
    return solve_triangular(np.linalg.cholesky(gram), identity, lower=True).T
