"""Predictions against a data set's judgements, whichever kind they are."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judged, Rankings, Votes, pairs_among, qualities_of
from crowdfeel.data.splits import group_codes
from crowdfeel.metrics.distribution import CONVENTIONS, TIE_RULE, Convention, distribution_metrics
from crowdfeel.metrics.estimates import Estimates, jackknife
from crowdfeel.metrics.ranking import (
    metrics_by_group,
    pair_accuracy,
    ranking_grain,
    ranking_metrics,
    without_rounding_noise,
)

LOWER_IS_BETTER = frozenset({"chebyshev", "clark", "canberra", "kl"})

Measure = Callable[[Ints], dict[str, float]]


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
    return _measure_of_rows(dataset, predictions, convention)(np.arange(len(dataset)))


def estimate(
    dataset: Judged, predictions: Floats, groups: Ints, convention: Convention = "paper"
) -> Estimates:
    """Return every metric that applies, with its uncertainty over these ``groups`` of items."""
    measure_rows = _measure_of_rows(dataset, predictions, convention)
    estimates = jackknife(measure_rows, group_codes(groups, len(dataset)))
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
        return _mean([_grain(own) for own in map(dataset.only, dataset.qualities) if len(own)])
    grain = {}
    if dataset.scores is not None:
        pools = group_codes(dataset.groups, len(dataset)) * dataset.within_groups
        grain = ranking_grain(dataset.scores, pools)
    if dataset.pairs is not None:
        grain["pair_accuracy"] = 1 / max(min(len(dataset.pairs), 2 * len(dataset) - 2), 1)
    return grain


def _measure_of_rows(dataset: Judged, predictions: Floats, convention: Convention) -> Measure:
    if isinstance(dataset, Votes):
        by_item = distribution_metrics(dataset.shares, predictions, convention)
        return lambda rows: {name: float(values[rows].mean()) for name, values in by_item.items()}
    if qualities_of(dataset):
        return _measure_of_qualities(dataset, predictions)
    predictions = without_rounding_noise(predictions)
    of_scores, pairs = _measure_of_scores(dataset, predictions), dataset.pairs
    if pairs is None:
        return of_scores
    return lambda rows: (
        of_scores(rows)
        | {"pair_accuracy": pair_accuracy(pairs_among(pairs, rows), predictions[rows])}
    )


def _measure_of_qualities(dataset: Rankings, predictions: Floats) -> Measure:
    """Average each metric over the qualities, each on the items that were judged for it."""
    parts = []
    for name, column in zip(dataset.qualities, predictions.T, strict=True):
        if len(own := dataset.rows_of(name)):
            places = np.full(len(dataset), -1)
            places[own] = np.arange(len(own))
            parts.append((places, _measure_of_rows(dataset.only(name), column[own], "paper")))
    return lambda rows: _mean([of(places[rows][places[rows] >= 0]) for places, of in parts])


def _mean(figures: list[dict[str, float]]) -> dict[str, float]:
    """Average each figure where it is defined."""
    known = {name: [own[name] for own in figures if own[name] == own[name]] for name in figures[0]}
    return {name: sum(own) / len(own) if own else np.nan for name, own in known.items()}


def _measure_of_scores(dataset: Rankings, predictions: Floats) -> Measure:
    scores = dataset.scores
    if scores is None:
        return lambda rows: {}
    groups = group_codes(dataset.groups, len(dataset))
    if not dataset.within_groups or groups.max() == 0:
        return lambda rows: ranking_metrics(scores[rows], predictions[rows])
    by_group = metrics_by_group(scores, predictions, groups)
    return lambda rows: by_group.loc[np.unique(groups[rows])].mean().to_dict()
