"""Choosing penalties and mixtures on held-out rows, without trusting a few rows too far.

Each choice weighs the held-out loss against a default. The loss counts as a Gaussian likelihood
of unknown variance, n / 2 log(loss), which does not depend on the loss's unit.
"""

from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeAlias

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import Split

PENALTIES = np.geomspace(300, 1e-4, 20)
"""The variance of the noise over that of the signal, from simple models to flexible ones."""

USUAL_PENALTY = 0.3
PENALTY_DOUBT = 1.5
"""The standard deviation of the penalty's logarithm before any row is seen."""

SHARE_DOUBT = 0.25
"""The same for a basis's share of the blend."""

HOPELESS = 6.0
"""A fall in log probability after which the rest of the penalties are not tried."""

LEAST_LOSS = 1e-9

Slopes: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
"""From outputs to the loss's gradient in each, and its curvature."""


class Task(Protocol):
    """Judgements to learn from, with their splits. Outputs have shape (rows, outputs)."""

    rows: Ints | slice
    """Those of all the rows that were judged. The splits are of these."""

    splits: list[Split]
    outputs: int

    evidence: float
    """How many independent numbers the held-out loss rests on."""

    def solver(self, features: Floats, shared: dict[Any, Any]) -> "Solver":
        """Work that other tasks on the same features can use may be left in ``shared``."""

    def slopes(self, split: int | None) -> Slopes:
        """Return the derivatives of the loss on a split's training rows, or on all rows."""

    def loss(self, held_outputs: Floats) -> float:
        """Return the loss of outputs for the held-out rows of all splits, one after another."""


class Solver(Protocol):
    """Fits ridge models of one task on one set of features."""

    def path(self, penalties: Floats) -> Iterator[Floats]:
        """Yield the held-out outputs for each penalty."""

    def solve(self, penalty: float) -> Floats:
        """Return the weights that all rows give, with the biases as the last row."""


def choose_penalty(task: Task, solver: Solver) -> tuple[float, Floats]:
    """Return the penalty to expect after seeing the held-out rows, and the outputs for them."""
    beliefs, outputs = [], []
    for penalty, held_outputs in zip(PENALTIES, solver.path(PENALTIES), strict=True):
        oddness = np.log(penalty / USUAL_PENALTY) / PENALTY_DOUBT
        beliefs.append(-_misfit(task, held_outputs) - oddness**2 / 2)
        outputs.append(held_outputs)
        if beliefs[-1] < max(beliefs) - HOPELESS and len(beliefs) - np.argmax(beliefs) > 2:
            break
    chances = softmax(beliefs)
    expected = np.exp(chances @ np.log(PENALTIES[: len(chances)]))
    return float(expected), np.tensordot(chances, outputs, 1)


def choose_shares(task: Task, held_outputs: Floats, usual: Floats, tolls: Floats) -> Floats:
    """Return how much to take of each model, 0 or more, given their stacked held-out outputs.

    Args:
        tolls: The log likelihood that each model owes to settings chosen on those very rows.
    """

    def objective(shares: Floats) -> float:
        oddness = (shares - usual) / SHARE_DOUBT
        return _misfit(task, np.tensordot(shares, held_outputs, 1)) + float(
            oddness @ oddness / 2 + tolls @ shares
        )

    start = objective(usual)
    bounds = [(0, None)] * len(usual)
    shares = minimize(lambda s: objective(s) - start, usual, bounds=bounds, jac="3-point").x
    # Where nothing predicts, a faint order is still of more use than a tie of all items.
    return shares if shares.any() else usual / 100


def _misfit(task: Task, held_outputs: Floats) -> float:
    return task.evidence / 2 * float(np.log(max(task.loss(held_outputs), LEAST_LOSS)))
