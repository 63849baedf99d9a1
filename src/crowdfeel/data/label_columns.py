"""Which columns hold the votes, where the user has not said. When in doubt, we ask."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from crowdfeel.arrays import Flags, Floats
from crowdfeel.data.columns import find_by_words, is_index, words
from crowdfeel.data.labels import is_emotion
from crowdfeel.data.table import Table
from crowdfeel.errors import InputError, first_few

CHOICE_NAMES = ("label", "emotion", "choice", "vote", "answer", "response", "sentiment", "feeling")
RATER_NAMES = ("rater", "worker", "annotator", "participant", "subject", "user", "voter", "judge")

# A column whose name has only such words is about the votes or the item, and is not a label.
_BOOKKEEPING = frozenset(
    """id idx index no nr n num number of count counts vote votes voters rater raters worker workers
    annotator annotators participant participants subject user total totals sum all fold split set
    train test batch group session trial order frame time timestamp date year duration width height
    size valence arousal dominance mean average avg median sd std var variance max min entropy
    agreement confidence score rating rank weight majority top label version age""".split()  # noqa: SIM905
)


def find_label_columns(table: Table, free: Sequence[str], items_repeat: bool) -> list[str]:
    """Return the vote columns of a wide table, or the one label column of a long table.

    Args:
        free: The columns that have no other use.
        items_repeat: Whether some item is on several rows, as in a long table.
    """
    plain = [column for column in free if table.holds(column) is str]
    numeric = [
        column
        for column in plain
        if not _is_bookkeeping(column) and (is_emotion(column) or table.is_numeric(column))
    ]
    choice = find_by_words(plain, CHOICE_NAMES)
    is_wide = len(numeric) > 1 and not (choice and items_repeat)
    if is_wide or sum(map(is_emotion, numeric)) > 1:
        return _vote_columns(table, numeric)
    texts = [
        column
        for column in plain
        if not table.is_numeric(column) and words(column)[-1:] != ["id"]
        and not _is_bookkeeping(column) and not find_by_words([column], RATER_NAMES)
    ]  # fmt: skip
    emotional = [column for column in texts if any(map(is_emotion, table.text(column)[:100]))]
    if choice:
        return [choice]
    if len(emotional) == 1 or (len(texts) == 1 and items_repeat and not numeric):
        return emotional or texts
    _ask(table, f"it has {first_few(plain, 20) or 'no column'} to choose from")


def has_steady_total(votes: Floats) -> bool:
    """Tell whether all rows with votes have the same total, but for the rounding of shares."""
    totals = votes.sum(axis=1)
    totals = totals[totals > 0]
    return len(totals) > 0 and bool(np.ptp(totals) <= 0.06 * totals.mean())


def _is_bookkeeping(column: str) -> bool:
    parts = words(column)
    return is_index(column) or parts[-1] == "id" or _BOOKKEEPING.issuperset(parts)


def _vote_columns(table: Table, columns: Sequence[str]) -> list[str]:
    names = np.array(columns, dtype=object)
    values = np.nan_to_num(np.column_stack([table.numbers(c, missing_ok=True) for c in columns]))
    is_known = np.array(list(map(is_emotion, columns)))
    kept = is_known | ~(_is_total(values) | _is_steady(values))
    names, values, is_known = names[kept], values[:, kept], is_known[kept]
    if len(names) < 2:
        _ask(table, f"{first_few(columns)} do not look like votes")
    if is_known.all():
        return list(names)

    # Votes or shares that add up to the same in every row show which columns belong together.
    if len(values) > 2:
        if is_known.sum() > 1 and _is_exactly_steady(values[:, is_known]):
            return list(names[is_known | ~values.any(axis=0)])
        if _is_exactly_steady(values):
            return list(names)
        totals = values.sum(axis=1, keepdims=True)
        strays = [
            k for k in np.flatnonzero(~is_known) if _is_exactly_steady(totals - values[:, [k]])
        ]
        if len(strays) == 1 and len(names) > 2:
            return list(np.delete(names, strays))

    doubtful = ~is_known if is_known.mean() > 0.5 else ~is_known & _is_unlike_votes(values)
    if doubtful.any():
        _ask(table, f"{first_few(list(names[doubtful]))} may or may not be votes")
    return list(names)


def _is_exactly_steady(values: Floats) -> bool:
    """Like `has_steady_total`, but allowing for rounding only where the total is 1 or 100."""
    totals = values.sum(axis=1)
    totals = totals[totals != 0]
    is_share = any(np.allclose(totals, whole, rtol=0.03) for whole in (1, 100))
    return len(totals) > 1 and (is_share or bool(np.ptp(totals) == 0))


def _is_total(values: Floats) -> Flags:
    """Tell which column, if any, is the sum of all the others."""
    is_half = np.isclose(2 * values, values.sum(axis=1, keepdims=True), rtol=0.02).all(axis=0)
    return is_half & (is_half.sum() == 1)


def _is_steady(values: Floats) -> Flags:
    """Tell which columns hold one number throughout, which is not zero."""
    return (np.ptp(values, axis=0) == 0) & (values[0] != 0) & (len(values) > 5)


def _is_unlike_votes(values: Floats) -> Flags:
    """Tell which columns hold fractions, count the rows, or dwarf the other columns."""
    has_fractions = (values != values.round()).any(axis=0) & (not has_steady_total(values))
    counts_rows = (np.diff(values, axis=0) > 0).all(axis=0) & (len(values) > 5)
    dwarfs = values.min(axis=0) > 10 * np.median(values.max(axis=0))
    return has_fractions | counts_rows | dwarfs


def _ask(table: Table, reason: str) -> NoReturn:
    raise InputError(
        f"It is not evident which columns of {table.name} hold the votes: {reason}. Name them "
        "with --labels, or learn a ranker from one column with --score."
    )
