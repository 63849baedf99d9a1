"""Operations that take NumPy arrays and torch tensors alike.

A head's forward pass is written once with these and the array API. It then trains under torch
and predicts under NumPy, with no torch in the process.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy.special

Array: TypeAlias = Any
Weights: TypeAlias = dict[str, Array]
Dropout: TypeAlias = Callable[[Array, float], Array]
"""Zeroes a share of an array's values while training, and does nothing otherwise."""

ROWS_AT_ONCE = 1024


def no_dropout(values: Array, share: float) -> Array:
    return values


def like(reference: Array, values: Any) -> Array:
    """Return NumPy ``values`` in the library, type and device of ``reference``."""
    if isinstance(reference, np.ndarray):
        return np.asarray(values, dtype=reference.dtype)
    return reference.new_tensor(values)


def relu(values: Array) -> Array:
    return np.maximum(values, 0) if isinstance(values, np.ndarray) else values.relu()


def softmax(values: Array) -> Array:
    """Normalise over the last axis."""
    if isinstance(values, np.ndarray):
        return scipy.special.softmax(values, axis=-1)
    return values.softmax(-1)


def log_softmax(values: Array) -> Array:
    """Normalise over the last axis, in logarithms."""
    if isinstance(values, np.ndarray):
        return scipy.special.log_softmax(values, axis=-1)
    return values.log_softmax(-1)


def xavier(rng: np.random.Generator, *shape: int) -> Array:
    """Draw Glorot-uniform weights whose last two axes are the inputs and the outputs."""
    bound = np.sqrt(6 / max(shape[-2] + shape[-1], 1))
    return (2 * rng.random(shape, dtype=np.float32) - 1) * np.float32(bound)
