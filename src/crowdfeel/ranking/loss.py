"""The loss of AffRankNet+ (eq. 5), computed from one score per item.

For a pair in which x ranks above x', with the network h and the teacher g:

    lam * -log sigmoid(h(x) - h(x'))
    + (1 - lam) * [tanh((h(x) - g(z))^2 / tau) + tanh((h(x') - g(z'))^2 / tau)]

The paper runs the network twice for every pair. Here it runs once for every item, and the
gradient is summed over the pairs a block at a time, so that no graph of all pairs is kept.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, log_expit

from crowdfeel.arrays import Floats, Ints
from crowdfeel.ranking.pairs import Pairs
from crowdfeel.ranking.pools import centred


@dataclass(frozen=True)
class PairLoss:
    """The mean of eq. 5 over some pairs. Without a teacher it is RankNet's loss, eq. 3.

    Attributes:
        teacher: Each row's g(z).
        free_offsets: Match the teacher only up to an offset for each pool.
        part: The pairs that count, from 0, when they are dealt out in turn to ``parts``.
    """

    pairs: Pairs
    teacher: Floats | None = None
    lam: float = 1.0
    tau: float = 1.0
    free_offsets: bool = False
    part: int = 0
    parts: int = 1

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, rows: Ints) -> "PairLoss":
        teacher = None if self.teacher is None else self.teacher[rows]
        return replace(self, pairs=self.pairs[rows], teacher=teacher)

    def __call__(self, outputs: Floats, most_pairs: int | None = None) -> tuple[float, Floats]:
        """Return the loss and its gradient by each row's output. Both are 0 without pairs."""
        size = len(outputs)
        total, gradient = 0.0, np.zeros(size)
        appearances = np.zeros(size)
        for winners, losers in self.pairs.wins.blocks(most_pairs, self.part, self.parts):
            lead = outputs[winners] - outputs[losers]
            total -= log_expit(lead).sum()
            pull = expit(-lead)
            gradient += np.bincount(losers, pull, size) - np.bincount(winners, pull, size)
            appearances += np.bincount(winners, None, size) + np.bincount(losers, None, size)
        if self.teacher is not None:
            # An item's own term recurs in every pair that it is part of.
            miss = self._without_offsets(outputs - self.teacher)
            bounded = np.tanh(miss**2 / self.tau)
            slope = self._without_offsets(appearances * (1 - bounded**2) * 2 * miss / self.tau)
            total = self.lam * total + (1 - self.lam) * appearances @ bounded
            gradient = self.lam * gradient + (1 - self.lam) * slope
        count = max(appearances.sum() / 2, 1)
        return float(total / count), gradient / count

    def _without_offsets(self, values: Floats) -> Floats:
        return centred(values, self.pairs.pools) if self.free_offsets else values
