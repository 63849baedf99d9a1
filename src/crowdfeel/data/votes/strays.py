"""Signs that numbers are no counts of votes, for labels whose names and totals do not tell."""

import numpy as np
from scipy.special import chdtr

from crowdfeel.arrays import Flags, Floats

ENOUGH_ROWS = 5
"""With fewer rows, a pattern in the numbers could well be chance."""

ROWS_FOR_STATISTICS = 20
BY_CHANCE = 1e-3
TOP_OF_A_SCALE = 10


def are_unlike_votes(values: Floats) -> Flags:
    """Tell which columns of shape (items, columns) behave as no label's votes do."""
    has_fractions = (values != values.round()).any(axis=0)
    counts_rows = (np.diff(values, axis=0) == 1).all(axis=0) & (len(values) >= ENOUGH_ROWS)
    dwarfs = np.median(values, axis=0) > 10 * max(np.median(values.max(axis=0)), 1)
    is_odd = has_fractions | counts_rows | dwarfs
    if len(values) < ROWS_FOR_STATISTICS or values.min() < 0:
        return is_odd
    signs = (_follows_the_rows, _lacks_zeros, _is_too_steady, _sways_the_totals)
    return np.any([is_odd, *(sign(values) for sign in signs)], axis=0)


def are_ratings(values: Floats, has_row_per_person: bool) -> bool:
    """Tell ratings from 1 up. One person gave a row of them, or the columns rise together."""
    given = values[values != 0]  # An empty cell has become 0.
    is_scale = len(given) > 0.95 * values.size and 2 < given.max() <= TOP_OF_A_SCALE
    if not is_scale or len(values) < ROWS_FOR_STATISTICS:
        return False
    return has_row_per_person or values.sum(axis=1).var() > 2 * values.var(axis=0).sum()


def _follows_the_rows(values: Floats) -> Flags:
    """A week or a fold rises in steps of one down the sheet, or comes round again and again."""
    steps = np.diff(values, axis=0)
    rises = np.isin(steps, (0, 1)).all(axis=0) & (np.ptp(values, axis=0) > 0)
    cycles = ((steps == 1) | (steps == -np.ptp(values, axis=0))).all(axis=0) & steps.any(axis=0)
    return rises | cycles


def _lacks_zeros(values: Floats) -> Flags:
    """A label goes without votes now and then, if one that is more popular does."""
    means, zeros = values.mean(axis=0), (values == 0).sum(axis=0)
    expected = np.where(means >= 0.8 * means[:, None], zeros, 0).max(axis=1)
    return (zeros == 0) & (np.exp(-expected) < BY_CHANCE)


def _is_too_steady(values: Floats) -> Flags:
    """Votes vary at least as much as chance makes them, and a code or a rating varies less."""
    totals = values.sum(axis=1, keepdims=True)
    shares = values.sum(axis=0) / max(totals.sum(), 1)
    variances = totals * shares * (1 - shares)
    squares = (values - totals * shares) ** 2
    ratios = squares.sum(axis=0) / np.maximum(variances.sum(axis=0), 1e-9)
    freedom = len(values) - 1
    is_common = (values > 0).mean(axis=0) > 0.2  # The test does not hold for a handful of votes.
    is_too_low = chdtr(freedom, freedom * ratios) < BY_CHANCE
    return is_common & is_too_low & (ratios < 0.7 * np.median(ratios))


def _sways_the_totals(values: Floats) -> Flags:
    """Labels compete for votes. An age or a price is never 0, and varies heedless of the others."""
    rest = values.sum(axis=1, keepdims=True) - values
    own_spread, rest_spread = values.std(axis=0), rest.std(axis=0)
    together = ((values - values.mean(axis=0)) * (rest - rest.mean(axis=0))).mean(axis=0)
    is_heedless = np.abs(together) < 3 * own_spread * rest_spread / np.sqrt(len(values))
    zeros = (values == 0).mean(axis=0)
    is_alone = (zeros == 0) & (np.sort(zeros)[1] > 0.05)
    return is_alone & is_heedless & (own_spread > 1.6 * rest_spread)
