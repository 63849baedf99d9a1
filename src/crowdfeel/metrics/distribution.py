"""How far predicted distributions lie from true ones.

Each measure takes true shares ``d`` and predicted shares ``p``, both of shape (items, labels),
and returns one value per item.
"""

from typing import Literal, TypeAlias

import numpy as np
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


def chebyshev(d: Floats, p: Floats) -> Floats:
    """max |d - p|"""
    return np.abs(d - p).max(axis=-1)


def clark(d: Floats, p: Floats) -> Floats:
    """sqrt(sum (d - p)^2 / (d + p)^2)"""
    return np.linalg.norm(_relative_gaps(d, p), axis=-1)


def canberra(d: Floats, p: Floats) -> Floats:
    """sum |d - p| / (d + p)"""
    return _relative_gaps(d, p).sum(axis=-1)


def kl(d: Floats, p: Floats) -> Floats:
    """sum d ln(d / p)"""
    return rel_entr(d, np.maximum(p, ZERO)).sum(axis=-1)


def cosine(d: Floats, p: Floats) -> Floats:
    """sum d p / (|d| |p|)"""
    return (d * p).sum(axis=-1) / np.linalg.norm(d, axis=-1) / np.linalg.norm(p, axis=-1)


def intersection(d: Floats, p: Floats) -> Floats:
    """sum min(d, p)"""
    return np.minimum(d, p).sum(axis=-1)


def accuracy(d: Floats, p: Floats) -> Floats:
    """1 where the top predicted label has the most votes, alone or tied.

    A prediction with several top labels counts as a random pick among them.
    """
    picked = p == p.max(axis=-1, keepdims=True)
    right = np.isclose(d, d.max(axis=-1, keepdims=True), rtol=1e-9, atol=0)
    return (picked & right).sum(axis=-1) / picked.sum(axis=-1)


def check_convention(convention: str) -> None:
    if convention not in CONVENTIONS:
        raise InputError(f"The convention is {' or '.join(CONVENTIONS)}, not {convention!r}.")


def distribution_metrics(
    d: Floats, p: Floats, convention: Convention = "paper"
) -> dict[str, Floats]:
    """Return all seven measures, item by item."""
    if d.shape != p.shape:
        raise ValueError(f"Expected predictions of shape {d.shape}, but got {p.shape}.")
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


def _relative_gaps(d: Floats, p: Floats) -> Floats:
    d, p = np.maximum(d, ZERO), np.maximum(p, ZERO)
    return np.abs(d - p) / (d + p)
