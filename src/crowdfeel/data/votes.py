"""Votes, from a wide table with a column for each label or a long one with a row for each vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.columns import find_by_words, image_column, item_column
from crowdfeel.data.dataset import Judgements, Votes
from crowdfeel.data.items import read_items
from crowdfeel.data.label_columns import CHOICE_NAMES, find_label_columns
from crowdfeel.data.labels import is_emotion
from crowdfeel.data.limits import check_limit
from crowdfeel.data.table import Table, folded
from crowdfeel.data.tables import Source, read_table
from crowdfeel.errors import InputError, first_few
from crowdfeel.progress import log

_COUNT_NAMES = ("count", "votes", "n", "n votes", "vote count", "frequency", "freq", "share")


@dataclass(frozen=True)
class _Ballots:
    """A table's votes in one form for both layouts: ``weights[k]`` votes in ``rows[k]``."""

    labels: tuple[str, ...]
    rows: Ints
    choices: Ints
    weights: Floats


def read_votes(
    source: Source,
    *,
    media: Path | str | None = None,
    item: str | None = None,
    labels: Sequence[str] | None = None,
    features: Sequence[str] | None = None,
    group: str | None = None,
    rater: str | None = None,
    time: str | None = None,
) -> Votes:
    """Read how many people chose each label for each item.

    Args:
        source: A table, as a file or a DataFrame.
        media: The folder of the files that the table names. By default they are beside the
            table, or in ``images`` beside it.
        item: The column that names the item.
        labels: The vote columns of a wide table, or the label column of a long one. For a
            ``.mat`` file, names for the columns of its labels.
        features: Names or patterns of the columns to learn from, instead of files.
        group: The column whose values never straddle a split.
        rater: The column that says who gave each vote.
        time: The column with each row's moment, which for a video is in seconds.
    """
    table = read_table(source)
    labels, features = (
        [names] if isinstance(names, str) else names for names in (labels, features)
    )
    if table.name.lower().endswith(".mat"):
        table, labels = _name_mat_labels(table, labels)
        features = features or ["feature_*"]
    others = [table.column(name) for name in (item, group, rater, time) if name]
    if labels:
        columns = table.matching(labels, without=others)
    else:
        columns = _evident_columns(table, item, features, others)

    is_long = len(columns) == 1 or not any(map(table.is_numeric, columns))
    tally = _count_column(table, columns, others) if is_long and not features else None
    items = read_items(
        table,
        media=media,
        item=item,
        features=features,
        group=group,
        time=time,
        taken=[*columns, *filter(None, (rater, tally))],
        merge=is_long or not features or rater is not None,
    )
    ballots = _long_ballots(table, columns) if is_long else _wide_ballots(table, columns)
    if tally:
        ballots = _weighted(ballots, table, tally, items.of_row)
    check_limit(table.name, "cells", len(items) * len(ballots.labels))
    counts = scipy.sparse.coo_array(
        (ballots.weights, (items.of_row[ballots.rows], ballots.choices)),
        shape=(len(items), len(ballots.labels)),
    ).toarray()
    has_shares = not is_long and _are_shares(table, ballots)
    if has_shares or (counts != counts.round()).any():
        counts /= np.maximum(counts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    raters = _judgements(table, rater, ballots, items.of_row) if rater else None
    votes = Votes(**items.fields, labels=ballots.labels, counts=counts, raters=raters)
    return _without_unvoted(votes, table.name)


def _name_mat_labels(table: Table, names: Sequence[str] | None) -> tuple[Table, list[str]]:
    columns = [column for column in table.columns if column.startswith("label_")]
    if len(columns) < 2:
        raise InputError(f"{table.name} needs a matrix 'labels' with a column for each label.")
    if not names or set(names) <= set(columns):
        return table, list(names or columns)
    if len(set(names)) != len(names) or len(names) != len(columns):
        raise InputError(
            f"{table.name} has {len(columns)} labels, so --labels needs {len(columns)} different "
            f"names, but got {first_few(names, 20)}."
        )
    frame = table.frame.rename(columns=dict(zip(columns, names, strict=True)))
    return replace(table, frame=frame), list(names)


def _evident_columns(
    table: Table, item: str | None, features: Sequence[str] | None, others: Sequence[str]
) -> list[str]:
    """Return the label columns, chosen among those that no option has claimed."""
    exact = {table.find(name) for name in features or ()}
    # A pattern such as 'f*' must not take the votes for fear.
    claimed = {
        column
        for column in table.matching(features or ())
        if column in exact or not (is_emotion(column) or folded(column) in CHOICE_NAMES)
    }
    if not item and not image_column(table):
        emotions = list(filter(is_emotion, table.columns))
        item = item_column(table, [*emotions, *filter(None, exact)], needs_files=not features)
    item = item and table.column(item)
    free = [column for column in table.columns if column not in {item, *others} | claimed]
    repeats = item is None or table.holds(item) is not str or table.frame[item].duplicated().any()
    return find_label_columns(table, free, items_repeat=bool(repeats))


def _count_column(table: Table, columns: Sequence[str], others: Sequence[str]) -> str | None:
    """Return the column of a long table that says how many votes each row stands for."""
    free = [column for column in table.columns if column not in (*columns, *others)]
    column = find_by_words(free, _COUNT_NAMES)
    return column if column and len(columns) == 1 and table.is_numeric(column) else None


def _weighted(ballots: _Ballots, table: Table, column: str, items: Ints) -> _Ballots:
    if pd.MultiIndex.from_arrays([items[ballots.rows], ballots.choices]).has_duplicates:
        log.warning("%s: took each row as one vote, and left %r out.", table.name, column)
        return ballots
    return replace(ballots, weights=_vote_numbers(table, column)[ballots.rows])


def _vote_numbers(table: Table, column: str) -> Floats:
    numbers = table.numbers(column, missing_ok=True)
    is_wrong = ~(numbers >= 0) & ~table.is_blank(column)
    table.refuse(is_wrong, column, "votes are numbers from 0 up, or an empty cell for none")
    table.refuse(numbers > 1e12, column, "that is too many to be votes")
    return np.nan_to_num(numbers)


def _wide_ballots(table: Table, columns: Sequence[str]) -> _Ballots:
    _check_labels(columns, table.name)
    numbers = np.column_stack([_vote_numbers(table, column) for column in columns])
    rows, choices = np.nonzero(numbers)
    return _Ballots(tuple(columns), rows, choices, numbers[rows, choices])


def _long_ballots(table: Table, columns: Sequence[str]) -> _Ballots:
    """Count each cell as one vote. With several columns, each is one person's answers."""
    if table.is_numeric(columns[0]):
        codes, values = pd.factorize(table.numbers(columns[0], missing_ok=True), sort=True)
        labels = [np.format_float_positional(value + 0.0, trim="-") for value in values]
    else:
        codes, spellings = pd.factorize(np.concatenate([table.text(name) for name in columns]))
        check_limit(table.name, "labels", len(set(map(folded, spellings))) - 1)
        commonest_last = spellings[np.argsort(np.bincount(codes), kind="stable")]
        spelled = {folded(label): label for label in commonest_last}
        keys = pd.Index(sorted(spelled.keys() - {"", "na", "n/a", "#n/a", "nan", "null"}))
        codes = keys.get_indexer(list(map(folded, spellings)))[codes]
        labels = [spelled[key] for key in keys]
    _check_labels(labels, f"{table.name}, column {columns[0]!r},")
    cells = np.flatnonzero(codes >= 0)
    return _Ballots(tuple(labels), cells % len(table), codes[cells], np.ones(len(cells)))


def _check_labels(labels: Sequence[str], place: str) -> None:
    check_limit(place, "labels", len(labels))
    if len(labels) < 2:
        raise InputError(
            f"{place} has {first_few(labels) or 'nothing'} to vote for, "
            "but at least two labels are needed."
        )
    if len(set(map(folded, labels))) < len(labels):
        raise InputError(f"{place} has labels that differ in case alone: {first_few(labels, 20)}.")


def _are_shares(table: Table, ballots: _Ballots) -> bool:
    """Tell whether whole numbers are percentages, which do not say how many people voted."""
    totals = np.bincount(ballots.rows, ballots.weights)
    totals = totals[totals > 0]
    if not (len(totals) and (np.abs(totals - 100) <= len(ballots.labels) / 2).all()):
        return False
    log.info("%s: every row adds up to 100, so took the votes as percentages.", table.name)
    return True


def _judgements(table: Table, rater: str, ballots: _Ballots, items: Ints) -> Judgements:
    cast = np.flatnonzero(ballots.weights)
    if (ballots.weights[cast] != 1).any():
        row = ballots.rows[cast][(ballots.weights[cast] != 1).argmax()]
        raise InputError(
            f"{table.place(row)} holds more or less than one vote for a label, "
            "but --rater needs each person's own choices."
        )
    rows = ballots.rows[cast]
    return Judgements(
        items[rows], table.take(rows).names(rater), ballots.choices[cast].astype(float)
    )


def _without_unvoted(votes: Votes, name: str) -> Votes:
    has_votes = votes.counts.any(axis=1)
    if not has_votes.any():
        raise InputError(f"No item of {name} has any votes.")
    if has_votes.all():
        return votes
    unvoted = list(votes.items[~has_votes])
    log.warning("Left out %d items with no votes: %s.", len(unvoted), first_few(unvoted))
    return votes.take(np.flatnonzero(has_votes))
