"""How well predicted scores ``s`` follow true scores ``y``, both of shape (items,).

A correlation is NaN where the true scores are flat, as there is no order to find. It is zero
where only the predictions are, so that a model gains nothing by not answering.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from crowdfeel.arrays import Flags, Floats, Ints, Names
from crowdfeel.errors import InputError

ROUNDING = 1e-12
"""The share of its size by which sums in double precision may miss a score."""


def without_rounding_noise(s: Floats) -> Floats:
    """Make the scores equal that differ only by rounding, which is no order.

    >>> without_rounding_noise(np.array([0.1 + 0.2, 0.3, 0.1])).tolist()
    [0.3, 0.3, 0.1]
    """
    distinct, places = np.unique(s, return_inverse=True)
    if len(distinct) < 2:
        return s
    sizes = np.maximum(np.abs(distinct[1:]), np.median(np.abs(distinct)))
    is_new = np.append(True, ~(np.diff(distinct) <= ROUNDING * sizes))
    return distinct[is_new][is_new.cumsum() - 1][places]


def pearson(y: ArrayLike, s: ArrayLike) -> float:
    """Pearson's r: cov(y, s) / (sd(y) sd(s)).

    >>> round(pearson([1, 2, 3, 4], [1, 3, 2, 9]), 3)
    0.826
    """
    y, s = _checked(y, s)
    return _flat_case(y) if _either_is_flat(y, s) else float(np.corrcoef(y, s)[0, 1])


def spearman(y: ArrayLike, s: ArrayLike) -> float:
    """Spearman's rho: pearson(rank(y), rank(s)), where ties share their mean rank.

    >>> round(spearman([1, 2, 3, 4], [1, 3, 2, 9]), 3)
    0.8
    """
    y, s = _checked(y, s)
    return pearson(stats.rankdata(y), stats.rankdata(s))


def kendall(y: ArrayLike, s: ArrayLike) -> float:
    """Tau-b: (concordant - discordant pairs) / sqrt(pairs untied in y * pairs untied in s).

    >>> round(kendall([1, 2, 3, 4], [1, 3, 2, 9]), 3)
    0.667
    """
    y, s = _checked(y, s)
    return _flat_case(y) if _either_is_flat(y, s) else float(stats.kendalltau(y, s).statistic)


def pair_accuracy(pairs: ArrayLike, s: ArrayLike) -> float:
    """The share of pairs in order, a tie counting half: mean (1 + sign(s[a] - s[b])) / 2.

    Args:
        pairs: Shape (pairs, 2): the places in ``s`` of the preferred item a and of the other, b.

    >>> pair_accuracy([[1, 0], [2, 0], [1, 2], [0, 1]], [0.0, 5.0, 5.0])
    0.625
    """
    pairs, (s, _) = np.asarray(pairs), _checked(s, s)
    if pairs.size == 0:
        return np.nan
    pairs = checked_pairs(pairs, len(s))
    return float(np.sign(s[pairs[:, 0]] - s[pairs[:, 1]]).mean() + 1) / 2


def ranking_metrics(y: ArrayLike, s: ArrayLike) -> dict[str, float]:
    """Return the correlations, and the accuracy over all pairs whose true scores differ.

    >>> round(ranking_metrics([1, 2, 3, 4], [1, 3, 2, 9])["pair_accuracy"], 3)
    0.833
    """
    y, s = _checked(y, s)
    tau = kendall(y, s)
    # Tau-b holds the count of concordant less discordant pairs, so no pair need be listed.
    lead = tau * np.sqrt(_untied_pairs(s) / max(_untied_pairs(y), 1))
    return {
        "pearson": pearson(y, s),
        "kendall": tau,
        "spearman": spearman(y, s),
        "pair_accuracy": float(lead + 1) / 2,
    }


def metrics_of_subsets(y: Floats, s: Floats, subsets: Flags) -> dict[str, Floats]:
    """Return `ranking_metrics` for each row of flags, from one table of all the items' pairs.

    For a few hundred items, that takes about as long as one subset does by itself.
    """
    weights = subsets.astype(float)
    order_y, order_s = (np.sign(np.subtract.outer(own, own), dtype=float) for own in (y, s))
    lead, untied_y, untied_s = (
        ((weights @ pairs) * weights).sum(axis=1)
        for pairs in (order_y * order_s, np.abs(order_y), np.abs(order_s))
    )

    def correlation(one: Floats, other: Floats) -> Floats:
        sizes = weights.sum(axis=1, keepdims=True)
        a, b = (
            weights * (x - (weights * x).sum(axis=1, keepdims=True) / sizes) for x in (one, other)
        )
        return (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1)) / np.sqrt((b * b).sum(axis=1))

    with np.errstate(invalid="ignore", divide="ignore"):
        found = {
            "pearson": correlation(y, s),
            "kendall": lead / np.sqrt(untied_y * untied_s),
            # How many lie above an item, less those below it, is a linear function of its rank.
            "spearman": correlation(weights @ order_y, weights @ order_s),
        }
        found = {name: np.where(untied_s > 0, own.clip(-1, 1), 0) for name, own in found.items()}
        found["pair_accuracy"] = (lead / untied_y + 1) / 2
    return {name: np.where(untied_y > 0, own, np.nan) for name, own in found.items()}


def metrics_by_group(y: ArrayLike, s: ArrayLike, groups: Names) -> pd.DataFrame:
    """Return `ranking_metrics` inside each group, one row per group.

    >>> metrics_by_group([1, 2, 1, 2], [1, 2, 4, 3], ["a", "a", "b", "b"])["kendall"].to_dict()
    {'a': 1.0, 'b': -1.0}
    """
    y, s = _checked(y, s)
    if np.shape(groups) != y.shape:
        raise InputError(f"Expected groups of shape {y.shape}, but got {np.shape(groups)}.")
    members = pd.Series(y).groupby(np.asarray(groups), sort=False).indices
    return pd.DataFrame.from_dict(
        {group: ranking_metrics(y[rows], s[rows]) for group, rows in members.items()}, "index"
    )


def checked_pairs(pairs: ArrayLike, size: int) -> Ints:
    """Return pairs of row numbers below ``size``, or raise `InputError`."""
    rows = np.asarray(pairs)
    if rows.ndim != 2 or rows.shape[1] != 2 or len(rows) == 0 or rows.dtype.kind not in "iu":
        raise InputError(f"Expected row numbers of shape (pairs, 2), but got shape {rows.shape}.")
    if rows.min() < 0 or rows.max() >= size:
        found = f"{rows.min()} to {rows.max()}"
        raise InputError(f"Expected pairs of rows 0 to {size - 1}, but got {found}.")
    return rows


def _checked(y: ArrayLike, s: ArrayLike) -> tuple[Floats, Floats]:
    true, predicted = np.asarray(y, dtype=float), np.asarray(s, dtype=float)
    if true.ndim != 1 or true.shape != predicted.shape:
        raise InputError(
            f"Expected scores of one shape, (items,), but got {true.shape} and {predicted.shape}."
        )
    return true, predicted


def ranking_grain(y: Floats, groups: Ints) -> dict[str, float]:
    """Return about how far one item can move each of `ranking_metrics` inside these groups.

    That is a metric's span over the number of items that carry the order, which those with
    their group's commonest score do not. Where there are few pairs, it is one pair's weight.
    """
    ties = pd.Series(y).groupby([groups, y]).size()
    sizes = np.bincount(groups).astype(float)
    pairs, untied = (sizes**2 - sizes).sum() / 2, ((sizes**2).sum() - (ties**2.0).sum()) / 2
    carriers = len(y) - ties.groupby(level=0).max().sum()
    step = 1 / max(min(2 * carriers, untied), 1)
    span = 2 * (untied / max(pairs, 1)) ** 0.5  # Ties keep a correlation from reaching 1.
    # An item at an extreme weighs more in a product of ranks, and more again in one of values.
    weights = {"pearson": 2, "kendall": 1, "spearman": 1.5}
    return {name: weight * span * step for name, weight in weights.items()} | {
        "pair_accuracy": step
    }


def _either_is_flat(y: Floats, s: Floats) -> bool:
    return len(y) < 2 or np.ptp(y) == 0 or np.ptp(s) == 0


def _flat_case(y: Floats) -> float:
    return np.nan if len(y) < 2 or np.ptp(y) == 0 else 0.0


def _untied_pairs(values: Floats) -> float:
    repeats = np.unique(values, return_counts=True)[1].astype(float)
    return (len(values) ** 2 - (repeats**2).sum()) / 2
