"""Predictions for items that their model never saw, pooled over splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Rankings
from crowdfeel.metrics.distribution import Convention
from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.scoring import estimate
from crowdfeel.model.examples import Examples
from crowdfeel.model.learner import Learner
from crowdfeel.progress import track

Split: TypeAlias = tuple[Ints, Ints]
"""The rows to train on and the rows to test."""


@dataclass(frozen=True)
class HeldOut:
    """Test items, in the order of their data set, and what was predicted for them."""

    examples: Examples
    predictions: Floats

    @classmethod
    def pooled(
        cls, examples: Examples, splits: Sequence[Split], predictions: Sequence[Floats]
    ) -> Self:
        """Join the predictions for the test rows of each split, which must not overlap."""
        rows = np.concatenate([test for _, test in splits])
        order = np.argsort(rows)
        tested, pooled = examples.take(rows[order]), np.concatenate(predictions)[order]
        dataset = tested.dataset
        if isinstance(dataset, Rankings) and dataset.pairs is not None:
            # A pair across two splits has one item that each of their models was trained on.
            split_of = np.repeat(range(len(splits)), [len(test) for _, test in splits])[order]
            unseen = dataset.pairs[np.equal(*split_of[dataset.pairs.T])]
            tested = replace(tested, dataset=replace(dataset, pairs=unseen))
        if pooled.ndim == 1 and not any(np.ptp(part) for part in predictions):
            # A constant per split has no order, though pooled it would seem to have the wrong one.
            pooled = np.full_like(pooled, pooled.mean())
        return cls(tested, pooled)

    def estimates(self, convention: Convention = "paper") -> Estimates:
        return estimate(self.examples.dataset, self.predictions, self.examples.groups, convention)


def predict_splits(learner: Learner, examples: Examples, splits: Sequence[Split]) -> list[Floats]:
    """Fit once for each split, and return the predictions for its test rows."""
    steps = track(splits, f"Testing {learner.estimator.name}")
    return [learner.predict_held_out(examples, training, test) for training, test in steps]
