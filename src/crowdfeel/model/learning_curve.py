"""Whether more labelled items would help."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import Split, group_codes, hold_out
from crowdfeel.errors import InputError
from crowdfeel.metrics.glossary import METRIC_NAMES
from crowdfeel.metrics.scoring import as_loss, leading_metric
from crowdfeel.model.examples import Examples
from crowdfeel.model.held_out import HeldOut, predict_splits
from crowdfeel.model.learner import Learner

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class LearningCurve:
    """One metric on the same held-out items, from a quarter, half and all of the training items.

    Attributes:
        items: How many items were trained on.
        values: The metric at each of those sizes.
        still_rising: Whether the last doubling helped by more than chance would.
    """

    metric: str
    items: list[int]
    values: list[float]
    still_rising: bool


def learning_curve(
    learner: Learner,
    examples: Examples,
    splits: Sequence[Split],
    whole: Sequence[Floats],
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
    gained = as_loss(metric, values[2]) < as_loss(metric, values[1])
    return LearningCurve(
        metric,
        [sum(len(rows) for rows, _ in part) // len(part) for part in (quarters, halves, splits)],
        values,
        bool(gained and points[2].p_value(points[1], metric) / 2 < SIGNIFICANCE),
    )


def _half(examples: Examples, rows: Ints, rng: np.random.Generator) -> Ints:
    return rows[hold_out(group_codes(examples.groups[rows], len(rows)), 0.5, rng)[0]]


def describe_curve(curve: LearningCurve) -> str:
    """Give the figures and the verdict in one sentence."""
    values = " / ".join(f"{value:.3f}" for value in curve.values)
    items = " / ".join(f"{count:,}" for count in curve.items)
    verdict = (
        "more labelled items would help"
        if curve.still_rising
        else "the last doubling brought no clear gain"
    )
    return f"{METRIC_NAMES[curve.metric]} was {values} from {items} training items: {verdict}."
