"""Three families of functions. A ridge fit on each is the mean of a Gaussian process."""

from abc import abstractmethod
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from crowdfeel.arrays import Floats
from crowdfeel.kernels.spaces import in_batches, sample_of
from crowdfeel.training.estimator import Estimator, parameters
from crowdfeel.training.operations import like

JITTER = 1e-5


class Basis(Estimator):
    """Functions of a space's coordinates, of which a model is a weighted sum."""

    @abstractmethod
    def fit(self, points: Floats) -> Self: ...

    @abstractmethod
    def transform(self, points: Floats) -> Floats:
        """Return each function's value at each point."""

    def sums(self, points: Floats, weights: Floats) -> Floats:
        """Return weighted sums of the functions. The last row of ``weights`` holds the biases."""
        # A kernel's weights are large and cancel each other, which takes double precision.
        return (
            in_batches(lambda part: self.transform(part.astype(float)) @ weights[:-1], points)
            + weights[-1]
        )

    def features(self, points: Floats) -> "Features":
        return Features(self, points, self._whitening())

    def _whitening(self) -> Floats | None:
        """Return the mixtures of the functions whose weights are independent a priori."""
        return None


class Features:
    """A basis at the training points, in the form that a ridge penalty is meant for.

    Attributes:
        values: Shape (points, features), centred, with variances that add up to 1.
    """

    def __init__(self, basis: Basis, points: Floats, whitening: Floats | None) -> None:
        self.whitening = whitening
        if whitening is None:
            self.values = in_batches(basis.transform, points)
        else:
            mixtures = like(points, whitening)
            self.values = in_batches(lambda part: basis.transform(part) @ mixtures, points)
        self.mean = self.values.mean(axis=0, dtype=float)
        self.values -= self.mean
        squares = np.einsum("ij,ij->i", self.values, self.values)
        self.scale = max(float(squares.mean(dtype=float)) ** 0.5, 1e-3)
        self.values /= self.scale

    def of_basis(self, weights: Floats) -> Floats:
        """Turn weights of the features into weights for `Basis.sums`."""
        scaled = weights.astype(float) / self.scale
        unmixed = scaled if self.whitening is None else self.whitening @ scaled
        return np.vstack([unmixed, -self.mean @ scaled])


class Lines(Basis):
    """The coordinates themselves: the linear model."""

    def fit(self, points: Floats) -> Self:
        return self

    def transform(self, points: Floats) -> Floats:
        return points


@parameters
class Ramps(Basis):
    """For each column, ramps from one quantile to the next: the additive model.

    Their sum is any broken line, with a random walk over the column's ranks as its prior. So it
    suits skewed columns, thresholds and saturation, and stays level beyond the training values.

    Parameters:
        count: The most ramps for one column.
    """

    count: int = 12

    def fit(self, points: Floats) -> Self:
        sample = sample_of(points)
        quantiles = np.quantile(sample, np.linspace(0, 1, self.count + 1), axis=0, method="nearest")
        widths = np.diff(quantiles, axis=0)
        steps, self.columns_ = np.nonzero(widths > 0)
        self.starts_, self.widths_ = quantiles[steps, self.columns_], widths[steps, self.columns_]
        return self

    def transform(self, points: Floats) -> Floats:
        return (points[:, self.columns_] - self.starts_).clip(0, self.widths_) / self.widths_


@parameters
class Landmarks(Basis):
    """Likeness to some of the training points, by the kernel (1 + sharpness |a - b|^2 / 4)^-4.

    This rational quadratic kernel is a mixture of Gaussian kernels of many widths. With every
    point as a landmark the process is exact. With fewer it is Nystrom's approximation, whose
    cost is linear in the number of points.

    Parameters:
        count: The most landmarks.
        sharpness: How quickly likeness falls with distance.
        levels_off: Stay level beyond each coordinate's training values. Likeness alone fades
            there, which would turn a trend back toward the mean.
        random_state: The seed that picks the landmarks.
    """

    count: int = 1024
    sharpness: float = 0.9
    levels_off: bool = False
    random_state: int | None = 0

    def fit(self, points: Floats) -> Self:
        rows = np.random.default_rng(self.random_state).permutation(len(points))[: self.count]
        self.landmarks_ = points[rows].astype(np.float16)
        if self.levels_off:
            self.ends_ = np.array([points.min(axis=0), points.max(axis=0)])
        return self

    def transform(self, points: Floats) -> Floats:
        return self._likeness(points.clip(*self.ends_) if self.levels_off else points)

    def _likeness(self, points: Floats) -> Floats:
        landmarks = like(points, self.landmarks_)
        squares = np.square(points).sum(axis=1)[:, None] + np.square(landmarks).sum(axis=1)
        squares -= 2 * points @ landmarks.T
        return 1 / np.square(np.square(1 + self.sharpness / 4 * squares))

    def _whitening(self) -> Floats:
        identity = np.eye(len(self.landmarks_))
        kernel = self._likeness(self.landmarks_.astype(float)) + JITTER * identity
        return solve_triangular(np.linalg.cholesky(kernel), identity, lower=True).T
