"""Traces in a plain table: a time column, and a column or rows for each annotator."""

import re

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.data.items.matching import stem
from crowdfeel.data.items.reading import ItemOptions
from crowdfeel.data.tables.clocks import TIME_DECIMALS, read_seconds, starts_over, time_column
from crowdfeel.data.tables.headings import PEOPLE, find_by_words, is_identifier, quality_in
from crowdfeel.data.tables.table import Table
from crowdfeel.data.traces.trace import Trace
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded, words

RECORDING_NAMES = (
    *("recording", "recording id", "video", "video id", "video name", "clip", "clip id"),
    *("file", "filename", "file name", "input", "media", "stimulus", "item"),
    *("session", "session id", "player", "player id"),
)
_RATER_NAMES = [name + suffix for name in PEOPLE for suffix in ("", " id")]
_NOT_RATINGS = {
    *("frame", "frames", "time", "timestamp", "seconds", "ms", "start", "end", "onset", "offset"),
    *("duration", "button", "id", "fold", "std", "sd"),
}
_VALUES = ("value", "rating", "score")
_WHAT_IT_HOLDS = re.compile(
    r"[-_ .](arousal|valence|traces?|ratings?|annotations?)$", re.IGNORECASE
)
_SUMMARIES = {"mean", "average", "avg", "median", "sum", "total", "gold", "consensus"}


def read_plain(
    table: Table, options: ItemOptions, *, score: str | None, rater: str | None
) -> list[Trace]:
    """Return a trace for each annotator and recording.

    Args:
        options: Its ``time``, ``item`` and ``group`` count if the table has such columns.
        score: The columns that hold the ratings. By default all that could.
        rater: The column that says whose each row is.
    """
    time = time_column(table, options.time)
    rater = rater and table.column(rater)
    free = [column for column in table.columns if column not in (time, rater)]
    recording = recording_column(table, options)
    rater = rater or find_by_words([c for c in free if c != recording], _RATER_NAMES)
    aside = {recording, rater, options.group and table.find(options.group)}
    columns = _rating_columns(table, [c for c in free if c not in aside], score)
    if rater and len(columns) > 1:
        raise InputError(
            f"{table.name} has a row for each {rater!r}, but several columns of numbers: "
            f"{first_few(columns)}. Choose one with --score."
        )

    seconds, has_unit = read_seconds(table, time)
    ratings = {column: table.numbers(column, missing_ok=True) for column in columns}
    owners = pd.DataFrame(
        {
            "recording": table.names(recording) if recording else stem(table.name),
            "rater": table.names(rater) if rater else "",
        },
        index=range(len(table)),
    )
    is_anonymous = len(columns) == 1 and _names_no_one(columns[0])
    traces = []
    for (name, who), rows in owners.groupby(["recording", "rater"]).indices.items():
        if (row := starts_over(seconds[rows])) is not None:
            raise InputError(
                f"{table.place(rows[row], time)} comes back to an earlier time. If the file holds "
                "several recordings or annotators, name their columns with --item and --rater: "
                f"it has {first_few(table.columns, 10)}."
            )
        for column, values in ratings.items():
            edges, held = _steps(seconds[rows], values[rows])
            traces.append(
                Trace(
                    file=table.name,
                    names=tuple(dict.fromkeys([name, _WHAT_IT_HOLDS.sub("", name)])),
                    annotator=who or (stem(table.name) if is_anonymous else column),
                    quality=quality_in(column),
                    edges=edges,
                    values=held,
                    is_named=bool(recording),
                    has_unit=has_unit,
                )
            )
    return [trace for trace in traces if len(trace.ratings)]


def recording_column(table: Table, options: ItemOptions) -> str | None:
    """Return the column that says which recording each row of a trace is about."""
    item, group = (name and table.find(name) for name in (options.item, options.group))
    return item or find_by_words(table.columns, RECORDING_NAMES) or group or None


def _names_no_one(column: str) -> bool:
    """Under a heading such as ``arousal``, each file may be on another person's scale."""
    return folded(column) in (quality_in(column), *_VALUES)


def _rating_columns(table: Table, free: list[str], score: str | None) -> list[str]:
    columns = [
        column
        for column in free
        if table.is_numeric(column)
        and not is_identifier(column)
        and not _NOT_RATINGS & {*words(column)}
    ]
    if score:
        quality = quality_in(score)
        if table.find(score) is None and words(score) == [quality]:
            # Columns that are called after annotators do not say what was rated.
            fitting = [column for column in columns if quality_in(column) == quality]
            if fitting or not any(map(quality_in, columns)):
                return fitting or columns
        return table.matching([score], without=set(table.columns) - set(columns))
    if not columns:
        raise InputError(f"{table.name} has no column of ratings beside its times.")
    if table.columns[0] == "Second" and table.columns[3:] in (["B"], ["Button"]):
        raise InputError(
            f"{table.name} holds DARMA's two axes, {first_few(table.columns[1:3])}. "
            "Choose one with --score."
        )
    if value := find_by_words(columns, _VALUES):
        return [value]
    columns = list(filter(quality_in, columns)) or columns
    return [column for column in columns if not _SUMMARIES & {*words(column)}] or columns


def _steps(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Average the rows of one time, and hold the last as long as the others usually are."""
    means = pd.Series(values).groupby(times).mean()
    starts = means.index.to_numpy()
    step = np.median(np.diff(starts)) if len(starts) > 1 else 1.0
    return np.append(starts, starts[-1] + step).round(TIME_DECIMALS), means.to_numpy()
