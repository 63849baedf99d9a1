"""Where the network starts: from ridge regression, with room for what that misses.

With fewer rows than columns, training never removes the random function that a network usually
starts as, since no row tells against it. So here the hidden layer starts out adding nothing.
"""

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.ranking.base import Order
from crowdfeel.ranking.loss import PairLoss
from crowdfeel.ranking.pools import standardised
from crowdfeel.ranking.ridge import best_alpha, ridge_weights

RIDGE_SHARE = 0.5
"""The whole of ridge's fit would leave the hidden layer little but noise to learn from."""

HIDDEN_SPREAD = 0.3
MIXED_ROWS = 2000


def linear_path(
    inputs: Floats, loss: PairLoss, groups: Ints, within_groups: bool, rng: np.random.Generator
) -> Floats:
    """Return weights from a ridge regression on what the loss knows, and on nothing else."""
    pairs = loss.pairs
    if pairs.given is not None:
        listed = np.column_stack(
            [np.arange(len(pairs)).repeat(pairs.wins.lengths), pairs.wins.others]
        )
        order = Order(groups, loss.teacher, listed)
    else:
        scores = standardised(pairs.net_wins, pairs.pools)
        if loss.teacher is not None:
            scores = loss.lam * scores + (1 - loss.lam) * loss.teacher
        order = Order(groups, scores)
    alpha = best_alpha(inputs, order, within_groups, rng)
    return RIDGE_SHARE * ridge_weights(inputs, order, within_groups, alpha)


def hidden_directions(inputs: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Return random mixtures of the rows, so that each unit looks where the rows vary."""
    sample = inputs[rng.permutation(len(inputs))[:MIXED_ROWS]]
    directions = sample.T @ rng.standard_normal((len(sample), count), dtype=np.float32)
    return directions * (HIDDEN_SPREAD / ((sample @ directions).std() or 1))
