"""Splits of the training rows, on which a ranker chooses its own settings."""

from collections.abc import Iterator, Sequence

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import Split, inner_splits, with_pairs_whole
from crowdfeel.ranking.base import Order
from crowdfeel.training.patience import until_no_gain

VALUES_PER_SPLIT = 2_000_000


def linked_groups(order: Order) -> Ints:
    return with_pairs_whole(order.groups, order.pairs)


def trial_splits(X: Floats, order: Order, rng: np.random.Generator) -> list[Split]:
    """Return up to five pairs of training and test rows. One is enough for a large table."""
    splits = inner_splits(linked_groups(order), rng) if len(X) > 1 else []
    return splits[: max(len(splits) * VALUES_PER_SPLIT // X.size, 1)]


def best_step(paths: Sequence[Iterator[float]], patience: int, default: int) -> int:
    """Follow a path from simple models to flexible ones, and return the place of the best.

    Args:
        paths: For each split, the held-out error of model after model.
        patience: Stop after this many models in a row that are no better.
        default: The answer if the held-out rows cannot tell the models apart.
    """
    errors = until_no_gain(map(sum, zip(*paths, strict=True)), patience)
    return int(errors.argmin()) if len(set(errors)) > 1 else default
