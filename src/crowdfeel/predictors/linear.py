"""Linear functions."""

from typing import Self

from crowdfeel.predictors.base import Predictor, array, frozen
from crowdfeel.predictors.operations import Array, namespace


@frozen
class Constant(Predictor):
    """One answer for every row."""

    kind = "constant"

    values: Array = array("outputs")

    def forward(self, rows: Array) -> Array:
        return namespace(rows).zeros_like(rows[:, :1]) + self._like(rows, "values")


@frozen
class Linear(Predictor):
    """rows @ weights + bias: a linear model, or a layer of a network."""

    kind = "linear"

    weights: Array = array("inputs outputs")
    bias: Array = array("outputs", default=None)

    @classmethod
    def of(cls, stacked: Array) -> Self:
        """Take weights whose last row is the bias."""
        return cls(stacked[:-1], stacked[-1])

    def forward(self, rows: Array) -> Array:
        product = rows @ self._like(rows, "weights")
        return product if self.bias is None else product + self._like(rows, "bias")


@frozen
class Weighting(Predictor):
    """Multiplies each column by its own factor."""

    kind = "weighting"

    factors: Array = array("inputs")

    def forward(self, rows: Array) -> Array:
        return rows * self._like(rows, "factors")
