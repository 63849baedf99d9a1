"""Splits of the training rows, on which a ranker chooses its own settings."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import inner_splits
from crowdfeel.progress import track
from crowdfeel.ranking.base import Order

VALUES_PER_SPLIT = 2_000_000


def linked_groups(order: Order) -> Ints:
    """Merge the groups that given pairs link, so that holding some out parts no pair.

    If the pairs tie most items together there would be nothing to hold out, and the groups stay.
    """
    if order.pairs is None:
        return order.groups
    size = order.groups.max() + 1
    links = sparse.csr_array((np.ones(len(order.pairs)), order.groups[order.pairs].T), (size, size))
    linked = connected_components(links, directed=False)[1][order.groups]
    return linked if np.bincount(linked).max() <= len(order) / 2 else order.groups


def trial_splits(X: Floats, order: Order, rng: np.random.Generator) -> list[tuple[Ints, Ints]]:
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
    errors: list[float] = []
    for step, parts in enumerate(track(zip(*paths, strict=True), "Choosing settings")):
        errors.append(sum(parts))
        if step - np.argmin(errors) >= patience:
            break
    return int(np.argmin(errors)) if len(set(errors)) > 1 else default
