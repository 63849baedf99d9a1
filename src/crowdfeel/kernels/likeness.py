"""How well an image fits each label's description: the raw material of the text prior."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import logsumexp

from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError
from crowdfeel.kernels.spaces import finite, in_batches, sample_of
from crowdfeel.training.estimator import Estimator, parameters

FOCUS = 0.5
"""How far the best-fitting phrase counts above the rest, per standard deviation of likeness."""


@parameters
class Likeness(Estimator):
    """A soft maximum over each label's phrases, standardised on the training rows.

    One phrase that fits is enough: a snake is frightening although it is no storm and no weapon.

    Parameters:
        phrase_vectors: For each label, the text vectors of its phrases, one per row.
    """

    phrase_vectors: Sequence[Floats] = ()

    def fit(self, X: Floats) -> Self:
        sample = finite(sample_of(X))
        similarity = sample @ np.concatenate(self.phrase_vectors).T
        self.focus_ = FOCUS / max(float((similarity - similarity.mean(axis=0)).std()), 1e-6)
        pooled = self._pooled(sample)
        self.centre_ = pooled.mean(axis=0)
        self.spread_ = max(float((pooled - self.centre_).std()), 1e-6)
        return self

    def transform(self, X: Floats) -> Floats:
        """Return shape (rows, labels)."""
        return (in_batches(self._pooled, X) - self.centre_) / self.spread_

    def _pooled(self, X: Floats) -> Floats:
        rows = finite(X).astype(float)
        return np.column_stack(
            [logsumexp(self.focus_ * (rows @ own.T), axis=1) for own in self.phrase_vectors]
        )


def fit_likeness(
    X: Floats, labels: int, label_vectors: Floats | None, phrase_vectors: Sequence[Floats] | None
) -> Likeness | None:
    """Use the phrases if there are any, and otherwise each label's one vector."""
    given = label_vectors if phrase_vectors is None else phrase_vectors
    if given is None:
        return None
    vectors = [np.atleast_2d(np.asarray(own, dtype=np.float32)) for own in given]
    widths = sorted({own.shape[1] for own in vectors})
    if len(vectors) != labels or widths != [X.shape[1]]:
        raise InputError(
            f"Expected text vectors of width {X.shape[1]} for {labels} labels, "
            f"but got widths {widths} for {len(vectors)}."
        )
    return Likeness(phrase_vectors=vectors).fit(X)
