"""How far a model of pairs errs about a gap between items, apart from how people differ."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_ndtr, ndtr

from crowdfeel.arrays import Floats, Ints

SLOPES = (1e-3, 20.0)
"""The bounds of the probit's slope, for gaps in units of their root mean square."""


def gap_error(scores: Floats, pairs: Ints) -> float | None:
    """Return the standard error of a gap in held-out ``scores``, against the crowd's own gap.

    In Thurstone's model a choice follows the gap, the model's errors about the two items, and the
    person's own noise. Only the errors recur among one item's pairs, so their variance is read off
    the products of those pairs' residuals. It is taken one standard error too high, so that few
    pairs make no lead clear. It is None if no item is in two pairs.

    Args:
        pairs: The preferred item and the other, for each choice.
    """
    gaps = scores[pairs[:, 0]] - scores[pairs[:, 1]]
    if np.bincount(pairs.ravel(), minlength=1).max() < 2 or not gaps.any():
        return None
    unit = np.sqrt(np.mean(gaps**2))
    with_a_miss = np.append(gaps / unit, -1)  # No number of pairs proves it never wrong.
    slope = minimize_scalar(lambda b: -log_ndtr(b * with_a_miss).sum(), bounds=SLOPES).x / unit
    misses, densities = ndtr(-slope * gaps), np.exp(-0.5 * (slope * gaps) ** 2) / np.sqrt(2 * np.pi)

    def products(values: Floats, sign: int = 1) -> Floats:
        """Sum each item's products of two different pairs. The loser's values take the sign."""
        own, items = np.outer(values, [1, sign]).ravel(), pairs.ravel()
        return np.asarray(np.bincount(items, own) ** 2 - np.bincount(items, own**2), float)

    found, expected = products(misses, -1), products(densities)
    variance = found.sum() / expected.sum()
    # The spread among items, or where that is by luck less, what independent pairs would give.
    by_chance = 2 * products(misses * (1 - misses)).clip(0).sum()
    spread = np.sqrt(max(((found - variance * expected) ** 2).sum(), by_chance))
    return float(np.sqrt(min(2 * (max(variance, 0) + spread / expected.sum()), 1)) / slope)
