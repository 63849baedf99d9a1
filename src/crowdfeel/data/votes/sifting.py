"""Telling votes from a wide table's other numbers, by their names and by how they add up."""

from collections.abc import Sequence

import numpy as np

from crowdfeel.arrays import Flags, Floats, Names
from crowdfeel.data.labels import canonical, is_emotion
from crowdfeel.data.tables.limits import check_limit
from crowdfeel.data.tables.table import Table
from crowdfeel.data.votes.strays import ENOUGH_ROWS, are_ratings, are_unlike_votes
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded, words
from crowdfeel.progress import log

# A column whose name has only such words describes the votes or the item.
_BOOKKEEPING = frozenset(
    """n num number of count counts vote votes voters raters workers annotators participants
    subjects responses respondents total totals sum all set train test batch group session trial
    order frame time timestamp date year month week day round wave block condition campaign segment
    page position duration width height size clicks views impressions price cost valence arousal
    dominance mean avg median sd std var variance max min entropy score rating rank weight majority
    label version age""".split()  # noqa: SIM905
)
# Such a column may be either, as in poor, average and good.
_TWO_FACED = frozenset({"average", "agreement", "confidence", "top", "likes"})


def is_bookkeeping(column: str) -> bool:
    """Tell by its name that a column holds no votes."""
    parts = set(words(column))
    return bool(parts - _TWO_FACED) and parts <= _BOOKKEEPING | _TWO_FACED


def vote_columns(table: Table, numeric: Sequence[str], has_row_per_person: bool) -> list[str]:
    """Choose among the columns of numbers, or ask."""
    check_limit(table.name, "labels", len(numeric))
    names = np.array(_without_percent_twins(numeric), dtype=object)
    values = np.nan_to_num(np.column_stack([table.loose_numbers(column) for column in names]))
    is_known = np.array(list(map(is_emotion, names)))
    is_likely = ~np.array(list(map(is_bookkeeping, names)))
    is_likely &= is_known | ~_is_total(values, is_likely)
    is_mostly_known = is_known.sum() > is_likely.sum() / 2
    is_two_faced = np.array([folded(name) in _TWO_FACED for name in names])
    is_likely &= ~(is_two_faced & (is_mostly_known | (values % 1 != 0).any(axis=0)))
    if len(values) >= ENOUGH_ROWS:
        is_constant = np.ptp(values, axis=0) == 0
        is_likely &= is_known | ~(is_constant & (is_mostly_known | (values[0] != 0)))

    if (chosen := _steadiest(values, is_likely, is_known)) is not None:
        return list(names[chosen])
    if is_likely.sum() < 2:
        raise unclear(table, f"{first_few(numeric)} do not look like votes")
    names, values, is_known = names[is_likely], values[:, is_likely], is_known[is_likely]
    if is_mostly_known:
        _check_no_doubts(table, names, ~is_known)
    elif are_ratings(values, has_row_per_person):
        raise unclear(table, f"{first_few(list(names), 12)} look like ratings on a scale")
    else:
        is_odd = are_unlike_votes(values) | is_two_faced[is_likely]
        _check_no_doubts(table, names, is_odd)
        log.warning(
            f"Took {first_few(list(names), 12)} for the votes in {table.name}, though neither "
            "names nor totals show it. If one is something else, name the rest with --labels."
        )
    return list(names)


def unclear(table: Table, reason: str) -> InputError:
    return InputError(
        f"It is not evident which columns of {table.name} hold the votes: {reason}. Name them "
        "with --labels, or learn a ranker with --score."
    )


def _check_no_doubts(table: Table, names: Names, is_doubtful: Flags) -> None:
    if is_doubtful.any():
        doubtful, rest = (first_few(list(names[part]), 12) for part in (is_doubtful, ~is_doubtful))
        raise unclear(table, f"{doubtful} may or may not be votes" + (rest and f", beside {rest}"))


def _without_percent_twins(columns: Sequence[str]) -> list[str]:
    """Keep ``trust`` and drop ``trust %``, where a sheet gives both."""
    plain = {canonical(column) for column in columns if "%" not in column}
    return [column for column in columns if "%" not in column or canonical(column) not in plain]


def _steadiest(values: Floats, is_likely: Flags, is_known: Flags) -> Flags | None:
    """Return the columns that add up to the same in every row, as votes and shares often do.

    The candidates are the likely columns, the known emotions alone, and the likely columns with
    one other column put in or taken out.
    """
    candidates = [is_likely, is_known]
    if len(values) >= ENOUGH_ROWS:
        candidates += list(is_likely ^ np.eye(len(is_likely), dtype=bool)[~is_known])
    spreads = [_spread(values @ chosen) if chosen.sum() > 1 else np.inf for chosen in candidates]
    return candidates[int(np.argmin(spreads))] if min(spreads) < np.inf else None


def _spread(totals: Floats) -> float:
    """Return how much the rows' totals differ, or infinity if rounding cannot explain that."""
    totals = totals[totals != 0]
    if len(totals) < 2:
        return np.inf
    are_shares = any(np.allclose(totals, whole, rtol=0.04) for whole in (1, 100))
    spread = round(float(np.ptp(totals)), 5)
    return spread if are_shares or spread == 0 else np.inf


def _is_total(values: Floats, is_likely: Flags) -> Flags:
    """Tell which of the likely columns, if any, is the sum of the others."""
    sums = values[:, is_likely].sum(axis=1, keepdims=True)
    is_half = np.isclose(2 * values, sums, rtol=0.02).all(axis=0) & is_likely
    return is_half & (is_half.sum() == 1)
