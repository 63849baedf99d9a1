"""Coordinates in which distance means something: centred, and of length 1 on average."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError
from crowdfeel.predictors import (
    Activation,
    Centring,
    Columns,
    Join,
    Length,
    Linear,
    Predictor,
    Scaler,
    Weighting,
    chain,
)
from crowdfeel.training.columns import are_vectors
from crowdfeel.training.scaler import robust_scaler
from crowdfeel.views import POOLED, View, pooled_width, spans

SAMPLE_ROWS = 10_000

ABSENCE = 0.3
"""How much it counts that an image lacks a concept, beside showing it."""


@dataclass(frozen=True)
class TableSpace:
    """A table's columns, each of which is a part of the distance between two rows."""

    plain: Scaler

    scale_doubt: ClassVar = 1.0
    """How far off the kernel's width may be, in logarithms."""

    may_narrow: ClassVar = True

    @property
    def usual(self) -> Floats:
        """The weight of each part before any judgement is seen."""
        return np.ones(len(self.plain.mean))

    def distances(self, X: Floats) -> "ByColumn":
        return ByColumn(self.plain(X))

    def weighted(self, weights: Floats) -> Predictor:
        return chain(self.plain, Weighting(np.sqrt(weights)))


@dataclass(frozen=True)
class PictureSpace:
    """An encoder's views and the concepts that a picture shows, each of which is a part.

    Attributes:
        plain: The direction of the pooled vectors.
        named: The map from a row to each part's coordinates, of length 1.
        usual: The weight of each part before any judgement is seen.
    """

    plain: Predictor
    named: dict[str, Predictor]
    usual: Floats

    scale_doubt: ClassVar = 0.25
    may_narrow: ClassVar = False
    """Directions in hundreds of dimensions all lie far apart, so it would only recite its rows."""

    def distances(self, X: Floats) -> "ByPart":
        return ByPart([part(X) for part in self.named.values()])

    def weighted(self, weights: Floats) -> Predictor:
        roots = zip(self.named.values(), np.sqrt(weights).tolist(), strict=True)
        return Join(tuple(chain(part, Length(root)) for part, root in roots if root))


class ByColumn:
    """The squared distances among some points, as a function of each column's weight."""

    def __init__(self, points: Floats) -> None:
        self._points = points.astype(np.float32)

    def squares(self, weights: Floats) -> Floats:
        return _squared_distances(self._points * np.sqrt(weights, dtype=np.float32))

    def gradient(self, by_squares: Floats) -> Floats:
        """Carry a gradient in `squares` back to the weights."""
        points, both_ways = self._points, by_squares + by_squares.T
        return both_ways.sum(axis=1) @ points**2 - (points * (both_ways @ points)).sum(axis=0)


class ByPart:
    """The same for a few wide parts, whose own distances are worth keeping."""

    def __init__(self, parts: Sequence[Floats]) -> None:
        self._squares = np.array(list(map(_squared_distances, parts)), np.float32)

    def squares(self, weights: Floats) -> Floats:
        return np.tensordot(weights.astype(np.float32), self._squares, 1)

    def gradient(self, by_squares: Floats) -> Floats:
        return np.tensordot(self._squares, by_squares, 2)


def fit_space(
    X: Floats, views: Sequence[View] | None = None, concept_vectors: Floats | None = None
) -> TableSpace | PictureSpace:
    """Find the ways in which such rows can differ.

    Args:
        views: What the columns are, if an encoder gave them.
        concept_vectors: Text vectors of things that stir feelings. With them, an image is also
            placed by the concepts that it shows more than the average image does.
    """
    if not (views or are_vectors(X)):
        return TableSpace(_column_scaler(X))
    views, sample = views or [View(POOLED, X.shape[1])], sample_of(X)
    own = view_spaces(sample, views)
    pooled = Columns(0, pooled_width(views))
    centred = chain(pooled, Centring(pooled.forward(sample).mean(axis=0)))
    kinds = [{str(v): own[v] for v in views if v.is_pooled == is_so} for is_so in (True, False)]
    if concept_vectors is not None:
        concepts = np.asarray(concept_vectors, dtype=X.dtype)
        products = Linear((concepts - concepts.mean(axis=0)).T)
        shown = chain(centred, products, Activation("relu", ABSENCE))
        kinds.append({"concepts": chain(shown, Centring(shown(sample).mean(axis=0)), Length())})
    kinds = list(filter(None, kinds))
    return PictureSpace(
        chain(centred, Length()),
        {name: part for kind in kinds for name, part in kind.items()},
        np.array([1 / len(kinds) / len(kind) for kind in kinds for _ in kind]),
    )


def view_spaces(X: Floats, views: Sequence[View]) -> dict[View, Predictor]:
    """Return for each view the map from a whole row to the way it departs from the average.

    A pooled vector's columns share one unit. Those of an inner view are standardised.
    """
    if (width := sum(view.width for view in views)) != X.shape[1]:
        raise InputError(f"The views have {width} columns in all, but the rows have {X.shape[1]}.")
    sample, spaces = sample_of(X), dict[View, Predictor]()
    for view, (start, stop) in zip(views, spans(views), strict=True):
        columns, units = sample[:, start:stop], None
        if not view.is_pooled and (spread := columns.std(axis=0)).any():
            units = Weighting(1 / np.maximum(spread, spread.mean() / 100))
        spaces[view] = chain(Columns(start, stop), Centring(columns.mean(axis=0)), units, Length())
    return spaces


def _column_scaler(X: Floats) -> Scaler:
    """For a table, whose columns come in any units and may hold missing or wild values."""
    scaler = robust_scaler(X)
    varying = max((scaler.low < scaler.high).sum(), 1)
    return replace(scaler, scale=(scaler.scale * np.sqrt(varying)).astype(X.dtype))


def _squared_distances(points: Floats) -> Floats:
    products = points @ points.T
    return np.maximum(products.diagonal() + products.diagonal()[:, None] - 2 * products, 0)


def sample_of(rows: Floats) -> Floats:
    """Return enough of the rows for a mean or a quantile."""
    if len(rows) <= SAMPLE_ROWS:
        return rows
    return rows[np.random.default_rng(0).permutation(len(rows))[:SAMPLE_ROWS]]
