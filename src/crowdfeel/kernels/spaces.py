"""Coordinates in which distance means something: centred, and of length 1 on average."""

from dataclasses import replace

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.predictors import (
    Activation,
    Centring,
    Join,
    Length,
    Linear,
    Predictor,
    Scaler,
    chain,
)
from crowdfeel.training.columns import are_vectors
from crowdfeel.training.scaler import robust_scaler

SAMPLE_ROWS = 10_000

CONCEPT_SHARE = 0.5
"""How much of the squared distance between two images comes from the concepts they show."""

ABSENCE = 0.3
"""How much it counts that an image lacks a concept, beside showing it."""


def fit_space(X: Floats, concept_vectors: Floats | None) -> Predictor:
    """Return the map from such rows to their coordinates."""
    return vector_space(X, concept_vectors) if are_vectors(X) else column_space(X)


def column_space(X: Floats) -> Scaler:
    """For a table, whose columns come in any units and may hold missing or wild values."""
    scaler = robust_scaler(X)
    varying = max((scaler.low < scaler.high).sum(), 1)
    return replace(scaler, scale=(scaler.scale * np.sqrt(varying)).astype(X.dtype))


def vector_space(X: Floats, concept_vectors: Floats | None = None) -> Predictor:
    """For an encoder's unit vectors: the direction in which an item departs from the average.

    Args:
        concept_vectors: Text vectors of things that stir feelings. With them, an image is also
            placed by the concepts that it shows more than the average image does. That plays
            down whatever else the encoder tells apart.
    """
    sample = sample_of(X)
    centring = Centring(sample.mean(axis=0))
    if concept_vectors is None:
        return chain(centring, Length())
    concepts = np.asarray(concept_vectors, dtype=X.dtype)
    shown = chain(Linear((concepts - concepts.mean(axis=0)).T), Activation("relu", ABSENCE))
    usual = Centring(shown.forward(centring(sample)).mean(axis=0))
    views = Length((1 - CONCEPT_SHARE) ** 0.5), chain(shown, usual, Length(CONCEPT_SHARE**0.5))
    return chain(centring, Join(views))


def sample_of(rows: Floats) -> Floats:
    """Return enough of the rows for a mean or a quantile."""
    if len(rows) <= SAMPLE_ROWS:
        return rows
    return rows[np.random.default_rng(0).permutation(len(rows))[:SAMPLE_ROWS]]
