"""Functions of one column at a time."""

from functools import cached_property

import numpy as np

from crowdfeel.predictors.base import Predictor, array, frozen
from crowdfeel.predictors.operations import Array, clip, like, namespace, take_columns


class OfColumns(Predictor):
    columns: Array

    def width_after(self, width: int) -> int:
        self._require(np.isin(self.columns, range(width)).all(), f"cannot take {width} columns")
        return super().width_after(width)


@frozen
class Ramps(OfColumns):
    """Each output rises from 0 to 1 as its column crosses a stretch, and is level outside it."""

    kind = "ramps"

    columns: Array = array("outputs", "integer")
    starts: Array = array("outputs")
    widths: Array = array("outputs")

    def forward(self, rows: Array) -> Array:
        widths = self._like(rows, "widths")
        along = take_columns(rows, self.columns) - self._like(rows, "starts")
        return clip(along, like(rows, 0), widths) / widths


@frozen
class Steps(OfColumns):
    """One output: the sum of a value for each column, looked up by the bin that it falls in.

    Attributes:
        values: For each number of thresholds that a cell can exceed, and last for a missing cell.
    """

    kind = "steps"

    columns: Array = array("columns", "integer")
    thresholds: Array = array("columns thresholds")
    values: Array = array("columns bins")

    def forward(self, rows: Array) -> Array:
        xp, (count, bins) = namespace(rows), self.values.shape
        cells = take_columns(rows, self.columns)
        passed = cells[:, :, None] > self._like(rows, "thresholds")
        found = xp.sum(xp.astype(passed, xp.int32), axis=2, dtype=xp.int64)
        found = xp.where(xp.isfinite(cells), found, xp.full_like(found, bins - 1))
        places = xp.reshape(found + xp.asarray(bins * np.arange(count)), (-1,))
        values = xp.take(self._like(rows, "_flat_values"), places, axis=0)
        return xp.sum(xp.reshape(values, (-1, count)), axis=1, keepdims=True)

    @property
    def rows_at_once(self) -> int:
        return 256

    def width_after(self, width: int) -> int:
        super().width_after(width)
        self._require(self.sizes["bins"] == self.sizes["thresholds"] + 2, "lacks a bin's value")
        return 1

    @cached_property
    def _flat_values(self) -> Array:
        return self.values.ravel()
