"""Taking out of a table what people leave in and around its data."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from crowdfeel.arrays import Flags
from crowdfeel.data.tables.grids import RULE
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError
from crowdfeel.media.finding import MEDIA_SUFFIXES
from crowdfeel.names import folded
from crowdfeel.progress import log

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?")


def tidied(table: Table, has_header: bool, keeps_empty_rows: bool = False) -> Table:
    """Drop empty rows and columns and, below a header, its repeats and a summary at the foot."""
    table = _named(table)
    if (is_empty := _are_empty(table)).all():
        raise InputError(f"{table.name} has no rows of data.")
    if is_empty.any() and not keeps_empty_rows:
        table = table.take(~is_empty)
    if not has_header:
        return table
    if len(table) > 1 and str(table.frame.iloc[0, 0]) == RULE:
        table = table.take(np.arange(1, len(table)))
    return _without_summary(_without_repeated_header(table))


def _named(table: Table) -> Table:
    """Give each column a name of its own, and drop those with neither a name nor a value."""
    first = str(next(iter(table.frame.columns), ""))
    if Path(first).suffix.lower() in MEDIA_SUFFIXES:
        raise InputError(f"{table.name} starts with {first!r}. Add a row that names the columns.")
    kept: dict[str, int] = {}
    for place, heading in enumerate(table.frame.columns):
        name = str(heading).strip()
        if not name or re.fullmatch(r"Unnamed: \d+(\.\d+)?", name):
            if table.frame.iloc[:, place].map(str, na_action="ignore").fillna("").eq("").all():
                continue
            name = f"column {place + 1}"
        if name in kept:
            raise InputError(f"{table.name} has two columns called {name!r}. Rename one of them.")
        kept[name] = place
    frame = table.frame.iloc[:, list(kept.values())].set_axis(list(kept), axis="columns")
    return replace(table, frame=frame)


def _are_empty(table: Table) -> Flags:
    is_empty = np.ones(len(table), dtype=bool)
    for column in table.columns:
        if not is_empty.any():
            break
        is_empty &= table.is_blank(column)
    return is_empty


def _without_repeated_header(table: Table) -> Table:
    """Drop the headers that are left among the rows where several files were joined."""
    is_header = np.full(len(table), len(table.columns) > 1)
    for column in table.columns:
        if table.holds(column) is not str or not is_header.any():
            return table
        is_header &= table.text(column) == column
    return table.take(~is_header) if 0 < is_header.sum() < len(table) else table


def _without_summary(table: Table) -> Table:
    """Drop the rows of totals or means that people add at the foot of a sheet."""
    first, end = table.frame.iloc[:, 0], len(table)
    while end > 2 and _SUMMARY.fullmatch(folded(str(first.iloc[end - 1]))):
        end -= 1
    if end == len(table):
        return table
    # An item may have such a name too, so the numbers must bear it out.
    for column in table.columns[1:]:
        numbers = np.nan_to_num(table.loose_numbers(column))
        total = numbers[:end].sum()
        if total and np.isclose(numbers[end], [total, total / end], rtol=0.02).any():
            log.warning("%s sums up the rows above, and was left out.", table.place(end))
            return table.take(np.arange(end))
    return table
