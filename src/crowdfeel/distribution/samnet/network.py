"""The branches in training. `Branches` has their forward pass, and describes their weights."""

from dataclasses import field

import numpy as np

from crowdfeel.predictors import Branches
from crowdfeel.predictors.base import frozen
from crowdfeel.predictors.operations import Array
from crowdfeel.training.trainable import Dropout, Weights, xavier


@frozen
class BranchesInTraining(Branches):
    """Drops some features, and writes large gradients to memory that is used again."""

    dropout: Dropout = field(kw_only=True)

    def _features(self, rows: Array) -> Array:
        return self.dropout.forward(super()._features(rows))

    def _product(self, values: Array, weight: Array) -> Array:
        from crowdfeel.distribution.samnet.recycling import product

        return product(values, weight)


def initial_weights(
    rng: np.random.Generator, *, inputs: int, branches: int, hidden: int, slots: int, labels: int
) -> Weights:
    """Draw each branch's matrices by Xavier's rule."""
    weights = {
        "embedding": np.hstack(xavier(rng, branches, inputs, hidden)),
        "embedding_bias": np.zeros(branches * hidden, dtype=np.float32),
        "classifier": xavier(rng, branches, labels, hidden),
    }
    if slots:
        weights["memory"] = xavier(rng, branches, hidden, slots)
    return weights
