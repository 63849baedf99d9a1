"""RankSVM's loss over all pairs, in O(n log n) time for n items."""

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.ranking.pairs import Pairs, Runs


def squared_hinge(pairs: Pairs, outputs: Floats) -> tuple[float, Floats]:
    """Return the sum of max(0, 1 - f(winner) + f(loser))^2, and its gradient by each output f."""
    as_winner = _shortfalls(pairs.wins, outputs)
    as_loser = _shortfalls(pairs.defeats, -outputs)
    # With r = 1 - f(winner) + f(loser), r^2 is r times those three terms, summed one by one.
    return float(as_winner.sum() + (as_loser - as_winner) @ outputs), 2 * (as_loser - as_winner)


def _shortfalls(runs: Runs, outputs: Floats) -> Floats:
    """Sum, for each row, by how much it fails to lead each of its others by 1.

    That takes the count and the sum of the values in a run that pass a bar, which a wavelet
    matrix gives for all runs at once. Bit by bit of their ranks, from the highest, the values
    are parted into zeros and ones, and each run follows the bit of its own bar. Where that bit
    is 0, the ones of the run are known to pass.
    """
    ascending = outputs.argsort()
    # Ranks count from 1, so a value passes just where its rank exceeds that of the bar.
    ranks = np.empty_like(ascending)
    ranks[ascending] = np.arange(1, len(outputs) + 1)
    bars = outputs[ascending].searchsorted(outputs - 1, side="right")
    ranks, values = ranks[runs.others], outputs[runs.others]
    bounds = np.stack([runs.start, runs.stop])
    shortfalls = np.zeros(len(outputs))
    ones_before, sum_before = np.zeros(len(ranks) + 1, dtype=int), np.zeros(len(ranks) + 1)
    for bit in reversed(range(len(outputs).bit_length())):
        is_one, bar_is_zero = (ranks & 1 << bit) > 0, (bars & 1 << bit) == 0
        is_one.cumsum(out=ones_before[1:])
        (values * is_one).cumsum(out=sum_before[1:])
        ones, sums = ones_before[bounds], sum_before[bounds]
        shortfalls += bar_is_zero * ((ones[1] - ones[0]) * (1 - outputs) + sums[1] - sums[0])
        bounds = np.where(bar_is_zero, bounds - ones, len(ranks) - ones_before[-1] + ones)
        parted = is_one.argsort(kind="stable")
        ranks, values = ranks[parted], values[parted]
    return shortfalls
