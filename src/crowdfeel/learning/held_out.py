"""Predictions for items that their model never saw, pooled over splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.dataset import Judged, Quality, Rankings
from crowdfeel.data.splits import Split
from crowdfeel.data.subgroups import Part
from crowdfeel.errors import InputError
from crowdfeel.learning.learner import Fitted, Learner
from crowdfeel.learning.qualities import examples_of
from crowdfeel.metrics.distribution import Convention
from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.ranking import without_rounding_noise
from crowdfeel.metrics.scoring import estimate, measure
from crowdfeel.progress import track
from crowdfeel.vectors.examples import Examples

LEAST_PAIRS = 20
"""Fewer pairs inside the folds measure nothing, so those across folds are then scored too."""


@dataclass(frozen=True)
class HeldOut:
    """Test items, in the order of their data set, and what was predicted for them.

    Attributes:
        comparable: What the metrics are taken of, where the predictions are of several models.
        by_split: Those models' predictions for their own test rows, as `predict` would print them.
        dependence: See `Estimates`. With several qualities there is one for each, as the
            predictions have a column for each.
    """

    examples: Examples
    predictions: Floats
    comparable: Floats | None = None
    by_split: Sequence[Floats] = ()
    dependence: float | Floats = 1.0

    @property
    def scored(self) -> Floats:
        return self.predictions if self.comparable is None else self.comparable

    def metrics(self, convention: Convention = "paper") -> dict[str, float]:
        return measure(self.examples.dataset, self.scored, convention)

    def estimates(self, convention: Convention = "paper") -> Estimates:
        found = estimate(self.examples.dataset, self.scored, self.examples.groups, convention)
        return replace(found, dependence=float(np.mean(self.dependence)))

    def only(self, quality: str) -> "HeldOut":
        """Return what concerns one of several qualities."""
        dataset = self.examples.dataset
        assert isinstance(dataset, Rankings)
        rows, column = dataset.rows_of(quality), list(dataset.qualities).index(quality)
        return HeldOut(
            examples_of(self.examples, quality),
            self.predictions[rows, column],
            self.scored[rows, column],
            [values[:, column] for values in self.by_split],
            float(np.broadcast_to(self.dependence, len(dataset.qualities))[column]),
        )

    def of_part(self, part: Part) -> "HeldOut":
        """Return what concerns one of the `subgroups` of its data set."""
        (rows, dataset), whole = part, self.examples
        blind = Examples(
            dataset, None, whole.vectors[rows, :0], whole.fingerprints[rows], whole.groups[rows]
        )
        return HeldOut(blind, self.predictions[rows], self.scored[rows], dependence=self.dependence)


def has_input(dataset: Judged) -> Flags:
    """Tell which items `predict` answers for, which a row with no feature at all is not."""
    if dataset.features is None:
        return np.ones(len(dataset), dtype=bool)
    return np.isfinite(dataset.features).any(axis=1).to_numpy()


def held_out_run(
    learner: Learner,
    examples: Examples,
    splits: Sequence[Split],
    training_groups: Sequence[Ints] | None = None,
    keep: list[Fitted] | None = None,
) -> HeldOut:
    """Fit once for each split, and pool the predictions for the test rows, which must not overlap.

    Each split's ranker has its own origin and scale, and both lean against its test rows: the
    higher those are, the lower is the mean of the rest. Pooled as they are, even noise would look
    anti-correlated. So each ranker scores all the items, and is standardised over them. That uses
    no test item's judgement, and leaves rankers that agree but for origin and scale identical.

    A chance likeness of two items counts twice, once as each is tested by a model of the other.
    That adds to a metric's variance as much of it as the scores owe to the luck of the training
    rows: all of it for noise, and next to none where the splits' rankers agree.

    Args:
        training_groups: `groups_among` each split's training rows, if they are at hand.
        keep: Receives each split's fitted estimator.
    """
    standardise = isinstance(examples.dataset, Rankings) and len(splits) > 1
    answered, by_split, scored = has_input(examples.dataset), [], []
    total = squares = np.zeros(1)
    for place, (training, test) in enumerate(track(splits, f"Testing {learner.estimator.name}")):
        asked = np.arange(len(examples)) if standardise else test
        groups = training_groups[place] if training_groups else None
        values = comparable = learner.predict_held_out(examples, training, asked, groups, keep)
        if standardise:
            of_all = np.apply_along_axis(_standardised, 0, values)
            total, squares = total + of_all, squares + of_all**2
            values, comparable = values[test], of_all[test]
        by_split.append(np.where(answered[test], values.T, np.nan).T)
        scored.append(comparable)
    tested, order = _tested(examples, [test for _, test in splits])
    count = len(splits)
    luck = (count - 1) * np.mean(squares / count - (total / count) ** 2, axis=0)  # A jackknife.
    pooled = np.concatenate(by_split)[order], np.concatenate(scored)[order]
    return HeldOut(tested, *pooled, by_split, 1 + luck)


def _tested(examples: Examples, tests: Sequence[Ints]) -> tuple[Examples, Ints]:
    """Return the test items that have an answer, and their places among all the test rows."""
    rows = np.concatenate(tests)
    order = np.argsort(rows)
    order = order[has_input(examples.dataset)[rows[order]]]
    if len(order) == 0:
        raise InputError("None of the test rows has a value for any feature.")
    tested = examples.take(rows[order])
    dataset = tested.dataset
    if isinstance(dataset, Rankings) and dataset.pairs is not None:
        # Across two splits, each item's model has learned from the other item.
        split_of = np.repeat(range(len(tests)), list(map(len, tests)))[order]
        if dataset.qualities:
            inside = {name: _inside(own, split_of) for name, own in dataset.qualities.items()}
            dataset = dataset.with_qualities(inside)
        else:
            dataset = replace(dataset, pairs=_inside(dataset.order, split_of).pairs)
        tested = replace(tested, dataset=dataset)
    return tested, order


def _inside(quality: Quality, split_of: Ints) -> Quality:
    """Keep the pairs whose items were held out together, if those are enough."""
    assert quality.pairs is not None
    inside = quality.pairs[np.equal(*split_of[quality.pairs.T])]
    return replace(quality, pairs=inside) if len(inside) >= LEAST_PAIRS else quality


def _standardised(scores: Floats) -> Floats:
    scores = without_rounding_noise(np.nan_to_num(scores.astype(float)))
    return (scores - scores.mean()) / scores.std() if np.ptp(scores) else np.zeros_like(scores)
