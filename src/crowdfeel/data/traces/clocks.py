"""Columns of times, and what they count."""

import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.data.tables.headings import words
from crowdfeel.data.tables.table import Table
from crowdfeel.data.traces.trace import TIME_DECIMALS
from crowdfeel.errors import InputError, first_few

_PER_SECOND = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1000),
}
# The time in the video comes first, since a timestamp beside it is the wall clock's.
_TIME_NAMES = ("videotime", "time", "frametime", "approxtime", "timestamp", "elapsed", "t", "")
_CLOCK = r"^(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)$"


def find_time(table: Table) -> str | None:
    """Return the column that evidently holds times, such as ``time``, ``t_ms`` or ``Seconds``."""
    bare = {
        "".join(word for word in words(column) if word not in {*_PER_SECOND, "in"}): column
        for column in reversed(table.columns)
        if words(column)
    }
    return next((bare[name] for name in _TIME_NAMES if name in bare), None)


def time_column(table: Table, name: str | None) -> str:
    """Return the column with this name, or else the evident one, or say that there is none."""
    if column := (name and table.find(name)) or find_time(table):
        return column
    raise InputError(
        f"No column of {table.name} evidently holds the time. Name it with --time. "
        f"They are {first_few(table.columns, 20)}."
    )


def read_seconds(table: Table, column: str) -> tuple[Floats, bool]:
    """Return a column of numbers or of ``h:mm:ss`` as seconds, and whether its unit is known."""
    if table.is_numeric(column):
        units = [_PER_SECOND[word] for word in words(column) if word in _PER_SECOND]
        seconds = table.numbers(column) / (units[0] if units else 1)
        return seconds.round(TIME_DECIMALS), bool(units)
    parts = pd.Series(table.text(column), dtype="str").str.replace(",", ".").str.extract(_CLOCK)
    table.refuse(parts[2].isna().to_numpy(), column, "seconds or h:mm:ss are needed")
    return (parts.astype(float).fillna(0).to_numpy() @ [3600, 60, 1]).round(TIME_DECIMALS), True


def starts_over(times: Floats) -> int | None:
    """Return the first row that comes back to an earlier time, as a second recording would."""
    series = pd.Series(times)
    is_return = (series.duplicated() & (series.diff() != 0)).to_numpy()
    return int(is_return.argmax()) if is_return.any() else None
