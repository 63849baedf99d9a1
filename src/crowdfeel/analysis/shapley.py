"""Each column's effect on a row's answer: Shapley values, by sampling orders of the columns."""

from collections.abc import Callable

import numpy as np

from crowdfeel.arrays import Floats, Ints

STEPS = 1024
"""About how many predictions a row takes. A wider table takes two for each column."""

CELLS_AT_ONCE = 2**20


def shapley_values(predict: Callable[[Floats], Floats], X: Floats, usual: Floats) -> Floats:
    """Return shape (rows, columns, outputs).

    A usual row is turned into the given one, a column at a time, and each column gets the change
    that it makes. So the effects add up to the answer less the usual rows' mean answer. Each order
    is also walked backwards, which is exact where columns interact no more than in pairs.
    All rows take the same walks, so none depends on the others.
    """
    rng, width = np.random.default_rng(0), X.shape[1]
    starts = np.repeat(usual, max(STEPS // (2 * width * len(usual)), 1), axis=0).astype(X.dtype)
    effects = np.zeros((len(X), width, predict(starts[:1]).shape[1]))
    for start in starts:
        order = rng.permutation(width)
        for turns in (order, width - 1 - order):
            effects += np.diff(_walk(predict, X, start, turns), axis=1)[:, turns]
    return effects / (2 * len(starts))


def _walk(predict: Callable[[Floats], Floats], X: Floats, start: Floats, turns: Ints) -> Floats:
    """Return each row's answers with none to all of its own columns, taken in their ``turns``."""
    steps, answers = len(turns) + 1, []
    total, at_once = len(X) * steps, max(CELLS_AT_ONCE // steps, 1)
    for first in range(0, total, at_once):
        rows, taken = np.divmod(np.arange(first, min(first + at_once, total)), steps)
        answers.append(predict(np.where(turns < taken[:, None], X[rows], start)))
    return np.concatenate(answers, dtype=float).reshape(len(X), steps, -1)
