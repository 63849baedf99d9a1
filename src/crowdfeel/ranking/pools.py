"""Pools of items that may be compared, and the scale of their scores.

All items form one pool, unless they are compared within groups. Each group is then a pool, and
how its scores lie against those of another says nothing.
"""

from dataclasses import replace

import numpy as np
from scipy import sparse

from crowdfeel.arrays import Floats, Ints
from crowdfeel.errors import InputError
from crowdfeel.predictors import Linear
from crowdfeel.progress import log
from crowdfeel.ranking.base import Order

LEAST_CORRELATION = 0.01


def pools_of(order: Order, within_groups: bool) -> Ints:
    """Return each row's pool."""
    return order.groups if within_groups else np.zeros(len(order), dtype=int)


def comparable(order: Order, within_groups: bool) -> Order:
    """Return the order less the pairs that cannot be used, or say why nothing is left."""
    pools = pools_of(order, within_groups)
    pairs = order.pairs
    if pairs is not None:
        inside = pools[pairs[:, 0]] == pools[pairs[:, 1]]
        if not inside.any():
            raise InputError("Every pair joins two groups. Leave out --within-groups to use them.")
        if not inside.all():
            log.info("Left out %d pairs that join two groups.", (~inside).sum())
        pairs = pairs[inside]
    elif order.scores is not None and widest_gap(order.scores, pools) == 0:
        raise InputError(
            "The score is constant inside every group, so there is no order to learn there. "
            "Leave out --within-groups to compare the groups with each other."
        )
    return replace(order, pairs=pairs, raters=None)


def centred(values: Floats, pools: Ints) -> Floats:
    """Subtract from each row the mean of its pool."""
    size = len(pools)
    if values.ndim == 1:
        means = np.bincount(pools, values) / np.bincount(pools).clip(min=1)
    else:
        shares = (1 / np.bincount(pools)[pools]).astype(values.dtype)
        means = sparse.csr_array((shares, (pools, np.arange(size)))) @ values
    return values - means[pools]


def spread(scores: Floats, pools: Ints) -> float:
    """Return the standard deviation of the scores inside their pools, or 1 if they are flat."""
    return float(centred(scores, pools).std()) if widest_gap(scores, pools) else 1.0


def standardised(scores: Floats, pools: Ints) -> Floats:
    return centred(scores, pools) / spread(scores, pools)


def widest_gap(scores: Floats, pools: Ints) -> float:
    """Return the largest difference between two scores of one pool."""
    lowest = np.full(pools.max() + 1, np.inf)
    np.minimum.at(lowest, pools, scores)
    return float((scores - lowest[pools]).max())


def calibration(outputs: Floats, scores: Floats | None, pools: Ints) -> tuple[float, float]:
    """Return the slope and the intercept that put a ranker's outputs on the scale of the scores.

    This is the least-squares line, but its slope is kept positive so that the order stands.
    """
    if scores is None:
        return 1.0, -float(outputs.mean())
    correlation = float(np.mean(standardised(outputs, pools) * standardised(scores, pools)))
    slope = max(correlation, LEAST_CORRELATION) * spread(scores, pools) / spread(outputs, pools)
    return float(slope), float(scores.mean() - slope * outputs.mean())


def line(slopes: Floats | float, intercept: float) -> Linear:
    """Return the predictor of one score from one column or several."""
    return Linear(np.reshape(slopes, (-1, 1)).astype(float), np.array([intercept], dtype=float))
