"""Steps that bring rows to a precision, an origin, a unit or a range."""

import numpy as np

from crowdfeel.predictors.base import Predictor, array, frozen
from crowdfeel.predictors.operations import Array, at_least, clip, finite, namespace

LEAST_LENGTH = 1e-4
"""Keeps a row at the very centre from getting a direction out of rounding errors."""


@frozen
class Float32(Predictor):
    """Rounds to float32, as the training rows were. A value that is too large counts as missing.

    Attributes:
        shift: An origin and a unit for each column, where float32 cannot hold them as they are.
    """

    kind = "float32"

    shift: Array = array("2 inputs", default=None)

    def forward(self, rows: Array) -> Array:
        xp = namespace(rows)
        with np.errstate(over="ignore"):
            if self.shift is not None:
                rows = xp.astype(rows, xp.float64)
                shift = self._like(rows, "shift")
                rows = (rows - shift[0, :]) / shift[1, :]
            return xp.astype(rows, xp.float32, copy=False)


@frozen
class Float64(Predictor):
    """Makes the later steps work in double precision."""

    kind = "float64"

    def forward(self, rows: Array) -> Array:
        xp = namespace(rows)
        return xp.astype(rows, xp.float64, copy=False)


@frozen
class Scaler(Predictor):
    """Standardises each column after clipping its wild values. A missing value becomes its mean."""

    kind = "scaler"

    low: Array = array("inputs")
    high: Array = array("inputs")
    mean: Array = array("inputs")
    scale: Array = array("inputs")

    def forward(self, rows: Array) -> Array:
        xp = namespace(rows)
        clipped = clip(rows, self._like(rows, "low"), self._like(rows, "high"))
        scaled = (clipped - self._like(rows, "mean")) / self._like(rows, "scale")
        return xp.where(xp.isfinite(rows), scaled, xp.zeros_like(scaled))


@frozen
class SoftEnds(Predictor):
    """Leaves the values between two bounds alone, and brings all others near them, in order.

    Attributes:
        margin: How far beyond a bound an infinite value would come to lie.
    """

    kind = "soft_ends"

    bounds: Array = array("2 inputs")
    margin: float

    def forward(self, rows: Array) -> Array:
        bounds = self._like(rows, "bounds")
        inside = clip(rows, bounds[0, :], bounds[1, :])
        beyond = rows - inside
        return inside + self.margin * beyond / (self.margin + namespace(rows).abs(beyond))


@frozen
class Centring(Predictor):
    """Subtracts a centre, which a missing value is taken to lie at."""

    kind = "centring"

    centre: Array = array("inputs")

    def forward(self, rows: Array) -> Array:
        return finite(rows - self._like(rows, "centre"))


@frozen
class Length(Predictor):
    """Scales each row to one length, which leaves only its direction."""

    kind = "length"

    length: float = 1.0

    def forward(self, rows: Array) -> Array:
        xp = namespace(rows)
        lengths = xp.sqrt(xp.sum(rows * rows, axis=1, keepdims=True))
        return rows * (self.length / at_least(lengths, LEAST_LENGTH))
