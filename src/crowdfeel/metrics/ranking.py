"""How well predicted scores ``s`` follow true scores ``y``, both of shape (items,).

A correlation is NaN where the true scores are flat, as there is no order to find. It is zero
where only the predictions are, so that a model gains nothing by not answering.
"""

import numpy as np
import pandas as pd
from scipy import stats

from crowdfeel.arrays import Floats, Ints, Names


def pearson(y: Floats, s: Floats) -> float:
    """cov(y, s) / (sd(y) sd(s))"""
    return _flat_case(y) if _either_is_flat(y, s) else float(np.corrcoef(y, s)[0, 1])


def spearman(y: Floats, s: Floats) -> float:
    """Pearson's r of the ranks, where ties share their mean rank."""
    return pearson(stats.rankdata(y), stats.rankdata(s))


def kendall(y: Floats, s: Floats) -> float:
    """Tau-b: (concordant - discordant pairs) / sqrt(pairs untied in y * pairs untied in s)"""
    return _flat_case(y) if _either_is_flat(y, s) else float(stats.kendalltau(y, s).statistic)


def pair_accuracy(pairs: Ints, s: Floats) -> float:
    """The share of (preferred, other) rows that ``s`` puts in order. A tie counts half."""
    if len(pairs) == 0:
        return np.nan
    return float(np.sign(s[pairs[:, 0]] - s[pairs[:, 1]]).mean() + 1) / 2


def ranking_metrics(y: Floats, s: Floats) -> dict[str, float]:
    """Return the correlations, and the accuracy over all pairs whose true scores differ."""
    if y.shape != s.shape:
        raise ValueError(f"Expected predictions of shape {y.shape}, but got {s.shape}.")
    tau = kendall(y, s)
    # Tau-b holds the count of concordant less discordant pairs, so no pair need be listed.
    lead = tau * np.sqrt(_untied_pairs(s) / max(_untied_pairs(y), 1))
    return {
        "pearson": pearson(y, s),
        "kendall": tau,
        "spearman": spearman(y, s),
        "pair_accuracy": float(lead + 1) / 2,
    }


def metrics_by_group(y: Floats, s: Floats, groups: Names) -> pd.DataFrame:
    """Return `ranking_metrics` inside each group, one row per group."""
    members = pd.Series(y).groupby(groups, sort=False).indices
    return pd.DataFrame.from_dict(
        {group: ranking_metrics(y[rows], s[rows]) for group, rows in members.items()}, "index"
    )


def _either_is_flat(y: Floats, s: Floats) -> bool:
    return len(y) < 2 or np.ptp(y) == 0 or np.ptp(s) == 0


def _flat_case(y: Floats) -> float:
    return np.nan if len(y) < 2 or np.ptp(y) == 0 else 0.0


def _untied_pairs(values: Floats) -> float:
    repeats = np.unique(values, return_counts=True)[1].astype(float)
    return (len(values) ** 2 - (repeats**2).sum()) / 2
