"""Subjectivity matching (eq. 8 and 9): which branch answers for which vote. It has no gradient."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from crowdfeel.arrays import Floats, Ints

NO_VOTE = -1


def ballots(counts: Floats, branches: int, rng: np.random.Generator) -> Ints:
    """List each item's votes in the order of the labels, at most one for each branch.

    Where there are more votes than branches, the branches are apportioned by systematic
    sampling: a label gets its quota, rounded up or down so as to be right on average. Always
    rounding to the nearest would silence every small minority.

    Args:
        counts: Shape (items, labels). Each row adds up to a whole number.

    Returns:
        Shape (items, branches): the label of each vote, then `NO_VOTE` if they run out.
    """
    totals = counts.sum(axis=1, keepdims=True)
    seats = np.minimum(totals.round(), branches)
    ends = counts.cumsum(axis=1)[:, :-1] * seats / totals
    places = np.arange(branches)
    # The margin keeps rounding errors from moving a vote across a whole-numbered end.
    points = places + rng.uniform(1e-9, 1 - 1e-9, size=totals.shape)
    labels = (points[:, :, None] >= ends[:, None, :]).sum(axis=2)
    return np.where(places < seats, labels, NO_VOTE)


def match(probabilities: Floats, votes: Ints) -> Ints:
    """Give each vote its own branch, so that the votes' probabilities have the largest sum.

    Args:
        probabilities: Shape (items, branches, labels).
        votes: Shape (items, branches), as from `ballots`.

    Returns:
        Shape (items, branches): the label that each branch answers for, or `NO_VOTE`.
    """
    costs = -np.take_along_axis(probabilities, votes[:, None, :], axis=2)
    # A missing vote costs every branch the same, so the real ones get their best branches.
    costs = np.where(votes[:, None, :] == NO_VOTE, 0, np.nan_to_num(costs)).astype(float)
    chosen = np.array([linear_sum_assignment(cost)[1] for cost in costs])
    return np.take_along_axis(votes, chosen, axis=1)
