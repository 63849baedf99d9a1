"""Traces in a plain table: a time column, and a column or rows for each annotator."""

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.data.items.matching import stem
from crowdfeel.data.items.reading import ItemOptions
from crowdfeel.data.tables.headings import find_by_words, is_identifier, words
from crowdfeel.data.tables.table import Table
from crowdfeel.data.traces.clocks import read_seconds, starts_over, time_column
from crowdfeel.data.traces.trace import TIME_DECIMALS, Trace
from crowdfeel.errors import InputError, first_few

RECORDING_NAMES = (
    *("recording", "recording id", "video", "video id", "video name", "clip", "clip id"),
    *("file", "filename", "file name", "input", "media", "stimulus", "item"),
    *("session", "session id"),
)
_RATER_NAMES = (
    *("rater", "rater id", "annotator", "annotator id", "coder", "observer"),
    *("participant", "participant id", "subject", "subject id"),
)
_NOT_RATINGS = {"frame", "frames", "time", "timestamp", "seconds", "ms", "id", "fold", "std", "sd"}
_SUMMARIES = {"mean", "average", "avg", "median", "sum", "total", "gold", "consensus"}
_QUALITIES = {
    *("arousal", "valence", "dominance", "liking", "engagement", "tension", "intensity"),
    *("interest", "stress", "fun", "frustration", "challenge", "fear", "power", "expectation"),
}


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
    traces = []
    for (name, who), rows in owners.groupby(["recording", "rater"]).indices.items():
        if (row := starts_over(seconds[rows])) is not None:
            raise InputError(
                f"{table.place(rows[row], time)} comes back to an earlier time. If the file holds "
                "several recordings or annotators, name their columns with --item and --rater."
            )
        for column, values in ratings.items():
            edges, held = _steps(seconds[rows], values[rows])
            traces.append(
                Trace(
                    file=table.name,
                    names=(name,),
                    annotator=who or column,
                    quality=_quality(column),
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


def _quality(column: str) -> str | None:
    return next((word for word in words(column.rstrip("0123456789")) if word in _QUALITIES), None)


def _rating_columns(table: Table, free: list[str], score: str | None) -> list[str]:
    columns = [
        column
        for column in free
        if table.is_numeric(column)
        and not is_identifier(column)
        and not _NOT_RATINGS & {*words(column)}
    ]
    if score:
        if table.find(score) is None and (quality := _quality(score)) and words(score) == [quality]:
            # Columns that are called after annotators do not say what was rated.
            fitting = [column for column in columns if _quality(column) == quality]
            if fitting or not any(map(_quality, columns)):
                return fitting or columns
        return table.matching([score], without=set(table.columns) - set(columns))
    if not columns:
        raise InputError(f"{table.name} has no column of ratings beside its times.")
    if value := find_by_words(columns, ("value", "rating", "score")):
        return [value]
    return [column for column in columns if not _SUMMARIES & {*words(column)}] or columns


def _steps(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Average the rows of one time, and hold the last as long as the others usually are."""
    means = pd.Series(values).groupby(times).mean()
    starts = means.index.to_numpy()
    step = np.median(np.diff(starts)) if len(starts) > 1 else 1.0
    return np.append(starts, starts[-1] + step).round(TIME_DECIMALS), means.to_numpy()
