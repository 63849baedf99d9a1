"""Columns of times, and what they count."""

import re
import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from crowdfeel.arrays import Floats
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError
from crowdfeel.names import words

# Times are compared to the microsecond, so that 0.1 + 0.2 is not later than 0.3.
TIME_DECIMALS = 6

WALL_CLOCK = 1e9
"""Larger seconds count from 1970, as no recording lasts thirty years."""

PER_SECOND = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1000),
}
_DATE = r"\d{4}-\d\d-\d\d"
_EXCEL_1970 = 25_569
_CLOCK = r"^(?:(\d+):)?(\d+):(\d+(?:[.,]\d+)?)$"


def read_seconds(table: Table, column: str) -> tuple[Floats, bool]:
    """Return numbers, ``h:mm:ss`` or dates as seconds, and whether their unit is known."""
    if table.is_numeric(column):
        seconds, has_unit = _from_numbers(table.numbers(column), column)
        return seconds.round(TIME_DECIMALS), has_unit
    cells = pd.Series(table.text(column), dtype="str").str.replace(
        r"(\d),(\d)", r"\1.\2", regex=True
    )
    parts = cells.str.extract(_CLOCK).astype(float)
    seconds = (parts[2] + parts[[0, 1]].fillna(0) @ [3600, 60]).to_numpy()
    if np.isnan(seconds).all():
        seconds = _from_dates(cells, table.place(0, column))
    table.refuse(np.isnan(seconds), column, "seconds, h:mm:ss or a date and time are needed")
    return seconds.round(TIME_DECIMALS), True


def window_numbers(times: Floats, window: float) -> Floats:
    """Count the windows from time zero, and return the one that each time lies in."""
    return np.floor((times / window).round(TIME_DECIMALS))


def starts_over(times: Floats) -> int | None:
    """Return the first row that comes back to an earlier time, as a second recording would."""
    series = pd.Series(times)
    is_return = (series.duplicated() & (series.diff() != 0)).to_numpy()
    return int(is_return.argmax()) if is_return.any() else None


def _from_numbers(numbers: Floats, column: str) -> tuple[Floats, bool]:
    """Take the unit from the column's name or else, for a wall clock, from the numbers' size."""
    units = [PER_SECOND[word] for word in words(column) if word in PER_SECOND]
    units += [unit for unit in (10**9, 10**6, 1000, 1) if numbers.min() > WALL_CLOCK * unit]
    if units:
        return numbers / units[0], True
    if 40_000 < numbers.min() < 60_000 and 0 < np.ptp(numbers) < 1:  # Excel counts days.
        return ((numbers - _EXCEL_1970) * 86_400).round(3), True
    return numbers, False


def _from_dates(cells: pd.Series, place: str) -> Floats:
    """Return Unix time. Whether the day or the month comes first matters only if they change."""
    first = next(filter(None, cells), "")
    with warnings.catch_warnings(action="ignore"):  # pandas warns where only one order fits.
        guesses = [guess_datetime_format(first, dayfirst=order) for order in (False, True)]
    forms = ["ISO8601"] if re.match(_DATE, first) else filter(None, guesses)
    moments = (pd.to_datetime(cells, format=form, utc=True, errors="coerce") for form in forms)
    readings = [(each - pd.Timestamp(0, tz="UTC")).dt.total_seconds() for each in moments]
    whole = [reading for reading in readings if reading.notna().all()]
    if len(whole) == 2 and (whole[0] - whole[1]).round().nunique() > 1:
        raise InputError(
            f"{place}: {first!r} may start with the day or the month. Write it as 2024-05-31."
        )
    return (whole or readings)[0].to_numpy() if readings else np.full(len(cells), np.nan)
