"""Whether more labelled items would help."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from crowdfeel.arrays import Ints
from crowdfeel.data.splits import Split, group_codes, hold_out
from crowdfeel.errors import InputError
from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.glossary import METRIC_NAMES
from crowdfeel.metrics.scoring import as_loss, leading_metric
from crowdfeel.model.examples import Examples
from crowdfeel.model.held_out import HeldOut, SplitPredictions, predict_splits
from crowdfeel.model.learner import Learner

Trend: TypeAlias = Literal["rising", "flat", "unclear"]

GAIN_THAT_MATTERS = {"kendall": 0.02, "pair_accuracy": 0.01}
"""Either is one more pair in a hundred in the right order."""

KL_SHARE_THAT_MATTERS = 0.03


@dataclass(frozen=True)
class LearningCurve:
    """One metric on the same held-out items, from a quarter, half and all of the training items.

    Attributes:
        items: How many items were trained on.
        values: The metric at each of those sizes.
        still_rising: Whether the last doubling helped by more than chance would.
        trend: ``rising`` if so, ``flat`` if a gain that matters is ruled out, or else ``unclear``.
        margins: Half the width of each value's 95% interval. Models of format 1 have none.
    """

    metric: str
    items: list[int]
    values: list[float]
    still_rising: bool
    trend: Trend = "unclear"
    margins: list[float] | None = None

    def __post_init__(self) -> None:
        if self.still_rising:  # Models of format 1 hold no trend.
            object.__setattr__(self, "trend", "rising")


def learning_curve(
    learner: Learner,
    examples: Examples,
    splits: Sequence[Split],
    whole: Sequence[SplitPredictions],
    seed: int,
) -> LearningCurve | None:
    """Train on less and less of each split. Return None where too little is left to learn from.

    Args:
        whole: The predictions for each split's test rows from all of its training rows.
    """
    rng = np.random.default_rng(seed)
    halves = [(_half(examples, training, rng), test) for training, test in splits]
    quarters = [(_half(examples, training, rng), test) for training, test in halves]
    try:
        smaller = [predict_splits(learner, examples, part) for part in (quarters, halves)]
    except InputError:
        return None
    points = [HeldOut.pooled(examples, splits, each).estimates() for each in (*smaller, whole)]
    metric = leading_metric(examples.dataset)
    values = [point.values[metric] for point in points]
    if np.isnan(values).any():
        return None
    trend = trend_of(points, metric, sum(len(test) for _, test in splits))
    return LearningCurve(
        metric,
        [sum(len(rows) for rows, _ in part) // len(part) for part in (quarters, halves, splits)],
        values,
        trend == "rising",
        trend,
        [point.margin(metric) for point in points],
    )


def trend_of(points: Sequence[Estimates], metric: str, tested: int) -> Trend:
    """Judge the figures from a quarter, half and all of the items by their paired intervals.

    Args:
        tested: How many items the figures are of.
    """
    quarter, half, whole = points
    value = whole.values[metric]
    if metric == "kl":
        room, matters = value, KL_SHARE_THAT_MATTERS * value
    else:
        room, matters = 1 - value, GAIN_THAT_MATTERS[metric]
    last, both = whole.minus(half), whole.minus(quarter)
    gain, margin = -as_loss(metric, last.values[metric]), last.margin(metric)
    most = np.max(
        [
            gain + margin,
            # The intervals do not cover the luck of which half was drawn, so both steps must agree.
            (both.margin(metric) - as_loss(metric, both.values[metric])) / 2,
            # The rule of three: a change to 3 in n items can leave no trace on n of them.
            3 / tested * room,
        ]
    )
    if most <= matters:
        return "flat"
    return "rising" if gain > margin else "unclear"


def _half(examples: Examples, rows: Ints, rng: np.random.Generator) -> Ints:
    return rows[hold_out(group_codes(examples.groups[rows], len(rows)), 0.5, rng)[0]]


def describe_curve(curve: LearningCurve) -> str:
    """Give the figures and the verdict in one sentence."""
    values = " / ".join(f"{value:z.3f}" for value in curve.values)
    items = " / ".join(f"{count:,}" for count in curve.items)
    verdict = {
        "rising": "more labelled items would help",
        "flat": "the curve is flat, so more items of this kind would help this method little",
        "unclear": "too few to say whether more would help",
    }[curve.trend]
    if curve.trend == "unclear" and curve.margins is None:
        verdict = "no gain was shown, and none was ruled out"
    return f"{METRIC_NAMES[curve.metric]} was {values} from {items} training items: {verdict}."
