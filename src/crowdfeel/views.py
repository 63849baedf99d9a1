"""The parts of a picture's row of numbers, on which encoders and estimators agree."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

POOLED = "pooled"


@dataclass(frozen=True)
class View:
    """A run of a row's columns. A row has each encoder's pooled vector, and then the inner views.

    The pooled vectors together are of length 1. An inner view is the mean over the tokens of one
    block's output, each layer-normalised. It keeps the layout and finish that pooling loses.

    Attributes:
        name: ``pooled``, or a block's as in ``block6``.
        encoder: The place of its encoder among several, from 0.
    """

    name: str
    width: int
    encoder: int = 0

    @property
    def is_pooled(self) -> bool:
        return self.name == POOLED

    def __str__(self) -> str:
        return f"{self.name} of encoder {self.encoder + 1}" if self.encoder else self.name


def pooled_width(views: Sequence[View]) -> int:
    """Return how many of the first columns hold pooled vectors."""
    return sum(view.width for view in views if view.is_pooled)


def spans(views: Sequence[View]) -> list[tuple[int, int]]:
    """Return each view's first column, and the one after its last."""
    stops = list(accumulate(view.width for view in views))
    return list(zip([0, *stops], stops, strict=False))
