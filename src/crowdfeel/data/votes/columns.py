"""Which columns hold the votes, where the user has not said. When in doubt, we ask."""

from collections.abc import Sequence

import numpy as np

from crowdfeel.arrays import Flags, Floats
from crowdfeel.data.items.naming import item_column
from crowdfeel.data.labels import is_emotion
from crowdfeel.data.tables.headings import find_by_words, is_identifier, words
from crowdfeel.data.tables.limits import check_limit
from crowdfeel.data.tables.table import Table, folded
from crowdfeel.errors import InputError, first_few

_CHOICE_NAMES = ("label", "emotion", "choice", "vote", "answer", "response", "sentiment", "feeling")

# A column whose name has only such words describes the votes or the item.
_BOOKKEEPING = frozenset(
    """n num number of count counts vote votes voters raters workers annotators participants
    subjects responses total totals sum all set train test batch group session trial order frame
    time timestamp date year duration width height size valence arousal dominance mean average avg
    median sd std var variance max min entropy agreement confidence score rating rank weight
    majority top label version age""".split()  # noqa: SIM905
)

# With fewer rows, a pattern in the numbers could well be chance.
_ENOUGH_ROWS = 5


def label_columns(
    table: Table, item: str | None, features: Sequence[str], taken: Sequence[str]
) -> list[str]:
    """Return the vote columns of a wide table, or the one label column of a long table.

    Args:
        item: The item column, if the user named it.
        features: The names and patterns of the feature columns.
        taken: Columns that have another use.
    """
    evident = {name for name in table.columns if is_emotion(name) or folded(name) in _CHOICE_NAMES}
    exact = {column for name in features if (column := table.find(name))}
    # A pattern such as 'f*' must not take the votes for fear.
    claimed = exact | (set(table.matching(features)) - evident)
    item = table.column(item) if item else item_column(table, evident | exact, not features)
    claimed.update(taken, [item] if item else [])
    free = [name for name in table.columns if name not in claimed and table.holds(name) is str]

    used = [c for c in free if is_emotion(c) or not (is_identifier(c) or table.is_blank(c).all())]
    numeric = [column for column in used if is_emotion(column) or table.is_numeric(column)]
    likely = [column for column in numeric if not _is_bookkeeping(column)]
    choice = find_by_words(used, _CHOICE_NAMES)
    is_long = choice and _has_repeats(table, item) and sum(map(is_emotion, likely)) < 2
    if len(likely) > 1 and not is_long:
        return _vote_columns(table, numeric)
    if choice:
        return [choice]

    texts = [column for column in used if column not in numeric and not _is_bookkeeping(column)]
    emotional = [column for column in texts if _holds_emotions(table, column)]
    if len(emotional) == 1:
        return emotional
    if len(texts) == 1 and not numeric and _has_repeats(table, texts[0]):
        return texts
    raise _unclear(table, f"it has {first_few(free, 20) or 'no column'} to choose from")


def _is_bookkeeping(column: str) -> bool:
    return bool(words(column)) and _BOOKKEEPING.issuperset(words(column))


def _has_repeats(table: Table, column: str | None) -> bool:
    if column is None or table.holds(column) is not str:
        return True
    return len(set(table.text(column))) < len(table)


def _holds_emotions(table: Table, column: str) -> bool:
    cells = list(filter(None, table.text(column)[:200]))
    return sum(map(is_emotion, cells)) > len(cells) / 2


def _vote_columns(table: Table, numeric: Sequence[str]) -> list[str]:
    """Choose among the columns of numbers by their names and by how they add up."""
    check_limit(table.name, "labels", len(numeric))
    names = np.array(numeric, dtype=object)
    values = np.nan_to_num(np.column_stack([table.loose_numbers(column) for column in numeric]))
    is_known = np.array(list(map(is_emotion, numeric)))
    is_likely = ~np.array(list(map(_is_bookkeeping, numeric)))
    is_likely &= is_known | ~_is_total(values, is_likely)
    is_mostly_known = is_known.sum() > is_likely.sum() / 2
    if len(values) >= _ENOUGH_ROWS:
        is_constant = np.ptp(values, axis=0) == 0
        is_likely &= is_known | ~(is_constant & (is_mostly_known | (values[0] != 0)))

    chosen = _steadiest(values, is_likely, is_known)
    if chosen is None:
        chosen = is_likely
        is_doubtful = is_likely & ~is_known
        if not is_mostly_known and is_likely.any():
            is_doubtful[is_likely] &= _is_unlike_votes(values[:, is_likely])
        if is_doubtful.any():
            raise _unclear(table, f"{first_few(list(names[is_doubtful]))} may or may not be votes")
    if chosen.sum() < 2:
        raise _unclear(table, f"{first_few(numeric)} do not look like votes")
    return list(names[chosen])


def _steadiest(values: Floats, is_likely: Flags, is_known: Flags) -> Flags | None:
    """Return the columns that add up to the same in every row, as votes and shares often do.

    The candidates are the likely columns, the known emotions alone, and the likely columns with
    one other column put in or taken out.
    """
    candidates = [is_likely, is_known]
    if len(values) >= _ENOUGH_ROWS:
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


def _is_unlike_votes(values: Floats) -> Flags:
    """Tell which columns hold fractions, count the rows, or dwarf the other columns."""
    has_fractions = (values != values.round()).any(axis=0)
    counts_rows = (np.diff(values, axis=0) == 1).all(axis=0) & (len(values) >= _ENOUGH_ROWS)
    dwarfs = np.median(values, axis=0) > 10 * max(np.median(values.max(axis=0)), 1)
    return has_fractions | counts_rows | dwarfs


def _unclear(table: Table, reason: str) -> InputError:
    return InputError(
        f"It is not evident which columns of {table.name} hold the votes: {reason}. Name them "
        "with --labels, or learn a ranker from one column with --score."
    )
