"""Batches of items that hold many pairs."""

import numpy as np

from crowdfeel.arrays import Ints
from crowdfeel.ranking.pairs import Pairs

POOLS_PER_BATCH = 8


def batches_with_pairs(pairs: Pairs, size: int, rng: np.random.Generator) -> list[Ints]:
    """Return the rows of each step of one epoch. A step trains on all pairs among its rows.

    Rows drawn at random would hold next to no given pairs, and few pairs inside groups.
    """
    if len(pairs) <= size or pairs.count == 0:
        return [np.arange(len(pairs))] if len(pairs) <= size else [np.arange(size)]
    if pairs.given is not None:
        listed = rng.permutation(np.column_stack(pairs.given.nonzero()))[: 4 * len(pairs)]
        return [np.unique(batch) for batch in np.array_split(listed, -(-listed.size // size))]
    shuffled = rng.permutation(len(pairs))
    by_pool = shuffled[pairs.pools[shuffled].argsort(kind="stable")]
    handful = max(size // POOLS_PER_BATCH, 2)
    turns = rng.permutation(len(pairs) // handful + 1).repeat(handful)[: len(pairs)]
    return np.array_split(by_pool[turns.argsort(kind="stable")], -(-len(pairs) // size))
