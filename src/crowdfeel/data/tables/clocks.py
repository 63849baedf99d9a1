"""Columns of times, and what they count."""

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.data.tables.headings import words
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few

# Times are compared to the microsecond, so that 0.1 + 0.2 is not later than 0.3.
TIME_DECIMALS = 6

WALL_CLOCK = 1e9
"""Larger seconds count from 1970, as no recording lasts thirty years."""

_PER_SECOND = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1000),
}
# The time in the video comes first, since a timestamp beside it is the wall clock's.
_TIME_NAMES = ("videotime", "time", "frametime", "approxtime", "timestamp", "elapsed", "t", "")
_DATE = r"\d{4}-\d\d-\d\d"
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
    """Return numbers, ``h:mm:ss`` or ISO dates as seconds, and whether their unit is known."""
    if table.is_numeric(column):
        numbers = table.numbers(column)
        units = [_PER_SECOND[word] for word in words(column) if word in _PER_SECOND]
        # Unix time shows its unit by its size.
        units += [unit for unit in (10**9, 10**6, 1000, 1) if numbers.min() > WALL_CLOCK * unit]
        return (numbers / (units[0] if units else 1)).round(TIME_DECIMALS), bool(units)
    cells = pd.Series(table.text(column), dtype="str").str.replace(",", ".")
    if cells.str.match(_DATE).all():
        moments = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        seconds = (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    else:
        parts = cells.str.extract(_CLOCK).astype(float)
        seconds = parts[2] + parts[[0, 1]].fillna(0) @ [3600, 60]
    table.refuse(
        seconds.isna().to_numpy(), column, "seconds, h:mm:ss or 2024-05-31 14:00:00 are needed"
    )
    return seconds.to_numpy().round(TIME_DECIMALS), True


def window_numbers(times: Floats, window: float) -> Floats:
    """Count the windows from time zero, and return the one that each time lies in."""
    return np.floor((times / window).round(TIME_DECIMALS))


def starts_over(times: Floats) -> int | None:
    """Return the first row that comes back to an earlier time, as a second recording would."""
    series = pd.Series(times)
    is_return = (series.duplicated() & (series.diff() != 0)).to_numpy()
    return int(is_return.argmax()) if is_return.any() else None
