"""How much each column counts, and the directions in which they vary together."""

from dataclasses import replace

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.predictors import Scaler
from crowdfeel.training.scaler import robust_scaler

LEAST_VECTOR_WIDTH = 16


def are_vectors(X: Floats) -> bool:
    """Tell an encoder's vectors from a table's columns: they are long rows of length 1."""
    squares = np.einsum("ij,ij->i", X, X)
    return X.shape[1] >= LEAST_VECTOR_WIDTH and np.allclose(squares, 1, atol=0.01)


def column_weights(X: Floats) -> Floats:
    """Return what each column is multiplied by once it is standardised.

    A table's columns come in any units, and weigh the same. The columns of unit vectors share
    one unit, and those that vary more say more, so they keep their relative spread.
    """
    if are_vectors(X):
        spread = X.std(axis=0)
        if spread.any():
            return np.maximum(spread / np.sqrt(np.square(spread).mean()), 1e-3)
    return np.ones(X.shape[1], dtype=np.float32)


def fit_scaler(X: Floats) -> Scaler:
    """Return a scaler that standardises, and applies `column_weights`."""
    scaler = robust_scaler(X)
    return replace(scaler, scale=scaler.scale / column_weights(X))


def principal_axes(inputs: Floats) -> tuple[Floats, Floats]:
    """Return the variances along the directions in which centred rows vary, and the directions.

    The smaller of the two Gram matrices is decomposed, so wide tables cost no more than long ones.
    """
    wide = inputs.shape[1] > len(inputs)
    gram = inputs @ inputs.T if wide else inputs.T @ inputs
    squares, vectors = np.linalg.eigh(gram.astype(float))
    real = squares > squares[-1] * 1e-6
    squares, vectors = squares[real], vectors[:, real].astype(inputs.dtype)
    axes = inputs.T @ vectors / np.sqrt(squares, dtype=inputs.dtype) if wide else vectors
    return squares / len(inputs), axes
