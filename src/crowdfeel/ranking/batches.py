"""Batches of items that hold many pairs.

A step trains on all pairs among its rows. Rows drawn at random would hold next to no given
pairs, and few pairs inside groups.
"""

import math

import numpy as np

from crowdfeel.arrays import Ints
from crowdfeel.ranking.pairs import Pairs

POOLS_PER_BATCH = 8

DRAWN_PAIRS_PER_ITEM = 4
"""Where given pairs are dense, a batch holds many more than those that were drawn for it."""


def batches_with_pairs(pairs: Pairs, size: int, rng: np.random.Generator) -> list[Ints]:
    """Return the rows of each step of one epoch, at most about ``size`` to a step."""
    if len(pairs) <= size:
        return [np.arange(len(pairs))]
    if pairs.given is not None and pairs.count:
        distinct = np.column_stack(pairs.given.nonzero())
        drawn = rng.permutation(distinct)[: DRAWN_PAIRS_PER_ITEM * len(pairs)]
        return [np.unique(batch) for batch in np.array_split(drawn, math.ceil(drawn.size / size))]
    # Line the rows up pool by pool, cut the line into handfuls, and shuffle those.
    shuffled = rng.permutation(len(pairs))
    by_pool = shuffled[pairs.pools[shuffled].argsort(kind="stable")]
    handful = max(size // POOLS_PER_BATCH, 2)
    turns = rng.permutation(len(pairs) // handful + 1).repeat(handful)[: len(pairs)]
    return np.array_split(by_pool[turns.argsort(kind="stable")], math.ceil(len(pairs) / size))
