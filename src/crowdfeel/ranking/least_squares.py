"""Scores and pairs as a task for `Blend`: the squared error of a prior plus a ridge model."""

from collections.abc import Callable, Iterator

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import Split
from crowdfeel.ranking.base import Order
from crowdfeel.ranking.pools import centred, pools_of, spread
from crowdfeel.ranking.ridge import Squares


class Residuals(Squares):
    """The squared error of outputs that are added to a ``prior``."""

    def __init__(self, order: Order, within_groups: bool, unit: float, prior: Floats) -> None:
        super().__init__(order, within_groups, unit)
        self.constant = 0.0 if order.pairs is None else float(len(order.pairs))
        if order.scores is not None:
            self.constant += np.square(centred(order.scores, self.pools) / unit).sum()
        self.constant += self.error(prior[:, None])[0]
        self.target = self.target - self._times_m(prior)

    def total(self, outputs: Floats) -> float:
        return float(self.error(outputs)[0] + self.constant)


class LeastSquares:
    """Learns standardised scores, and a gap of 1 between the two items of a pair.

    Args:
        prior: Each row's output before anything is added.
        lesson: What to fit on, given what is known of some rows. The loss is the order's own.
    """

    def __init__(
        self,
        order: Order,
        within_groups: bool,
        prior: Floats,
        splits: list[Split],
        lesson: Callable[[Order], Order] = lambda known: known,
    ) -> None:
        pools = pools_of(order, within_groups)
        self.unit = 1.0 if order.scores is None else spread(order.scores, pools)
        self.splits = splits
        self.held = np.concatenate([held for _, held in splits])

        def residuals(known: Order, rows: Ints | slice) -> Residuals:
            return Residuals(known, within_groups, self.unit, prior[rows])

        whole = lesson(order)
        self.whole = residuals(whole, slice(None))
        self.training = [residuals(lesson(order[kept]), kept) for kept, _ in splits]
        tests = [order[held] for _, held in splits]
        self.tests = [residuals(test, held) for test, (_, held) in zip(tests, splits, strict=True)]
        self.evidence: float = sum(min(_terms(test), len(test)) for test in tests)
        self.terms_per_row = max(_terms(whole) / len(order), 1)

    def solver(self, features: Floats) -> "RidgeSolver":
        return RidgeSolver(self, features)

    def loss(self, held_outputs: Floats) -> float:
        parts = np.split(held_outputs, np.cumsum([len(held) for _, held in self.splits])[:-1])
        return sum(test.total(part) for test, part in zip(self.tests, parts, strict=True))


class RidgeSolver:
    def __init__(self, task: LeastSquares, features: Floats) -> None:
        self.task, self.features = task, features

    def path(self, penalties: Floats) -> Iterator[Floats]:
        alphas = penalties * self.task.terms_per_row
        outputs = [
            self.features[held] @ squares.solve(self.features[kept], alphas)
            for squares, (kept, held) in zip(self.task.training, self.task.splits, strict=True)
        ]
        return iter(np.concatenate(outputs).T[:, :, None].astype(float))

    def solve(self, penalty: float) -> Floats:
        alphas = np.array([penalty * self.task.terms_per_row])
        return np.vstack([self.task.whole.solve(self.features, alphas), 0])


def _terms(order: Order) -> int:
    """Count the squares that the error is a sum of."""
    scores = 0 if order.scores is None else len(order) - 1
    return scores + (0 if order.pairs is None else len(order.pairs))
