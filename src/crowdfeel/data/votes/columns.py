"""Which columns hold the votes, where the user has not said. When in doubt, we ask."""

from collections.abc import Sequence

from crowdfeel.data.items.naming import item_column
from crowdfeel.data.labels import is_emotion
from crowdfeel.data.tables.headings import find_by_words, is_identifier, is_person
from crowdfeel.data.tables.table import Table
from crowdfeel.data.votes.sifting import is_bookkeeping, unclear, vote_columns
from crowdfeel.errors import first_few
from crowdfeel.names import folded

_CHOICE_NAMES = ("label", "emotion", "choice", "vote", "answer", "response", "sentiment", "feeling")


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
    likely = [column for column in numeric if not is_bookkeeping(column)]
    choice = find_by_words(used, _CHOICE_NAMES)
    is_long = choice and _has_repeats(table, item) and sum(map(is_emotion, likely)) < 2
    if len(likely) > 1 and not is_long:
        has_people = any(map(is_person, table.columns))
        return vote_columns(table, numeric, has_people and _has_repeats(table, item))
    if choice:
        return [choice]

    texts = [column for column in used if column not in numeric and not is_bookkeeping(column)]
    emotional = [column for column in texts if _holds_emotions(table, column)]
    if len(emotional) == 1:
        return emotional
    if len(texts) == 1 and not numeric and _has_repeats(table, texts[0]):
        return texts
    raise unclear(table, f"it has {first_few(free, 20) or 'no column'} to choose from")


def _has_repeats(table: Table, column: str | None) -> bool:
    if column is None or table.holds(column) is not str:
        return True
    return len(set(table.text(column))) < len(table)


def _holds_emotions(table: Table, column: str) -> bool:
    cells = list(filter(None, table.text(column)[:200]))
    return sum(map(is_emotion, cells)) > len(cells) / 2
