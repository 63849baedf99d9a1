"""One way in for every kind of table."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow.parquet

from crowdfeel.data.tables.delimited import read_delimited
from crowdfeel.data.tables.label_studio import flatten_tasks, tidy_export
from crowdfeel.data.tables.limits import check_limit, check_shape
from crowdfeel.data.tables.table import Table, folded
from crowdfeel.data.tables.text import read_text
from crowdfeel.errors import InputError
from crowdfeel.media.finding import MEDIA_SUFFIXES
from crowdfeel.progress import log

__all__ = ["Source", "Table", "read_table"]

Source: TypeAlias = Path | str | pd.DataFrame | Table

_COMPRESSED = (".gz", ".bz2", ".zst")
_JSON = (".json", ".jsonl", ".ndjson")
TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".xlsx",
    ".xlsm",
    ".parquet",
    ".mat",
    *_JSON,
    *_COMPRESSED,
)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?")


def read_table(source: Source, header: bool = True) -> Table:
    """Read a table from a text, Excel, Parquet, JSON or MATLAB file, or take a DataFrame.

    Empty rows and columns are dropped. A column without a name is called ``column N``,
    counting from 1.

    Args:
        header: Whether the first row of a text file or a sheet names the columns.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        table = Table(_from_frame(source), "the DataFrame")
    else:
        table = _read_file(Path(source).expanduser(), header)
    check_shape(table.name, *table.frame.shape)
    table = _without_empty_rows(_named(table))
    return tidy_export(_without_summary(_without_repeated_header(table)) if header else table)


def _read_file(path: Path, header: bool) -> Table:
    if not path.is_file():
        problem = "is a folder, but a table is needed" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}.")
    suffix = Path(path.stem if path.suffix.lower() in _COMPRESSED else path).suffix.lower()
    decimal_mark = None
    try:
        if suffix in (".xls", ".ods", ".numbers", ".zip"):
            raise InputError(f"{path}: {suffix} files are not read. Save it as .xlsx or CSV.")
        if suffix in (".xlsx", ".xlsm"):
            from crowdfeel.data.tables.workbooks import read_workbook

            frame = read_workbook(path, header)
        elif suffix == ".mat":
            from crowdfeel.data.tables.matlab import read_mat

            frame = _from_frame(read_mat(path))
        elif suffix in (".parquet", ".pq"):
            frame = _from_frame(_read_parquet(path))
        elif suffix in _JSON:
            frame = _from_frame(_read_json(path, lines=suffix != ".json"))
        else:
            frame, decimal_mark = read_delimited(path, header)
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Keep a part of it.") from error
    except Exception as error:  # Each parser has its own errors for a damaged file.
        reason = str(error).splitlines()[0][:200] if str(error) else type(error).__name__
        raise InputError(f"Cannot read {path} as a table: {reason}") from error
    return Table(frame, str(path), path.parent, decimal_mark)


def _read_parquet(path: Path) -> pd.DataFrame:
    with pyarrow.parquet.ParquetFile(path) as file:
        check_shape(str(path), file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        values = sum(g.column(k).num_values for g in groups for k in range(g.num_columns))
        check_limit(str(path), "cells", values)  # This counts the numbers inside lists too.
        return file.read().to_pandas()


def _read_json(path: Path, lines: bool) -> pd.DataFrame:
    text = read_text(path)
    if lines and not text.lstrip().startswith("["):
        # Making the lines one list in place keeps their numbers right in the parser's messages.
        text = "[" + re.sub(r"}(?=[ \t]*[\r\n]\s*{)", "},", text) + "]"
    records = json.loads(text)
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} is not a table: a list of objects, one for each row, is needed.")
    return pd.DataFrame(flatten_tasks(records))


def _from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Turn an index that says something into columns, and number the rows from 1."""
    is_informative = any(frame.index.names) or frame.index.dtype.kind == "O"
    if is_informative and not frame.columns.isin(frame.index.names).any():
        frame = frame.reset_index(
            names=[name or "" for name in frame.index.names], allow_duplicates=True
        )
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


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


def _without_empty_rows(table: Table) -> Table:
    is_empty = np.ones(len(table), dtype=bool)
    for column in table.columns:
        if not is_empty.any():
            break
        is_empty &= table.is_blank(column)
    if is_empty.all():
        raise InputError(f"{table.name} has no rows of data.")
    return table.take(~is_empty) if is_empty.any() else table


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
