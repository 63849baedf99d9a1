"""RankBoost (Freund, Iyer, Schapire and Singer 2003) with thresholds on single columns."""

from collections.abc import Iterator
from itertools import islice
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.predictors import Float64, Predictor, Steps, chain
from crowdfeel.progress import track
from crowdfeel.ranking.base import Order, Ranker
from crowdfeel.ranking.pairs import SAMPLED_PAIRS, Pairs, Runs
from crowdfeel.ranking.pools import calibration, comparable, line
from crowdfeel.ranking.selection import best_step, trial_splits
from crowdfeel.training.checks import COUNT, NONE, NOT_NEGATIVE
from crowdfeel.training.estimator import parameters

THRESHOLDS = 31
MISSING = THRESHOLDS + 1
"""The bin of a missing value. That of any other is the number of thresholds below it."""

CHOICES = np.array(
    [
        [*(np.arange(MISSING) > threshold), with_missing]
        for with_missing in (False, True)
        for threshold in range(THRESHOLDS + 1)
    ]
)
"""The bins that a stump can choose: those above a threshold, with or without the missing."""

MOST_ROUNDS = 1000
ROUNDS_PER_TRIAL = 10
VALUES_AT_ONCE = 1 << 16


class Stump(NamedTuple):
    """A weak ranker. It gives ``weight`` to the rows whose bin in ``column`` is ``chosen``."""

    column: int
    chosen: Flags
    weight: float

    def scores(self, bins: Ints) -> Floats:
        return (self.weight * self.chosen)[bins[self.column]]


@parameters
class RankBoost(Ranker):
    """A sum of steps, each on one column, that minimises exp(f(loser) - f(winner)) over pairs.

    Parameters:
        rounds: The number of steps. By default it is chosen on held-out groups.
        margin: Scores make a pair if they differ by more than this. By default it is a quarter
            of their standard deviation. Pairs that are given are used as they are.
        random_state: The seed of those splits.
    """

    name = "rankboost"
    _rules: ClassVar = {"rounds": COUNT | NONE, "margin": NOT_NEGATIVE | NONE}

    rounds: int | None = None
    margin: float | None = None
    random_state: int | None = 0

    def _fit(self, X: Floats, order: Order) -> Predictor:
        order = comparable(order, self.within_groups)
        pairs = Pairs.of(order, self.within_groups, self.margin)
        self.margin_ = pairs.margin
        thresholds = np.array([_thresholds(column) for column in X.T])
        bins = _bins(X, thresholds)
        if self.rounds is None:
            splits = trial_splits(X, order, np.random.default_rng(self.random_state))
            paths = [_held_out_mistakes(bins, pairs, train, test) for train, test in splits]
            trials = 1 + best_step(paths, patience=8, default=4)
        self.rounds_ = self.rounds or trials * ROUNDS_PER_TRIAL
        # The stumps of a column add up to one value for each of its bins.
        steps = np.zeros((X.shape[1], MISSING + 1))
        for stump in track(islice(boost(bins, pairs), self.rounds_), "Boosting", self.rounds_):
            steps[stump.column] += stump.weight * stump.chosen
        used = np.flatnonzero(steps.any(axis=1)) if steps.any() else np.zeros(1, dtype=int)
        outputs = chain(Float64(), Steps(used, thresholds[used], steps[used]))
        return chain(outputs, line(*calibration(outputs(X)[:, 0], order.scores, pairs.pools)))


def boost(bins: Ints, pairs: Pairs) -> Iterator[Stump]:
    """Yield a stump per round, by the paper's third method, until the pairs are in order.

    A pair's weight is exp(-f(winner)) * exp(f(loser)), so the weights of all of an item's pairs
    add up to a running sum, and no weight is kept per pair.

    Args:
        bins: Shape (columns, rows).
    """
    outputs = np.zeros(len(pairs))
    while True:
        up, down = np.exp(outputs), np.exp(-outputs)
        as_winner = down * _run_sums(pairs.wins, up)
        as_loser = up * _run_sums(pairs.defeats, down)
        if as_winner.sum() <= 1e-9 * pairs.count:
            return
        stump = _best_stump(bins, (as_winner - as_loser) / as_winner.sum())
        outputs += stump.scores(bins)
        yield stump


def _best_stump(bins: Ints, potential: Floats) -> Stump:
    """Return the stump with the largest |r|, the sum of the potential of the rows it chooses."""
    sums = np.empty((len(bins), MISSING + 1))
    for columns in gen_batches(len(bins), max(VALUES_AT_ONCE // len(potential), 1)):
        shape = sums[columns].shape
        cells = bins[columns] + shape[1] * np.arange(shape[0])[:, None]
        totals = np.bincount(cells.ravel(), np.tile(potential, shape[0]), shape[0] * shape[1])
        sums[columns] = totals.reshape(shape)
    r = sums @ CHOICES.T
    column, choice = np.unravel_index(np.abs(r).argmax(), r.shape)
    return Stump(int(column), CHOICES[choice], np.arctanh(r[column, choice].clip(-0.999, 0.999)))


def _run_sums(runs: Runs, values: Floats) -> Floats:
    """Sum ``values`` over each row's others."""
    filled = runs.lengths > 0
    starts = np.bincount(runs.start[filled], minlength=len(runs.others)) > 0
    # One running sum for all runs would let the large values of one drown those of the next.
    running = pd.Series(values[runs.others]).groupby(starts.cumsum()).cumsum().to_numpy()
    return np.append(0, running)[runs.stop] * filled


def _held_out_mistakes(bins: Ints, pairs: Pairs, train: Ints, test: Ints) -> Iterator[float]:
    """Yield, every few rounds, how many pairs of the test rows are out of order."""
    sample = list(pairs[test].wins.blocks(SAMPLED_PAIRS))
    stumps, unseen = boost(bins[:, train], pairs[train]), bins[:, test]
    outputs = np.zeros(len(test))
    for _ in range(MOST_ROUNDS // ROUNDS_PER_TRIAL):
        outputs += sum(stump.scores(unseen) for stump in islice(stumps, ROUNDS_PER_TRIAL))
        yield sum(np.heaviside(outputs[low] - outputs[high], 0.5).sum() for high, low in sample)


def _thresholds(column: Floats) -> Floats:
    """Cut between neighbouring values: all of them if they are few, and else at quantiles."""
    known = column[np.isfinite(column)].astype(float)
    values, counts = np.unique(known, return_counts=True)
    cuts = values[:-1] / 2 + values[1:] / 2
    if len(cuts) > THRESHOLDS:
        shares = np.arange(1, THRESHOLDS + 1) / (THRESHOLDS + 1)
        cuts = cuts[counts.cumsum().searchsorted(shares * len(known)).clip(max=len(cuts) - 1)]
    return np.pad(cuts, (0, THRESHOLDS - len(cuts)), constant_values=np.inf)


def _bin(column: Floats, thresholds: Floats) -> Ints:
    return np.where(np.isfinite(column), thresholds.searchsorted(column), MISSING).astype(np.uint8)


def _bins(X: Floats, thresholds: Floats) -> Ints:
    return np.array([_bin(column, cuts) for column, cuts in zip(X.T, thresholds, strict=True)])
