"""Long tables in which a row stands for many votes, as a pivot table's does."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints
from crowdfeel.data.tables.headings import is_identifier, is_person
from crowdfeel.data.tables.table import Table
from crowdfeel.data.votes.ballots import Ballots, vote_numbers
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import words
from crowdfeel.progress import log

_COUNT_WORDS = {
    *("count", "counts", "votes", "n", "frequency", "share", "percent", "percentage"),
    *("voters", "people", "respondents", "responses", "answers", "raters", "participants"),
}
_FILLERS = {"number", "num", "of", "total", "sum", "vote"}
_ENOUGH_ITEMS = 10


def count_column(table: Table, free: Sequence[str], label: str) -> str | None:
    """Return the column whose name says that it counts votes, as ``n_faces`` does not."""
    for column in free:
        own = set(words(column)) - _FILLERS - set(words(label))
        is_pivot = words(column)[:2] == ["count", "of"]
        if (is_pivot or (own and own <= _COUNT_WORDS)) and table.is_numeric(column):
            return column
    return None


def tallied(ballots: Ballots, table: Table, column: str, item_of_row: Ints) -> Ballots:
    """Weight the rows by a column of counts, unless that only describes rows of single votes."""
    weights = pd.Series(vote_numbers(table, column)[ballots.rows])
    items = item_of_row[ballots.rows]
    repeats = weights.groupby([items, ballots.choices]).transform("size")
    describes_votes = (repeats > 1).any() and (
        any(map(is_person, table.columns))
        or (weights == repeats).all()
        or (weights.groupby(items).nunique() == 1).all()
    )
    if describes_votes or pd.Index(items).is_unique:
        log.warning(f"{table.name}: took each row as one vote, and left {column!r} out.")
        return ballots
    return replace(ballots, weights=weights.to_numpy())


def check_rows_are_votes(
    ballots: Ballots, table: Table, item_of_row: Ints, left_out: Sequence[str]
) -> None:
    """Refuse a table that lists the labels of each item alike, since its votes are elsewhere."""
    numbers = [
        column
        for column in left_out
        if table.is_numeric(column) and not (is_identifier(column) or table.is_blank(column).all())
    ]
    if not numbers or len(ballots.rows) == 0:
        return
    votes = pd.Series(ballots.weights).groupby([item_of_row[ballots.rows], ballots.choices]).sum()
    by_item = votes.groupby(level=0).agg(["size", "nunique"])
    is_level = (by_item["size"] > 1) & (by_item["nunique"] == 1)
    is_complete = is_level & (by_item["size"] == len(ballots.labels))
    # Two voters who differ give level votes too, but hardly on every item.
    never_agree = votes.max() == 1 and np.count_nonzero(is_level) >= 3 * _ENOUGH_ITEMS
    if never_agree or (is_complete.mean() > 0.9 and ballots.weights.size >= _ENOUGH_ITEMS):
        raise InputError(
            f"{table.name} lists each item's labels equally often, so its rows are not votes. If "
            f"{first_few(numbers)} holds the votes or the strength of each, rename it to 'count'."
        )
