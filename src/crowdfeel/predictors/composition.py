"""Predictors made of others: one after another, added up, or side by side."""

import operator
from functools import cached_property, reduce

from crowdfeel.predictors.base import Predictor, frozen
from crowdfeel.predictors.operations import Array, namespace


@frozen
class Composite(Predictor):
    parts: tuple[Predictor, ...]

    @cached_property
    def rows_at_once(self) -> int:
        return min([super().rows_at_once, *(part.rows_at_once for part in self.parts)])


@frozen
class Chain(Composite):
    """Each part takes the outputs of the one before. With no parts, rows pass unchanged."""

    kind = "chain"

    def forward(self, rows: Array) -> Array:
        for part in self.parts:
            rows = part.forward(rows)
        return rows

    def width_after(self, width: int) -> int:
        for part in self.parts:
            width = part.width_after(width)
        return width


@frozen
class Sum(Composite):
    """A blend: the sum of the parts' outputs."""

    kind = "sum"

    def forward(self, rows: Array) -> Array:
        return reduce(operator.add, (part.forward(rows) for part in self.parts))

    def width_after(self, width: int) -> int:
        widths = {part.width_after(width) for part in self.parts}
        self._require(len(widths) == 1, f"needs parts of one width, not {sorted(widths)}")
        return widths.pop()


@frozen
class Join(Composite):
    """The parts' outputs side by side."""

    kind = "join"

    def forward(self, rows: Array) -> Array:
        return namespace(rows).concat([part.forward(rows) for part in self.parts], axis=1)

    def width_after(self, width: int) -> int:
        self._require(self.parts, "has no parts")
        return sum(part.width_after(width) for part in self.parts)


@frozen
class Columns(Predictor):
    """A run of the columns, such as one view among several."""

    kind = "columns"

    start: int
    stop: int

    def forward(self, rows: Array) -> Array:
        return rows[:, self.start : self.stop]

    def width_after(self, width: int) -> int:
        self._require(0 <= self.start < self.stop <= width, f"cannot take {width} columns")
        return self.stop - self.start


def chain(*parts: Predictor | None) -> Chain:
    """Put predictors one after another, in one flat chain. None stands for no step."""
    runs = (part.parts if isinstance(part, Chain) else [part] for part in parts if part)
    return Chain(tuple(part for run in runs for part in run))
