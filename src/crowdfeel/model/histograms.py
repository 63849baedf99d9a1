"""The mean and the spread of a rating scale's predicted histogram."""

from collections.abc import Sequence

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError, first_few
from crowdfeel.predictors import Predictor
from crowdfeel.predictors.base import array, frozen
from crowdfeel.predictors.operations import Array, namespace

MOMENTS = ("mean", "spread")
MEAN_ENDS = ("mean_low", "mean_high")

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


def scale_points(labels: Sequence[str], scale: bool | None = None) -> tuple[float, ...] | None:
    """Return the number that each label stands for, if the labels are the points of a scale.

    Args:
        scale: Whether they are. Words then count from 1, in their order. By default numbers at
            equal steps are, even if nobody chose one in between.
    """
    try:
        points = np.array(list(map(float, labels)))
    except ValueError:
        points = np.full(len(labels), np.nan)
    are_numbers = np.isfinite(points).all() and len(set(points)) == len(points)
    if scale is None:
        scale = bool(are_numbers and len(points) >= LEAST_POINTS and _are_even(points))
    if not scale:
        return None
    if taken := [label for label in labels if label in (*MOMENTS, *MEAN_ENDS)]:
        raise InputError(f"A scale has its own column {first_few(taken)}. Rename that label.")
    return tuple((points if are_numbers else np.arange(1.0, len(labels) + 1)).tolist())


def _are_even(points: Floats) -> bool:
    gaps = np.diff(np.sort(points))
    return bool(np.isin((gaps / gaps.min()).round(1), (1, 2)).all())
