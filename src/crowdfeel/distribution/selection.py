"""Choosing a setting inside the training rows."""

from collections.abc import Iterable, Iterator

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.data.splits import Split
from crowdfeel.metrics.distribution import kl
from crowdfeel.training.patience import until_no_gain

LEAST_GAIN = 1e-4
"""The share by which the error has to fall for a path to be worth following."""


def errors_along(
    paths: Iterable[Iterator[Floats]], splits: list[Split], shares: Floats, patience: int
) -> Floats:
    """Follow a path from simple models to flexible ones, and return the held-out KL of each.

    Args:
        paths: For each split, the predictions for its held-out rows, model after model. They
            are followed in step, so that no model far past the best one is ever fitted.
        patience: Stop after this many models in a row that are no better.
    """
    truth = np.concatenate([shares[held] for _, held in splits])
    errors = (kl(truth, np.concatenate(step)).mean() for step in zip(*paths, strict=False))
    return until_no_gain(errors, patience, LEAST_GAIN)


def best_on_grid(grid: Floats, errors: Floats) -> float:
    """Return where the errors are least, reading between the points of a geometric grid."""
    best = int(errors.argmin())
    if not 0 < best < len(errors) - 1:
        return float(grid[best])
    before, at, after = errors[best - 1 : best + 2]
    vertex = (before - after) / (2 * (before - 2 * at + after))
    return float(grid[best] * (grid[1] / grid[0]) ** vertex)
