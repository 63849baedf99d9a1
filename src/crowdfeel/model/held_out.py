"""Predictions for items that their model never saw, pooled over splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.dataset import Judged, Rankings
from crowdfeel.data.splits import Split
from crowdfeel.errors import InputError
from crowdfeel.metrics.distribution import Convention
from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.scoring import estimate, measure
from crowdfeel.model.examples import Examples
from crowdfeel.model.learner import Learner
from crowdfeel.progress import track

LEAST_PAIRS = 20
"""Fewer pairs inside the folds measure nothing, so those across folds are then scored too."""


@dataclass(frozen=True)
class SplitPredictions:
    """What the model of one split said of its test rows.

    Attributes:
        values: As `predict` would print them.
        comparable: On a scale that the models of all splits share.
    """

    values: Floats
    comparable: Floats


@dataclass(frozen=True)
class HeldOut:
    """Test items, in the order of their data set, and what was predicted for them.

    Attributes:
        comparable: What the metrics are taken of, where the predictions are of several models.
    """

    examples: Examples
    predictions: Floats
    comparable: Floats | None = None

    @classmethod
    def pooled(
        cls, examples: Examples, splits: Sequence[Split], predictions: Sequence[SplitPredictions]
    ) -> Self:
        """Join the predictions for the test rows of each split, which must not overlap."""
        rows = np.concatenate([test for _, test in splits])
        order = np.argsort(rows)
        order = order[has_input(examples.dataset)[rows[order]]]
        if len(order) == 0:
            raise InputError("None of the test rows has a value for any feature.")
        tested = examples.take(rows[order])
        dataset = tested.dataset
        if isinstance(dataset, Rankings) and dataset.pairs is not None:
            # Across two splits, each item's model has learned from the other item.
            split_of = np.repeat(range(len(splits)), [len(test) for _, test in splits])[order]
            inside = dataset.pairs[np.equal(*split_of[dataset.pairs.T])]
            if len(inside) >= LEAST_PAIRS:
                tested = replace(tested, dataset=replace(dataset, pairs=inside))
        values = np.concatenate([part.values for part in predictions])
        comparable = np.concatenate([part.comparable for part in predictions])
        return cls(tested, values[order], comparable[order])

    @property
    def scored(self) -> Floats:
        return self.predictions if self.comparable is None else self.comparable

    def metrics(self, convention: Convention = "paper") -> dict[str, float]:
        return measure(self.examples.dataset, self.scored, convention)

    def estimates(self, convention: Convention = "paper") -> Estimates:
        return estimate(self.examples.dataset, self.scored, self.examples.groups, convention)


def has_input(dataset: Judged) -> Flags:
    """Tell which items `predict` answers for, which a row with no feature at all is not."""
    if dataset.features is None:
        return np.ones(len(dataset), dtype=bool)
    return np.isfinite(dataset.features).any(axis=1).to_numpy()


def predict_splits(
    learner: Learner,
    examples: Examples,
    splits: Sequence[Split],
    training_groups: Sequence[Ints] | None = None,
) -> list[SplitPredictions]:
    """Fit once for each split, and return the predictions for its test rows.

    Each split's ranker has its own origin and scale, and both lean against its test rows: the
    higher those are, the lower is the mean of the rest. Pooled as they are, even noise would look
    anti-correlated. So each ranker scores all the items, and is standardised over them. That uses
    no test item's judgement, and leaves rankers that agree but for origin and scale identical.

    Args:
        training_groups: `groups_among` each split's training rows, if they are at hand.
    """
    standardise = isinstance(examples.dataset, Rankings) and len(splits) > 1
    answered, found = has_input(examples.dataset), []
    for place, (training, test) in enumerate(track(splits, f"Testing {learner.estimator.name}")):
        asked = np.arange(len(examples)) if standardise else test
        groups = training_groups[place] if training_groups else None
        values = comparable = learner.predict_held_out(examples, training, asked, groups)
        if standardise:
            values, comparable = values[test], _standardised(values)[test]
        found.append(SplitPredictions(np.where(answered[test], values.T, np.nan).T, comparable))
    return found


def _standardised(scores: Floats) -> Floats:
    scores = scores.astype(float)
    return (scores - scores.mean()) / scores.std() if np.ptp(scores) else np.zeros_like(scores)
