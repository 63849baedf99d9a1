"""How well an image fits each label's description: the raw material of the text prior."""

from collections.abc import Sequence

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError
from crowdfeel.kernels.spaces import sample_of
from crowdfeel.predictors import Columns, Float64, Likeness, Linear, Predictor, chain
from crowdfeel.predictors.operations import finite
from crowdfeel.views import View, pooled_width

FOCUS = 0.5
"""How far the best-fitting phrase counts above the rest, per standard deviation of likeness."""


def fit_likeness(
    X: Floats,
    labels: int,
    label_vectors: Floats | None,
    phrase_vectors: Sequence[Floats] | None,
    views: Sequence[View] | None = None,
) -> Predictor | None:
    """Return the predictor of each label's likeness, standardised on these rows.

    It uses the phrases if there are any, and otherwise each label's one vector.
    """
    given = label_vectors if phrase_vectors is None else phrase_vectors
    if given is None:
        return None
    vectors = [np.atleast_2d(np.asarray(own, dtype=np.float32)) for own in given]
    widths = sorted({own.shape[1] for own in vectors})
    width = pooled_width(views) if views else X.shape[1]
    if len(vectors) != labels or widths != [width]:
        raise InputError(
            f"Expected text vectors of width {width} for {labels} labels, "
            f"but got widths {widths} for {len(vectors)}."
        )
    sample, phrases = finite(sample_of(X[:, :width])), np.concatenate(vectors)
    products = sample @ phrases.T
    focus = FOCUS / max(float((products - products.mean(axis=0)).std()), 1e-6)
    likeness = chain(Float64(), Likeness(phrases, np.array([len(own) for own in vectors]), focus))
    pooled = likeness(sample)
    centre = pooled.mean(axis=0)
    spread = max(float((pooled - centre).std()), 1e-6)
    return chain(Columns(0, width), likeness, Linear(np.eye(labels) / spread, -centre / spread))
