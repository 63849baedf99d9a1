"""AA-kNN: Geng, "Label Distribution Learning", 2016."""

from collections.abc import Iterator
from typing import ClassVar

import numpy as np
from sklearn.utils import gen_batches

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.data.splits import validation_splits
from crowdfeel.distribution.base import DistributionEstimator, mean_shares, shares_of
from crowdfeel.distribution.selection import errors_along
from crowdfeel.predictors import Float64, Neighbours, Predictor, chain
from crowdfeel.progress import log
from crowdfeel.training.checks import COUNT, NONE, NOT_NEGATIVE, Rule
from crowdfeel.training.columns import fit_scaler
from crowdfeel.training.estimator import parameters

NEIGHBOURS = (3, 4, 5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160)
"""The error of one or two neighbours is so erratic that they would often win by luck."""

ROWS_AT_ONCE = 256
MOST_HELD_OUT = 1000
SEVERAL = Rule("a whole number of 2 or more", lambda rows: COUNT.allows(rows) and rows > 1)


@parameters
class AAKNN(DistributionEstimator):
    """The mean shares of the nearest training items. The model holds those items' features.

    Parameters:
        neighbours: k. By default, the number that does best on folds of the training rows.
            Items as near as the k-th count too, so that the order of the rows does not matter.
        smoothing: The mean of all items counts as this many more neighbours, so that no label
            is called impossible.
        max_rows: Keep a random sample of at most this many items. Each prediction reads them all.
        random_state: The seed of the folds and of the sample.
    """

    name = "aa-knn"
    _rules: ClassVar = {"neighbours": COUNT | NONE, "smoothing": NOT_NEGATIVE, "max_rows": SEVERAL}

    neighbours: int | None = None
    smoothing: float = 0.5
    max_rows: int = 30_000
    random_state: int | None = 0

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        if len(X) > self.max_rows:
            log.info(f"{self.name} keeps {self.max_rows:,} of the {len(X):,} items (max_rows).")
            rng = np.random.default_rng(self.random_state)
            sample = np.sort(rng.choice(len(X), self.max_rows, replace=False))
            X, counts = X[sample], counts[sample]
            groups = np.unique(groups[sample], return_inverse=True)[1]
        scaler = fit_scaler(X)
        items, shares = scaler(X), shares_of(counts)
        self.neighbours_ = min(self.neighbours or self._best_count(items, shares, groups), len(X))
        nearest = Neighbours(items, shares, self.smoothing * mean_shares(shares), self.neighbours_)
        # In double precision, or rounding would pick other neighbours in another batch.
        return chain(scaler, Float64(), nearest)

    def _best_count(self, items: Floats, targets: Floats, groups: Ints) -> int:
        def path(kept: Ints, held: Ints) -> Iterator[Floats]:
            shares, most = targets[kept], min(NEIGHBOURS[-1], len(kept))
            blocks = _distances(items[held], items[kept])
            nearest = np.concatenate([_nearest(distances, most) for distances in blocks])
            totals = shares[nearest].cumsum(axis=1)
            prior = self.smoothing * mean_shares(shares)
            return (shares_of(totals[:, min(k, most) - 1] + prior) for k in NEIGHBOURS)

        folds = validation_splits(groups, self.random_state, enough=MOST_HELD_OUT // 2)
        splits = [(kept, held[:: 1 + len(held) // MOST_HELD_OUT]) for kept, held in folds]
        paths = [path(*split) for split in splits]
        return NEIGHBOURS[errors_along(paths, splits, targets, len(NEIGHBOURS)).argmin()]


def _distances(rows: Floats, items: Floats) -> Iterator[Floats]:
    """Yield blocks of squared distances, less a constant in each row."""
    squares = np.einsum("ij,ij->i", items, items)
    for batch in gen_batches(len(rows), ROWS_AT_ONCE):
        yield squares - 2 * rows[batch].astype(items.dtype) @ items.T


def _nearest(distances: Floats, count: int) -> Ints:
    """Return the columns of each row's ``count`` least distances, the least first."""
    columns = np.argpartition(distances, count - 1, axis=1)[:, :count]
    order = np.take_along_axis(distances, columns, axis=1).argsort(axis=1)
    return np.take_along_axis(columns, order, axis=1)
