"""How far predicted distributions lie from true ones.

Each measure takes true shares ``d`` and predicted shares ``p``, both of shape (items, labels),
and returns one value per item. A constant answer may have the shape (labels,). Counts of votes
must be divided by their total first.
"""

from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError

Convention: TypeAlias = Literal["paper", "geng"]

CONVENTIONS: dict[Convention, str] = {
    "paper": "Clark is divided by sqrt(labels) and Canberra by labels, as in the SAMNet paper",
    "geng": "Clark and Canberra are not divided, as in Geng (2016) and PyLDL",
}
TIE_RULE = "a prediction is accurate if its top label is any of those tied for the most votes"

ZERO = 1e-10
"""What the SAMNet paper puts for a share of zero."""


def chebyshev(d: ArrayLike, p: ArrayLike) -> Floats:
    """Chebyshev's distance: max |d - p|.

    >>> chebyshev([[0.5, 0.5], [1, 0]], [[0.5, 0.5], [0.75, 0.25]]).round(3).tolist()
    [0.0, 0.25]
    """
    d, p = _checked(d, p)
    return np.abs(d - p).max(axis=-1)


def clark(d: ArrayLike, p: ArrayLike) -> Floats:
    """Clark's distance: sqrt(sum (d - p)^2 / (d + p)^2), not divided by anything.

    >>> clark([[0.5, 0.5], [1, 0]], [[0.5, 0.5], [0.75, 0.25]]).round(3).tolist()
    [0.0, 1.01]
    """
    d, p = _checked(d, p)
    return np.linalg.norm(_relative_gaps(d, p), axis=-1)


def canberra(d: ArrayLike, p: ArrayLike) -> Floats:
    """The Canberra distance: sum |d - p| / (d + p), not divided by anything.

    >>> canberra([[0.5, 0.5], [1, 0]], [[0.5, 0.5], [0.75, 0.25]]).round(3).tolist()
    [0.0, 1.143]
    """
    d, p = _checked(d, p)
    return _relative_gaps(d, p).sum(axis=-1)


def kl(d: ArrayLike, p: ArrayLike) -> Floats:
    """The Kullback-Leibler divergence: sum d ln(d / p).

    >>> kl([[0.5, 0.5], [1, 0]], [[0.5, 0.5], [0.75, 0.25]]).round(3).tolist()
    [0.0, 0.288]
    """
    d, p = _checked(d, p)
    return rel_entr(d, np.maximum(p, ZERO)).sum(axis=-1)


def cosine(d: ArrayLike, p: ArrayLike) -> Floats:
    """The cosine similarity: sum d p / (|d| |p|).

    >>> cosine([[0.5, 0.5], [1, 0]], [[0.5, 0.5], [0.75, 0.25]]).round(3).tolist()
    [1.0, 0.949]
    """
    d, p = _checked(d, p)
    return (d * p).sum(axis=-1) / np.linalg.norm(d, axis=-1) / np.linalg.norm(p, axis=-1)


def intersection(d: ArrayLike, p: ArrayLike) -> Floats:
    """The intersection similarity: sum min(d, p).

    >>> intersection([[0.5, 0.5], [1, 0]], [[0.5, 0.5], [0.75, 0.25]]).round(3).tolist()
    [1.0, 0.75]
    """
    d, p = _checked(d, p)
    return np.minimum(d, p).sum(axis=-1)


def accuracy(d: ArrayLike, p: ArrayLike) -> Floats:
    """1 where the top predicted label has the most votes, alone or tied.

    A prediction with several top labels counts as a random pick among them:
    |argmax p & argmax d| / |argmax p|.

    >>> accuracy([[0.5, 0.5], [1, 0], [1, 0]], [[0.9, 0.1], [0.5, 0.5], [0.2, 0.8]]).tolist()
    [1.0, 0.5, 0.0]
    """
    d, p = _checked(d, p)
    picked = p == p.max(axis=-1, keepdims=True)
    right = np.isclose(d, d.max(axis=-1, keepdims=True), rtol=1e-9, atol=0)
    return (picked & right).sum(axis=-1) / picked.sum(axis=-1)


def check_convention(convention: str) -> None:
    if convention not in CONVENTIONS:
        raise InputError(f"The convention is {' or '.join(CONVENTIONS)}, not {convention!r}.")


def distribution_metrics(
    d: ArrayLike, p: ArrayLike, convention: Convention = "paper"
) -> dict[str, Floats]:
    """Return all seven measures, item by item, with Clark and Canberra as ``convention`` has them.

    >>> distribution_metrics([[1, 0]], [[0.75, 0.25]])["canberra"].round(3).tolist()
    [0.571]
    """
    d, p = _checked(d, p)
    check_convention(convention)
    divisor = {"paper": d.shape[-1], "geng": 1}[convention]
    return {
        "chebyshev": chebyshev(d, p),
        "clark": clark(d, p) / np.sqrt(divisor),
        "canberra": canberra(d, p) / divisor,
        "kl": kl(d, p),
        "cosine": cosine(d, p),
        "intersection": intersection(d, p),
        "accuracy": accuracy(d, p),
    }


def _checked(d: ArrayLike, p: ArrayLike) -> tuple[Floats, Floats]:
    true, predicted = np.asarray(d), np.asarray(p)
    # One answer may stand for all items, but not one share for all labels.
    items = zip(true.shape[-2::-1], predicted.shape[-2::-1], strict=False)
    are_matched = all(ours == theirs or 1 in (ours, theirs) for ours, theirs in items)
    if not (are_matched and true.shape[-1:] == predicted.shape[-1:] != ()):
        raise InputError(
            "Expected true and predicted shares of one shape, (items, labels), "
            f"but got {true.shape} and {predicted.shape}."
        )
    true, predicted = np.broadcast_arrays(true, predicted)
    return true, predicted


def _relative_gaps(d: Floats, p: Floats) -> Floats:
    d, p = np.maximum(d, ZERO), np.maximum(p, ZERO)
    return np.abs(d - p) / (d + p)
