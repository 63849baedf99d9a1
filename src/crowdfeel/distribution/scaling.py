"""Scaling that tells an encoder's vectors from a table's columns."""

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.training.scaler import Scaler


def column_weights(X: Floats) -> Floats:
    """Return what each column is multiplied by once it is standardised.

    A table's columns come in any units, and weigh the same. The columns of unit vectors share
    one unit, and those that vary more say more, so they keep their relative spread.
    """
    if np.allclose(np.einsum("ij,ij->i", X, X), 1, atol=0.01):
        spread = X.std(axis=0)
        if spread.any():
            return np.maximum(spread / np.sqrt(np.square(spread).mean()), 1e-3)
    return np.ones(X.shape[1], dtype=np.float32)


def fit_scaler(X: Floats) -> Scaler:
    """Return a scaler that standardises, and applies `column_weights`."""
    scaler = Scaler().fit(X)
    scaler.scale_ = scaler.scale_ / column_weights(X)
    return scaler
