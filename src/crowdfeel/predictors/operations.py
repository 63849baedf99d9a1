"""What the array API lacks, for NumPy arrays, torch tensors and ndonnx's lazy arrays alike."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any


def namespace(values: Array) -> Any:
    """Return the array API's functions for ``values``."""
    if hasattr(values, "__array_namespace__"):
        return values.__array_namespace__()
    from array_api_compat import torch

    return torch


def like(reference: Array, values: Any) -> Array:
    """Return NumPy ``values`` in the library, type and device of ``reference``."""
    if _is_tensor(reference):
        return reference.new_tensor(values)
    return namespace(reference).asarray(values, dtype=reference.dtype)


def finite(values: Array) -> Array:
    """Put 0 in place of what is missing or infinite."""
    xp = namespace(values)
    return xp.where(xp.isfinite(values), values, xp.zeros_like(values))


def clip(values: Array, low: Array, high: Array) -> Array:
    xp = namespace(values)
    return xp.minimum(xp.maximum(values, low), high)


def at_least(values: Array, least: float) -> Array:
    return namespace(values).maximum(values, like(values, least))


def take_columns(values: Array, columns: Any) -> Array:
    xp = namespace(values)
    return xp.take(values, xp.asarray(columns), axis=1)


def relu(values: Array) -> Array:
    return values.relu() if _is_tensor(values) else at_least(values, 0)


def normalised(values: Array) -> Array:
    """Scale the last axis to a sum of 1."""
    return values / namespace(values).sum(values, axis=-1, keepdims=True)


def softmax(values: Array) -> Array:
    """Normalise over the last axis."""
    if _is_tensor(values):
        return values.softmax(-1)
    xp = namespace(values)
    return normalised(xp.exp(values - _greatest(values)))


def log_softmax(values: Array) -> Array:
    """Normalise over the last axis, in logarithms."""
    return values.log_softmax(-1) if _is_tensor(values) else values - logsumexp(values)[..., None]


def logsumexp(values: Array) -> Array:
    """Reduce the last axis."""
    xp = namespace(values)
    most = _greatest(values)
    return most[..., 0] + xp.log(xp.sum(xp.exp(values - most), axis=-1))


def kth_least(values: Array, k: int) -> Array:
    """Return a column with each row's k-th least value, counting from 1."""
    if isinstance(values, np.ndarray):
        return np.partition(values, k - 1, axis=1)[:, k - 1 : k]
    return namespace(values).sort(values, axis=1)[:, k - 1 : k]


def _greatest(values: Array) -> Array:
    if isinstance(values, np.ndarray):
        return values.max(axis=-1, keepdims=True)
    # ndonnx's max takes an operator that the graphs of older torch releases cannot be joined to.
    return namespace(values).sort(values, axis=-1)[..., -1:]


def _is_tensor(values: Array) -> bool:
    """torch has one fused step, with one gradient, for what takes the array API several."""
    return hasattr(values, "new_tensor")
