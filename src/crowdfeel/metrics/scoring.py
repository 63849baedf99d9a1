"""Predictions against a data set's judgements, whichever kind they are."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.dataset import Judged, Rankings, Votes, pairs_among
from crowdfeel.data.splits import group_codes
from crowdfeel.metrics.distribution import CONVENTIONS, TIE_RULE, Convention, distribution_metrics
from crowdfeel.metrics.estimates import Estimates, SubsetMeasure, jackknife_at_once, one_by_one
from crowdfeel.metrics.ranking import (
    metrics_by_group,
    metrics_of_subsets,
    pair_accuracy,
    ranking_grain,
    ranking_metrics,
    without_rounding_noise,
)

LOWER_IS_BETTER = frozenset({"chebyshev", "clark", "canberra", "kl"})

FEW_ITEMS = 800
"""Up to so many, a table of all pairs is quicker than sorting each subset."""


def leading_metric(dataset: Judged) -> str:
    """Name the metric by which methods are ranked and tested."""
    if isinstance(dataset, Votes):
        return "kl"
    return "kendall" if dataset.pairs is None else "pair_accuracy"


def as_loss(metric: str, value: float) -> float:
    """Turn a metric so that lower is better."""
    return value if metric in LOWER_IS_BETTER else -value


def measure(
    dataset: Judged, predictions: Floats, convention: Convention = "paper"
) -> dict[str, float]:
    """Return every metric that applies."""
    found = _measure_of(dataset, predictions, convention)(np.ones((1, len(dataset)), bool))
    return {name: float(own[0]) for name, own in found.items()}


def estimate(
    dataset: Judged, predictions: Floats, groups: Ints, convention: Convention = "paper"
) -> Estimates:
    """Return every metric that applies, with its uncertainty over these ``groups`` of items."""
    of_subsets = _measure_of(dataset, predictions, convention)
    estimates = jackknife_at_once(of_subsets, group_codes(groups, len(dataset)))
    # One score for all has no luck.
    if isinstance(dataset, Votes) or not np.ptp(np.nan_to_num(predictions), axis=0).any():
        return estimates
    return replace(estimates, grain=_grain(dataset))


def flat_groups(dataset: Judged) -> int:
    """Count the groups that have no order inside them, and so no part in the metrics."""
    if isinstance(dataset, Votes) or dataset.scores is None or not dataset.within_groups:
        return 0
    return int(
        (pd.DataFrame(dataset.scores).groupby(dataset.groups).nunique() < 2).all(axis=1).sum()
    )


def conventions(dataset: Judged, convention: Convention) -> list[str]:
    """Say what a reader must know to compare these metrics with others."""
    if isinstance(dataset, Votes):
        return [CONVENTIONS[convention], TIE_RULE]
    notes = ["Kendall is tau-b"] if dataset.scores is not None else []
    if dataset.pairs is not None:
        notes.append("pair accuracy counts the given pairs whose two items were both held out")
    elif dataset.within_groups:
        notes.append("each metric is the mean of its values inside the groups")
    if flat := flat_groups(dataset):
        notes.append(f"{flat:,} groups with flat scores have no order, and are left out")
    return notes


def _grain(dataset: Rankings) -> dict[str, float]:
    if dataset.qualities:
        each = [_grain(own) for own in map(dataset.only, dataset.qualities) if len(own)]
        return {name: float(np.mean([own[name] for own in each])) for name in each[0]}
    grain = {}
    if dataset.scores is not None:
        pools = group_codes(dataset.groups, len(dataset)) * dataset.within_groups
        grain = ranking_grain(dataset.scores, pools)
    if dataset.pairs is not None:
        grain["pair_accuracy"] = 1 / max(min(len(dataset.pairs), 2 * len(dataset) - 2), 1)
    return grain


def _measure_of(dataset: Judged, predictions: Floats, convention: Convention) -> SubsetMeasure:
    if isinstance(dataset, Votes):
        by_item = distribution_metrics(dataset.shares, predictions, convention)
        return partial(one_by_one, lambda rows: {m: own[rows].mean() for m, own in by_item.items()})
    if dataset.qualities:
        return partial(_of_qualities, dataset, predictions)
    predictions = without_rounding_noise(predictions)
    of_scores, pairs = _measure_of_scores(dataset, predictions), dataset.pairs
    if pairs is None:
        return of_scores

    def of_pairs(rows: Ints) -> dict[str, float]:
        return {"pair_accuracy": pair_accuracy(pairs_among(pairs, rows), predictions[rows])}

    return lambda subsets: of_scores(subsets) | one_by_one(of_pairs, subsets)


def _of_qualities(dataset: Rankings, predictions: Floats, subsets: Flags) -> dict[str, Floats]:
    """Average each metric over the qualities, each on the items that were judged for it."""
    each = [
        _measure_of(dataset.only(name), column[rows], "paper")(subsets[:, rows])
        for name, column in zip(dataset.qualities, predictions.T, strict=True)
        if len(rows := dataset.rows_of(name))
    ]
    figures = {name: np.ma.masked_invalid([own[name] for own in each]) for name in each[0]}
    return {name: own.mean(axis=0).filled(np.nan) for name, own in figures.items()}


def _measure_of_scores(dataset: Rankings, predictions: Floats) -> SubsetMeasure:
    scores = dataset.scores
    if scores is None:
        return lambda subsets: {}
    groups = group_codes(dataset.groups, len(dataset))
    if dataset.within_groups and groups.max() > 0:
        by_group = metrics_by_group(scores, predictions, groups)
        return partial(
            one_by_one, lambda rows: by_group.loc[np.unique(groups[rows])].mean().to_dict()
        )

    def of_subsets(subsets: Flags) -> dict[str, Floats]:
        if len(subsets) > 1 and len(scores) <= FEW_ITEMS:
            return metrics_of_subsets(scores, predictions.astype(float), subsets)
        return one_by_one(lambda rows: ranking_metrics(scores[rows], predictions[rows]), subsets)

    return of_subsets
