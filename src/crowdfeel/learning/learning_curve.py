"""Whether more labelled items would help."""

from collections.abc import Sequence

import numpy as np

from crowdfeel.arrays import Ints
from crowdfeel.data.splits import Split, group_codes, hold_out
from crowdfeel.errors import InputError
from crowdfeel.learning.held_out import held_out_run
from crowdfeel.learning.learner import Learner
from crowdfeel.learning.record import LearningCurve, Trend
from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.scoring import as_loss, leading_metric
from crowdfeel.vectors.examples import Examples

GAIN_THAT_MATTERS = {"kendall": 0.02, "pair_accuracy": 0.01}
"""Either is one more pair in a hundred in the right order."""

KL_SHARE_THAT_MATTERS = 0.03


def learning_curve(
    learner: Learner,
    examples: Examples,
    splits: Sequence[Split],
    whole: Estimates,
) -> LearningCurve | None:
    """Train on less and less of each split. Return None where too little is left to learn from.

    Args:
        whole: The figures on the splits' test rows from all of their training rows.
    """
    rng = np.random.default_rng(learner.seed)
    halves = [(_half(examples, training, rng), test) for training, test in splits]
    quarters = [(_half(examples, training, rng), test) for training, test in halves]
    try:
        smaller = [held_out_run(learner, examples, part).estimates() for part in (quarters, halves)]
    except InputError:
        return None
    points = [*smaller, whole]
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
