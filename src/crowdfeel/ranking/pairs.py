"""All the pairs of a training set, in memory that grows with its items alone.

Sort a pool by score, and the items that one of them beats are a run at the pool's start. So two
numbers per item stand for all its pairs. Pairs that were given one by one take the same form.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from crowdfeel.arrays import Floats, Ints
from crowdfeel.errors import InputError
from crowdfeel.ranking.base import Order
from crowdfeel.ranking.pools import pools_of, spread, widest_gap

DEFAULT_MARGIN = 0.25
"""In standard deviations of the scores."""

SAMPLED_PAIRS = 100_000
"""Held-out rows with more pairs than this are judged on a sample of them."""

PAIRS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Runs:
    """Row ``i`` is paired with each of ``others[start[i]:stop[i]]``.

    Two runs either start together or do not overlap.
    """

    others: Ints
    start: Ints
    stop: Ints

    @property
    def lengths(self) -> Ints:
        return self.stop - self.start

    def blocks(
        self, most: int | None = None, part: int = 0, parts: int = 1
    ) -> Iterator[tuple[Ints, Ints]]:
        """Yield the rows and their others, a few pairs at a time.

        Args:
            most: If there are more pairs than this, yield an even sample of about so many.
            part: Which to yield, from 0, when the pairs are dealt out in turn to ``parts``.
        """
        ends = self.lengths.cumsum()
        step = max(ends[-1] // most, parts) if most else parts
        for first in range(part, ends[-1], step * PAIRS_AT_ONCE):
            numbers = np.arange(first, min(first + step * PAIRS_AT_ONCE, ends[-1]), step)
            rows = ends.searchsorted(numbers, side="right")
            yield rows, self.others[self.stop[rows] - (ends[rows] - numbers)]


@dataclass(frozen=True)
class Pairs:
    """Which row beats which: as ``given``, or else wherever scores differ by over the margin.

    Attributes:
        pools: Rows are compared inside their pool only.
        given: How often the item of each row was preferred to that of each column.
    """

    pools: Ints
    scores: Floats | None = None
    margin: float = 0.0
    given: sparse.csr_array | None = None

    @classmethod
    def of(cls, order: Order, within_groups: bool, margin: float | None) -> "Pairs":
        """Return the pairs to learn from, or say why there are none."""
        pools = pools_of(order, within_groups)
        if order.pairs is not None:
            return cls(pools, given=win_counts(order.pairs, len(order)))
        assert order.scores is not None
        if margin is None:
            margin = DEFAULT_MARGIN * spread(order.scores, pools)
        pairs = cls(pools, order.scores, margin)
        if pairs.count == 0:
            raise InputError(
                f"A margin of {margin:g} leaves no pairs: no two scores "
                f"{'of one group ' if within_groups else ''}differ by more than "
                f"{widest_gap(order.scores, pools):g}. Set a smaller margin, or leave it unset."
            )
        return pairs

    def __len__(self) -> int:
        return len(self.pools)

    def __getitem__(self, rows: Ints) -> "Pairs":
        """Return the pairs among these rows."""
        return replace(
            self,
            pools=np.unique(self.pools[rows], return_inverse=True)[1],
            scores=None if self.scores is None else self.scores[rows],
            given=None if self.given is None else self.given[rows][:, rows],
        )

    @cached_property
    def wins(self) -> Runs:
        """The rows that each row beats."""
        if self.scores is not None:
            return _runs_below(self.scores, self.pools, self.margin)
        return _runs_of(self.given)

    @cached_property
    def defeats(self) -> Runs:
        """The rows that beat each row."""
        if self.scores is not None:
            return _runs_below(-self.scores, self.pools, self.margin)
        return _runs_of(sparse.csr_array(self.given).T.tocsr())

    @property
    def count(self) -> int:
        return int(self.wins.lengths.sum())

    @property
    def net_wins(self) -> Floats:
        """Each row's wins less its defeats, as a share of the rows that it was held against."""
        wins, defeats = self.wins.lengths, self.defeats.lengths
        met = np.bincount(self.pools)[self.pools] if self.given is None else wins + defeats
        return (wins - defeats) / met.clip(min=1)


def win_counts(pairs: Ints, size: int) -> sparse.csr_array:
    """Count how often the item of each row was preferred to that of each column."""
    return sparse.csr_array((np.ones(len(pairs), dtype=int), pairs.T), shape=(size, size))


def _runs_of(counts: sparse.csr_array) -> Runs:
    bounds = np.append(0, counts.data.cumsum())[counts.indptr]
    return Runs(counts.indices.repeat(counts.data), bounds[:-1], bounds[1:])


def _runs_below(scores: Floats, pools: Ints, margin: float) -> Runs:
    # Complex numbers sort by their real part first: by pool, and then by score.
    keys = pools + 1j * scores
    others = keys.argsort(kind="stable")
    # In floating point 0.8 - 0.7 exceeds 0.1, which is not what a margin of 0.1 means.
    reach = margin * (1 + 1e-9)
    start = pools[others].searchsorted(pools)
    return Runs(others, start, keys[others].searchsorted(keys - 1j * reach))
