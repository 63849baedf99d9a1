"""Votes, from a wide table with a column for each label or a long one with a row for each vote."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements, Votes
from crowdfeel.data.items.reading import ItemOptions, read_items
from crowdfeel.data.tables.headings import find_by_words, listed
from crowdfeel.data.tables.limits import check_limit
from crowdfeel.data.tables.reading import Source, read_table
from crowdfeel.data.tables.table import Table
from crowdfeel.data.votes.ballots import Ballots, long_ballots, tallied, wide_ballots
from crowdfeel.data.votes.columns import label_columns
from crowdfeel.errors import InputError, first_few
from crowdfeel.progress import log

_COUNT_NAMES = ("count", "votes", "n", "n votes", "vote count", "frequency", "share", "percent")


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
            table, or in ``images`` beside it. A Parquet file from `embed` can stand in for them.
        item: The column that names the item.
        labels: The vote columns of a wide table, or the label column of a long one. For a
            ``.mat`` file, names for the columns of its labels.
        features: Names or patterns of the columns to learn from, instead of files.
        group: The column whose values never straddle a split.
        rater: The column that says who gave each vote.
        time: The column with each row's moment, which for a video is in seconds.
    """
    table = read_table(source)
    options = ItemOptions(media=media, item=item, features=features, group=group, time=time)
    labels, features = listed(labels), options.features_in(table)
    if table.is_mat:
        table, labels = _name_mat_labels(table, labels)
    others = [table.column(name) for name in (item, group, rater, time) if name]
    if labels:
        columns = table.matching(labels, without=others)
    else:
        columns = label_columns(table, item, features, others)

    is_long = len(columns) == 1 or not any(map(table.is_numeric, columns))
    tally = _count_column(table, columns, [*others, *features]) if is_long else None
    items, of_row = read_items(
        table,
        options,
        taken=[*columns, *filter(None, (rater, tally))],
        merge=is_long or not features or rater is not None,
    )
    ballots = long_ballots(table, columns) if is_long else wide_ballots(table, columns)
    if tally:
        ballots = tallied(ballots, table, tally, of_row)
    counts = _count(ballots, of_row, table.name)
    raters = _judgements(table, rater, ballots, of_row) if rater else None
    votes = Votes(**vars(replace(items, raters=raters)), labels=ballots.labels, counts=counts)
    return _without_unvoted(votes, table.name)


def _name_mat_labels(table: Table, names: Sequence[str]) -> tuple[Table, list[str]]:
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


def _count_column(table: Table, columns: Sequence[str], others: Sequence[str]) -> str | None:
    """Return the column of a long table that says how many votes each row stands for."""
    free = [column for column in table.columns if column not in (*columns, *others)]
    column = find_by_words(free, _COUNT_NAMES)
    return column if column and len(columns) == 1 and table.is_numeric(column) else None


def _count(ballots: Ballots, of_row: Ints, name: str) -> Floats:
    shape = of_row.max() + 1, len(ballots.labels)
    check_limit(name, "cells", math.prod(shape))
    counts = np.zeros(shape)
    np.add.at(counts, (of_row[ballots.rows], ballots.choices), ballots.weights)
    if ballots.are_shares(of_row):
        log.info("%s holds shares or percentages, so the number of voters is unknown.", name)
        totals = counts.sum(axis=1, keepdims=True)
        np.divide(counts, totals, out=counts, where=totals > 0)
    return counts


def _judgements(table: Table, rater: str, ballots: Ballots, items: Ints) -> Judgements:
    if (is_tally := ballots.weights != 1).any():
        raise InputError(
            f"{table.place(ballots.rows[is_tally.argmax()])} gives a label other than one vote, "
            "but --rater needs each person's own choices."
        )
    raters = table.take(ballots.rows).names(rater)
    return Judgements(items[ballots.rows], raters, ballots.choices.astype(float))


def _without_unvoted(votes: Votes, name: str) -> Votes:
    has_votes = votes.counts.any(axis=1)
    if not has_votes.any():
        raise InputError(f"No item of {name} has any votes.")
    if has_votes.all():
        return votes
    unvoted = list(votes.items[~has_votes])
    log.warning("Left out %d items with no votes: %s.", len(unvoted), first_few(unvoted))
    return votes.take(np.flatnonzero(has_votes))
