"""Coordinates in which distance means something: centred, and of length 1 on average."""

from collections.abc import Callable
from typing import Self, TypeAlias

import numpy as np
from sklearn.utils import gen_batches

from crowdfeel.arrays import Floats
from crowdfeel.training.columns import are_vectors
from crowdfeel.training.estimator import Estimator, parameters
from crowdfeel.training.operations import like
from crowdfeel.training.scaler import Scaler

SAMPLE_ROWS = 10_000
ROWS_AT_ONCE = 2048

CONCEPT_SHARE = 0.5
"""How much of the squared distance between two images comes from the concepts they show."""

ABSENCE = 0.3
"""How much it counts that an image lacks a concept, beside showing it."""


class ColumnSpace(Estimator):
    """For a table, whose columns come in any units and may hold missing or wild values."""

    def fit(self, X: Floats) -> Self:
        self.scaler_ = Scaler().fit(X)
        varying = (self.scaler_.low_ < self.scaler_.high_).sum()
        self.scaler_.scale_ *= np.sqrt(max(varying, 1))
        return self

    def transform(self, X: Floats) -> Floats:
        return self.scaler_.transform(X)


@parameters
class VectorSpace(Estimator):
    """For an encoder's unit vectors: the direction in which an item departs from the average.

    Parameters:
        concept_vectors: Text vectors of things that stir feelings. With them, an image is also
            placed by the concepts that it shows more than the average image does. That plays
            down whatever else the encoder tells apart.
    """

    concept_vectors: Floats | None = None

    def fit(self, X: Floats) -> Self:
        sample = sample_of(X)
        self.centre_ = sample.mean(axis=0)
        if self.concept_vectors is not None:
            self.usual_concepts_ = self._concepts(sample - self.centre_).mean(axis=0)
        return self

    def transform(self, X: Floats) -> Floats:
        centred = finite(X - like(X, self.centre_))
        if self.concept_vectors is None:
            return _at_length(centred, 1)
        concepts = self._concepts(centred) - like(X, self.usual_concepts_)
        return np.hstack(
            [
                _at_length(centred, (1 - CONCEPT_SHARE) ** 0.5),
                _at_length(concepts, CONCEPT_SHARE**0.5),
            ]
        )

    def _concepts(self, centred: Floats) -> Floats:
        concepts = like(centred, self.concept_vectors)
        shown = centred @ (concepts - concepts.mean(axis=0)).T
        return np.maximum(shown, ABSENCE * shown)


Space: TypeAlias = ColumnSpace | VectorSpace


def fit_space(X: Floats, concept_vectors: Floats | None) -> Space:
    """Return the space that suits these rows."""
    if are_vectors(X):
        return VectorSpace(concept_vectors=concept_vectors).fit(X)
    return ColumnSpace().fit(X)


def in_batches(function: Callable[[Floats], Floats], rows: Floats) -> Floats:
    """Apply a function of single rows, in little more memory than its result takes."""
    first = function(rows[:1])
    result = np.empty((len(rows), first.shape[1]), first.dtype)
    for batch in gen_batches(len(rows), ROWS_AT_ONCE):
        result[batch] = function(rows[batch])
    return result


def sample_of(rows: Floats) -> Floats:
    """Return enough of the rows for a mean or a quantile."""
    if len(rows) <= SAMPLE_ROWS:
        return rows
    return rows[np.random.default_rng(0).permutation(len(rows))[:SAMPLE_ROWS]]


def finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, 0)


def _at_length(rows: Floats, length: float) -> Floats:
    # The floor keeps an item at the very centre from getting a direction out of rounding errors.
    return rows * (length / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-4))
