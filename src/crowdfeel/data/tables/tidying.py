"""Finding a table among what people leave in and around it: titles, empty rows and totals."""

import itertools
import re
import statistics
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from crowdfeel.arrays import Flags, Ints
from crowdfeel.data.tables.cells import NUMBER
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import EmptyTableError, InputError
from crowdfeel.media.finding import MEDIA_SUFFIXES
from crowdfeel.names import folded
from crowdfeel.progress import note

SAMPLE_ROWS = 50
"""How many rows are looked at to learn a file's layout."""

RULE = "%%%%%%"
"""CARMA and DARMA write their settings, then a header, and then a row of this."""

_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?")


def count_filled(row: Sequence[str]) -> int:
    """Count the cells of a row that are not empty."""
    return sum(map(bool, row))


def first_row(sample: list[list[str]], name: str) -> int:
    """Return the place among a file's first rows at which its table starts."""
    filled = {
        place: count_filled(row)
        for place, row in enumerate(sample)
        if any(row) and not (row[0].startswith(("# ", "//")) and count_filled(row) == 1)
    }
    if not filled:
        raise EmptyTableError(f"{name} is empty.")
    if ruled := [place for place in filled if sample[place][0] == RULE]:
        return max(ruled[0] - 1, 0)
    typical = statistics.median_high(filled.values())
    # A header is one cell short where it does not name a saved index.
    places = [place for place, size in filled.items() if size >= max(typical - 1, min(typical, 2))]
    for place, below in itertools.pairwise(places):
        has_numbers = any(re.match(NUMBER, cell.replace(",", ".")) for cell in sample[below])
        is_comment = sample[place][0] == "#" or sample[place][0].startswith("# ")
        is_title = filled[below] > filled[place] and sample[place][0] != ""
        if has_numbers or not (is_title or is_comment):
            return place
    return places[-1]


def text_frame(columns: Sequence[pa.Array], names: Sequence[str], rows: Ints) -> pd.DataFrame:
    """Join columns of text into a frame whose index holds the rows' numbers in the file."""
    frame = pa.table(list(columns), names=list(map(str, range(len(columns))))).to_pandas()
    return frame.set_axis(list(names), axis="columns").set_axis(rows)


def tidied(table: Table, keeps_empty_rows: bool = False) -> Table:
    """Drop empty rows and columns and, below a header, its repeats and a summary at the foot."""
    table = _named(table)
    if (is_empty := _are_empty(table)).all():
        raise EmptyTableError(f"{table.name} has no rows of data.")
    if is_empty.any() and not keeps_empty_rows:
        table = table.take(~is_empty)
    if not table.has_header:
        return table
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
            note(f"{table.place(end)} sums up the rows above, and was left out.")
            return table.take(np.arange(end))
    return table
