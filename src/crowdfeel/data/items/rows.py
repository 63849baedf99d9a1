"""The rows that a model of features predicts for, read as its training rows were."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from crowdfeel.arrays import Floats, Names
from crowdfeel.data.dataset import Columns, Dataset
from crowdfeel.data.items.features import columns_for, feature_frame
from crowdfeel.data.items.matching import stem
from crowdfeel.data.items.naming import item_column, row_names
from crowdfeel.data.tables.clocks import read_seconds, starts_over, window_numbers
from crowdfeel.data.tables.reading import Source, read_table
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few
from crowdfeel.progress import log


def read_feature_rows(
    source: Source,
    features: Sequence[str],
    item: str | None = None,
    columns: Columns | None = None,
    window: float | None = None,
) -> Dataset:
    """Read exactly these features, in this order, with each row as an item of its own.

    Args:
        item: The column that names the rows, if that is not evident. Else they are numbered from 1.
        columns: Those of the training rows. If they had times, so do these, and groups.
        window: Give each row the mean features of its window of this many seconds.
    """
    table, columns = read_table(source, keeps_records=True), columns or Columns()
    sources = columns_for(table, features)
    found = Table(feature_frame(table, sources), table.name)
    values = found.frame[list(map(found.column, features))].set_axis(list(features), axis="columns")
    if len(values) > 1 and len(empty := values.columns[values.isna().all()]):
        log.warning(f"{table.name} has no values for {first_few(empty)}, which the model uses.")
    if item is None and columns.item:
        item = table.find(columns.item)
    item = table.column(item) if item else item_column(table, sources, needs_files=False)
    if item is None and (gap := table.first_gap()):
        log.warning(f"Numbered the items without the empty row above {gap}.")
    rows = Dataset(items=row_names(table, item), features=values)
    if columns.time is None:
        return rows

    recordings = _recordings(table, columns)
    if window is None:
        times = np.full(len(table), np.nan)
        with suppress(InputError):  # The times are only passed on, so they may be absent.
            times = _seconds(table, columns)
        return replace(rows, groups=recordings, times=times)
    times = _checked_seconds(table, columns, recordings, window)
    means = values.groupby([recordings, window_numbers(times, window)]).transform("mean")
    return replace(rows, features=means, groups=recordings, times=times)


def _recordings(table: Table, columns: Columns) -> Names:
    column = table.find(*filter(None, (columns.recording, columns.group)))
    return table.text(column) if column else np.full(len(table), stem(table.name), dtype=object)


def _seconds(table: Table, columns: Columns) -> Floats:
    seconds = read_seconds(table, table.column(str(columns.time)))[0]
    return seconds / 1000 if columns.in_milliseconds else seconds


def _checked_seconds(table: Table, columns: Columns, recordings: Names, window: float) -> Floats:
    reason = f"The model takes the means of {window:g} s of one recording"
    if table.find(str(columns.time)) is None:
        raise InputError(f"{reason}, so {table.name} needs the column {columns.time!r}.")
    times = _seconds(table, columns)
    if (recordings == recordings[0]).all() and (row := starts_over(times)) is not None:
        raise InputError(
            f"{reason}, but {table.place(row)} comes back to an earlier time. "
            "Give each recording a file of its own."
        )
    return times
