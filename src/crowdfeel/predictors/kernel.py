"""Predictors that compare a row with stored ones."""

from functools import cached_property
from typing import Literal

import numpy as np

from crowdfeel.predictors.base import Predictor, array, frozen
from crowdfeel.predictors.operations import (
    Array,
    clip,
    finite,
    kth_least,
    logsumexp,
    namespace,
    normalised,
    take_columns,
)

TIED = 1e-8
"""Squared distances that differ by less than this are the same but for rounding."""


class Distances(Predictor):
    points: Array

    def _squared_distances(self, rows: Array) -> Array:
        own = namespace(rows).sum(rows * rows, axis=1, keepdims=True)
        return own + self._like(rows, "_squares") - 2 * rows @ self._like(rows, "points").mT

    @cached_property
    def _squares(self) -> Array:
        return np.einsum("ij,ij->i", self.points, self.points, dtype=float)


@frozen
class Kernel(Distances):
    """A row's likeness to each of some points, at a distance of d.

    Attributes:
        profile: ``rational`` is (1 + sharpness d^2 / 4)^-4, ``gaussian`` exp(-sharpness d^2).
        ends: Each column's least and greatest value. Beyond them the outputs stay level, where
            likeness alone would fade and turn a trend back toward the mean.
    """

    kind = "kernel"

    points: Array = array("outputs inputs")
    profile: Literal["rational", "gaussian"]
    sharpness: float
    ends: Array = array("2 inputs", default=None)

    def forward(self, rows: Array) -> Array:
        xp = namespace(rows)
        if self.ends is not None:
            ends = self._like(rows, "ends")
            rows = clip(rows, ends[0, :], ends[1, :])
        squares = self._squared_distances(rows)
        if self.profile == "gaussian":
            return xp.exp(-self.sharpness * squares)
        return 1 / xp.square(xp.square(1 + self.sharpness / 4 * squares))


@frozen
class Neighbours(Distances):
    """The mean shares of the ``count`` nearest points, and of any that are as near as the last.

    Attributes:
        prior: Added to the sum of those shares.
    """

    kind = "neighbours"

    points: Array = array("points inputs")
    shares: Array = array("points outputs")
    prior: Array = array("outputs")
    count: int

    def forward(self, rows: Array) -> Array:
        squares = self._squared_distances(rows)
        near = namespace(rows).astype(squares <= kth_least(squares, self.count) + TIED, rows.dtype)
        return normalised(near @ self._like(rows, "shares") + self._like(rows, "prior"))

    @property
    def rows_at_once(self) -> int:
        return 256

    def width_after(self, width: int) -> int:
        self._require(0 < self.count <= len(self.points), f"has no {self.count} points")
        return super().width_after(width)


@frozen
class Likeness(Predictor):
    """For each label, a soft maximum of the row's products with the vectors of its phrases.

    One phrase that fits is enough: a snake is frightening although it is no storm and no weapon.

    Attributes:
        counts: How many of the phrases each label has, in order.
        focus: What the products are multiplied by. The higher, the harder is the maximum.
    """

    kind = "likeness"

    phrases: Array = array("phrases inputs")
    counts: Array = array("outputs", "integer")
    focus: float

    def forward(self, rows: Array) -> Array:
        products = self.focus * (finite(rows) @ self._like(rows, "phrases").mT)
        # Each label gets as many places as the longest needs. Those left over weigh nothing.
        slots = np.arange(self.counts.max())
        places = (self.counts.cumsum() - self.counts)[:, None] + slots % self.counts[:, None]
        by_label = namespace(rows).reshape(
            take_columns(products, places.ravel()), (-1, *places.shape)
        )
        return logsumexp(by_label + self._like(rows, "_unused"))

    def width_after(self, width: int) -> int:
        fits = self.counts.min() > 0 and self.counts.sum() == len(self.phrases)
        self._require(fits, "has other phrases than it counts")
        return super().width_after(width)

    @cached_property
    def _unused(self) -> Array:
        return np.where(np.arange(self.counts.max()) < self.counts[:, None], 0, -np.inf)
