"""Votes, from a wide table with a column for each label or a long one with a row for each vote."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements, Votes
from crowdfeel.data.items.reading import ItemOptions, read_items
from crowdfeel.data.items.stacking import ANSWER, by_picture, pictures_in_headings
from crowdfeel.data.labels import BASIC_EMOTIONS, is_emotion
from crowdfeel.data.tables.limits import check_limit
from crowdfeel.data.tables.reading import Source, read_table
from crowdfeel.data.tables.table import Table, is_pattern
from crowdfeel.data.votes.ballots import Ballots, wide_ballots
from crowdfeel.data.votes.choices import long_ballots
from crowdfeel.data.votes.columns import label_columns
from crowdfeel.data.votes.tallies import check_rows_are_votes, count_column, tallied
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.names import listed
from crowdfeel.progress import log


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
        labels: The vote columns of a wide table, or the label column of a long one, or the
            answers in it that count. For a ``.mat`` file, names for the columns of its labels.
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
    table, columns, wanted = _layout(table, labels, item, features, others)

    is_long = len(columns) == 1 or not any(map(table.is_numeric, columns))
    free = [column for column in table.columns if column not in (*columns, *others, *features)]
    tally = count_column(table, free, columns[0]) if len(columns) == 1 else None
    # The votes for an emotion that --labels leaves out would give the others' away.
    if any(map(is_emotion, columns)):
        giveaways = list(filter(is_emotion, table.columns))
        options = replace(options, answers=BASIC_EMOTIONS, giveaways=giveaways)
    items, of_row = read_items(
        table,
        options,
        taken=[*columns, *filter(None, (rater, tally))],
        merge=is_long or not features or rater is not None,
    )
    ballots = long_ballots(table, columns, wanted) if is_long else wide_ballots(table, columns)
    if tally:
        ballots = tallied(ballots, table, tally, of_row)
    elif is_long:
        check_rows_are_votes(ballots, table, of_row, items.left_out)
    counts = _count(ballots, of_row, table.name)
    raters = _judgements(table, rater, ballots, of_row) if rater else None
    items = replace(items, raters=raters, options=options.to_repeat() | {"labels": labels})
    votes = Votes(**vars(items), labels=ballots.labels, counts=counts)
    return _without_unvoted(votes, table.name)


def _layout(
    table: Table, labels: list[str], item: str | None, features: list[str], others: list[str]
) -> tuple[Table, list[str], list[str]]:
    """Return the table to read, its columns of votes, and the answers to keep if not all."""
    # A name that is neither a column nor a pattern is one of a long table's answers.
    are_answers = len(labels) > 1 and not any(table.find(n) or is_pattern(n) for n in labels)
    wanted, columns = (labels, []) if are_answers else ([], table.matching(labels, without=others))
    if not features and (pictures := pictures_in_headings(columns or table.columns)):
        return by_picture(table, pictures, others), [ANSWER], wanted
    columns = columns or label_columns(table, item, features, others)
    if wanted and len(columns) > 1:
        raise table.lacks(wanted[0])
    return table, columns, wanted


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
    log.warning(f"Left out {counted(len(unvoted), 'item')} with no votes: {first_few(unvoted)}.")
    return votes.take(np.flatnonzero(has_votes))
