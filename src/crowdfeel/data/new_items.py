"""The items that a model is to predict for, read as its training items were."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Names
from crowdfeel.data.dataset import Dataset
from crowdfeel.data.files import stem
from crowdfeel.data.inference.columns import categories_in, feature_columns, item_column
from crowdfeel.data.items import feature_frame, read_items, row_names
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import DECIMAL_MARKS, Options
from crowdfeel.data.tables.clocks import read_seconds, starts_over, window_numbers
from crowdfeel.data.tables.reading import Source, read_table, sources_in
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.picture import Picture
from crowdfeel.progress import note


def tables_as_written(
    paths: Iterable[str], encoding: str | None, decimal: str | None
) -> Iterator[Table]:
    """Yield the tables at these paths, read with the code page and the decimal mark given."""
    for source in (source for path in paths for source in sources_in(path)):
        table = read_table(source, keeps_records=True, encoding=encoding)
        yield replace(table, decimal_mark=DECIMAL_MARKS.get(decimal or ""))


def read_pictures(source: Source) -> list[Picture]:
    """Read the images that a table lists, or holds as Hugging Face data sets do."""
    table = read_table(source)
    try:
        layout = Layout(item=item_column(table, (), needs_files=True))
    except InputError:
        raise InputError(
            f"This model looks at pictures, and {table.name} has no one column of images or of "
            "their names. Give the image files or their folder instead."
        ) from None
    return read_items(table, layout, Options(), merge=False)[0].pictures or []


def feature_names(source: Source, patterns: Sequence[str]) -> list[str]:
    """Return the features that these names and patterns stand for in a table."""
    columns = feature_columns(table := read_table(source), patterns)
    return list(feature_frame(table, columns, categories_in(table, columns)))


def read_feature_rows(
    source: Source, features: Sequence[str], item: str | None = None, layout: Layout | None = None
) -> Dataset:
    """Read exactly these features, in this order, with each row as an item of its own.

    Args:
        item: The column that names the rows, if that is not evident. Else they are numbered from 1.
        layout: That of the training rows. If they had times, so do these, and groups. If they were
            the means of windows, each row gets the means of its own.
    """
    table, layout = read_table(source, keeps_records=True), layout or Layout()
    table = table.with_usual_commas(layout.decimal_commas)
    sources, categories = columns_for(table, features)
    values = in_order(feature_frame(table, sources, categories), features, table.name)
    if len(values) > 1 and len(empty := values.columns[values.isna().all()]):
        note(f"{table.name} has no values for {first_few(empty)}, which the model uses.")
    item = table.column(item) if item else table.find(layout.item) or item_column(table, sources)
    if item is None and (gap := table.first_gap()):
        note(f"Numbered the items without the empty row above {gap}.")
    rows = Dataset(items=row_names(table, item), features=values)
    if layout.time is None:
        return rows

    column = table.find(layout.recording, layout.group)
    recordings = table.text(column) if column else np.full(len(table), stem(table.name), object)
    if (window := layout.options.get("window")) is None:
        times = np.full(len(table), np.nan)
        with suppress(InputError):  # The times are only passed on, so they may be absent.
            is_timed = ~table.is_blank(table.column(layout.time))
            if is_timed.any():
                times[is_timed] = _seconds(table.take(is_timed), layout)
        return replace(rows, groups=recordings, times=times)
    times = _checked_seconds(table, layout, recordings, window)
    means = values.groupby([recordings, window_numbers(times, window)]).transform("mean")
    return replace(rows, features=means, groups=recordings, times=times)


def columns_for(table: Table, features: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    """Return the columns that hold a model's features, and the values of its categories."""
    sources, categories = {}, dict[str, list[str]]()
    for name in features:
        sources[name] = table.find(name, name.rpartition("[")[0])
        if sources[name] is None and (condition := table.condition(name)):
            sources[name] = condition[0]
            categories.setdefault(condition[0], []).append(condition[1])
    if missing := [name for name, column in sources.items() if column is None]:
        raise InputError(f"{table.name} lacks features that the model needs: {first_few(missing)}.")
    columns = list(dict.fromkeys(filter(None, sources.values())))
    # The start of a longer vector would mean something else.
    given = table.matches("feature_*") if table.name.lower().endswith(".mat") else columns
    filled = [int(table.is_blank(c).argmin()) for c in given if table.holds(c) is list]
    width = feature_frame(table.take(np.unique([0, *filled])), given, categories).shape[1]
    if width != len(features):
        raise InputError(
            f"{table.name} has {width} features, but the model was trained on {len(features)}. "
            "Make them in the same way as for training."
        )
    return columns, categories


def in_order(given: pd.DataFrame, features: Sequence[str], name: str) -> pd.DataFrame:
    """Return a model's features. A value that a category never has here is 0 in every row."""
    table, columns = Table(given, name), {}
    shown = {column.partition("=")[0]: column for column in table.columns if "=" in column}
    for feature in features:
        if column := table.find(feature):
            columns[feature] = given[column]
        elif sibling := shown.get(feature.partition("=")[0]):
            columns[feature] = given[sibling] * 0
    if missing := [feature for feature in features if feature not in columns]:
        raise InputError(f"{name} lacks features that the model needs: {first_few(missing)}.")
    return pd.DataFrame(columns)


def _seconds(table: Table, layout: Layout) -> Floats:
    seconds = read_seconds(table, table.column(str(layout.time)))[0]
    return seconds / 1000 if layout.in_milliseconds else seconds


def _checked_seconds(table: Table, layout: Layout, recordings: Names, window: float) -> Floats:
    reason = f"The model takes the means of {window:g} s of one recording"
    if table.find(layout.time) is None:
        raise InputError(f"{reason}, so {table.name} needs the column {layout.time!r}.")
    times = _seconds(table, layout)
    if (recordings == recordings[0]).all() and (row := starts_over(times)) is not None:
        raise InputError(
            f"{reason}, but {table.place(row)} comes back to an earlier time. "
            "Give each recording a file of its own."
        )
    return times
