"""Predictions for items that their model never saw, pooled over splits."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Rankings
from crowdfeel.data.splits import Split
from crowdfeel.metrics.distribution import Convention
from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.scoring import estimate, measure
from crowdfeel.model.examples import Examples
from crowdfeel.model.learner import Learner
from crowdfeel.progress import track


@dataclass(frozen=True)
class HeldOut:
    """Test items, in the order of their data set, and what was predicted for them.

    Attributes:
        drift: For a ranker, how far the mean score of each item's training rows lies from that
            of all. It is low where the test scores are high, so it would spoil pooled metrics.
    """

    examples: Examples
    predictions: Floats
    drift: Floats | float = 0.0

    @classmethod
    def pooled(
        cls, examples: Examples, splits: Sequence[Split], predictions: Sequence[Floats]
    ) -> Self:
        """Join the predictions for the test rows of each split, which must not overlap."""
        rows = np.concatenate([test for _, test in splits])
        order = np.argsort(rows)
        tested, pooled = examples.take(rows[order]), np.concatenate(predictions)[order]
        whole, dataset = examples.dataset, tested.dataset
        if not (isinstance(whole, Rankings) and isinstance(dataset, Rankings)):
            return cls(tested, pooled)
        split_of = np.repeat(range(len(splits)), [len(test) for _, test in splits])[order]
        if dataset.pairs is not None:
            # A pair across two splits has one item that each of their models was trained on.
            unseen = dataset.pairs[np.equal(*split_of[dataset.pairs.T])]
            tested = replace(tested, dataset=replace(dataset, pairs=unseen))
        if not any(np.ptp(part) for part in predictions):
            return cls(tested, pooled, drift=pooled)  # A constant for each split has no order.
        if whole.scores is None:
            return cls(tested, pooled)
        means = np.array([whole.scores[training].mean() for training, _ in splits])
        return cls(tested, pooled, drift=means[split_of] - means.mean())

    def metrics(self, convention: Convention = "paper") -> dict[str, float]:
        return measure(self.examples.dataset, self.predictions - self.drift, convention)

    def estimates(self, convention: Convention = "paper") -> Estimates:
        dataset, groups = self.examples.dataset, self.examples.groups
        return estimate(dataset, self.predictions - self.drift, groups, convention)


def predict_splits(learner: Learner, examples: Examples, splits: Sequence[Split]) -> list[Floats]:
    """Fit once for each split, and return the predictions for its test rows."""
    steps = track(splits, f"Testing {learner.estimator.name}")
    return [learner.predict_held_out(examples, training, test) for training, test in steps]
