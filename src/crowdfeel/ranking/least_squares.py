"""Scores and pairs as a task for `Blend`: the squared error of a prior plus a model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import Split
from crowdfeel.kernels.selection import Slopes
from crowdfeel.kernels.weighing import Outline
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
        self.constant += float(self.error(prior))
        self.target = self.target - self.times_m(prior)

    def total(self, outputs: Floats) -> float:
        return float(self.error(outputs[:, 0]) + self.constant)


class LeastSquares:
    """Learns standardised scores, and a gap of 1 between the two items of a pair.

    Args:
        prior: Each row's output before anything is added.
        rows: Which of all the rows the order is of.
        taught: What to fit on, given what is known of some rows. The loss is the order's own.
    """

    outputs = 1

    def __init__(
        self,
        order: Order,
        within_groups: bool,
        prior: Floats,
        splits: list[Split],
        rows: Ints | slice = slice(None),
        taught: Callable[[Order], Order] = lambda known: known,
    ) -> None:
        pools = pools_of(order, within_groups)
        self.unit = 1.0 if order.scores is None else spread(order.scores, pools)
        self.splits, self.rows = splits, rows
        self.held = np.concatenate([held for _, held in splits])

        def residuals(known: Order, rows: Ints | slice) -> Residuals:
            return Residuals(known, within_groups, self.unit, prior[rows])

        whole = taught(order)
        self.whole = residuals(whole, slice(None))
        self.training = [residuals(taught(order[kept]), kept) for kept, _ in splits]
        tests = [order[held] for _, held in splits]
        self.tests = [residuals(test, held) for test, (_, held) in zip(tests, splits, strict=True)]
        self.evidence: float = sum(min(_terms(test), len(test)) for test in tests)
        self.terms_per_row = max(_terms(whole) / len(order), 1)
        # Plain scores of all the rows differ in their targets alone.
        is_plain = order.pairs is None and isinstance(rows, slice)
        self.spectrum_key = np.append(pools, self.held).tobytes() if is_plain else None

    def solver(self, features: Floats, shared: dict[Any, Any]) -> "RidgeSolver":
        if (spectra := shared.get(self.spectrum_key)) is None:
            parts = chain((features[kept] for kept, _ in self.splits), [features])
            spectra = list(map(Squares.spectrum, [*self.training, self.whole], parts))
        if self.spectrum_key:
            shared[self.spectrum_key] = spectra
        return RidgeSolver(self, features, spectra)

    def slopes(self, split: int | None) -> Slopes:
        squares = self.whole if split is None else self.training[split]
        curvature = squares.diagonal()[:, None] / self.terms_per_row
        return lambda outputs: (
            (squares.times_m(outputs[:, 0]) - squares.target)[:, None] / self.terms_per_row,
            curvature,
        )

    def loss(self, held_outputs: Floats) -> float:
        parts = np.split(held_outputs, np.cumsum([len(held) for _, held in self.splits])[:-1])
        return sum(test.total(part) for test, part in zip(self.tests, parts, strict=True))


@dataclass(frozen=True)
class RidgeSolver:
    """It has the spectrum of each split's training rows, and last that of all rows."""

    task: LeastSquares
    features: Floats
    spectra: list[tuple[Floats, Floats]]

    def path(self, penalties: Floats) -> Iterator[Floats]:
        alphas = penalties * self.task.terms_per_row
        outputs = [
            self.features[held] @ squares.solve(self.features[kept], alphas, spectrum)
            for squares, (kept, held), spectrum in zip(
                self.task.training, self.task.splits, self.spectra, strict=False
            )
        ]
        return iter(np.concatenate(outputs).T[:, :, None].astype(float))

    def solve(self, penalty: float) -> Floats:
        alphas = np.array([penalty * self.task.terms_per_row])
        return np.vstack([self.task.whole.solve(self.features, alphas, self.spectra[-1]), 0])


def outline_of(order: Order, within_groups: bool, prior: Floats, rows: Ints, size: int) -> Outline:
    """Reduce an order of some of ``size`` rows to one number each: a score, or net wins."""
    squares = Squares(order, within_groups)
    weights, found = np.sqrt(squares.diagonal()), np.full((2, size, 1), np.nan)
    known = weights > 0
    found[:, rows[known], 0] = np.array([squares.target, squares.times_m(prior)])[:, known]
    found[:, rows, 0] /= np.where(known, weights, 1)
    return Outline(*found)


def _terms(order: Order) -> int:
    """Count the squares that the error is a sum of."""
    scores = 0 if order.scores is None else len(order) - 1
    return scores + (0 if order.pairs is None else len(order.pairs))
