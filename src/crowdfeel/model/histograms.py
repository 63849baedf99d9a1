"""The mean and the spread of a rating scale's predicted histogram."""

from collections.abc import Sequence

import numpy as np

from crowdfeel.predictors import Predictor
from crowdfeel.predictors.base import array, frozen
from crowdfeel.predictors.operations import Array, namespace

MOMENTS = ("mean", "spread")

LEAST_POINTS = 3
"""Either of two shares says all that their mean would."""


@frozen
class WithMoments(Predictor):
    """Appends the mean and the standard deviation of the points, weighted by their shares."""

    kind = "with moments"

    points: Array = array("inputs")

    def forward(self, rows: Array) -> Array:
        xp, points = namespace(rows), self._like(rows, "points")
        mean = xp.sum(rows * points, axis=1, keepdims=True)
        gaps = points - mean
        spread = xp.sqrt(xp.sum(rows * gaps * gaps, axis=1, keepdims=True))
        return xp.concat([rows, mean, spread], axis=1)

    def width_after(self, width: int) -> int:
        return super().width_after(width) + len(MOMENTS)


def scale_points(labels: Sequence[str]) -> tuple[float, ...] | None:
    """Return the labels as numbers, if they are the points of a scale."""
    try:
        points = tuple(map(float, labels))
    except ValueError:
        return None
    is_scale = len(set(points)) == len(points) >= LEAST_POINTS and np.isfinite(points).all()
    return points if is_scale else None
