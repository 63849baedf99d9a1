"""One way in for every kind of table."""

import json
import re
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow.parquet

from crowdfeel.data.tables.delimited import read_delimited
from crowdfeel.data.tables.label_studio import flatten_tasks, tidy_export
from crowdfeel.data.tables.limits import check_limit, check_shape
from crowdfeel.data.tables.surveys import tidy_survey
from crowdfeel.data.tables.table import Table
from crowdfeel.data.tables.text import read_text
from crowdfeel.data.tables.tidying import tidied
from crowdfeel.errors import InputError, first_line
from crowdfeel.media.finding import VIDEO_SUFFIXES, is_junk

Source: TypeAlias = Path | str | pd.DataFrame | Table

_COMPRESSED = (".gz", ".bz2", ".zst")
_JSON = (".json", ".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm")
_SHEET = re.compile(r"(.+\.xls[xm])#(.+)", re.IGNORECASE)
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".mat", *_WORKBOOKS, *_PARQUET, *_JSON, *_COMPRESSED)


def read_table(source: Source, header: bool = True, keeps_records: bool = False) -> Table:
    """Read a table from a text, Excel, Parquet, JSON or MATLAB file, or take a DataFrame.

    Empty rows and columns are dropped. A column without a name is called ``column N``,
    counting from 1. ``book.xlsx#Votes`` is one sheet of a workbook.

    Args:
        header: Whether the first row of a text file or a sheet names the columns.
        keeps_records: Keep the empty rows of the other formats, where nobody adds one for looks.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        table, is_typed_in = Table(_from_frame(source), "the DataFrame"), False
    else:
        table = _read_file(Path(source).expanduser(), header)
        is_typed_in = _format(Path(source)) not in (*_JSON, *_PARQUET, ".mat")
    check_shape(table.name, *table.frame.shape)
    return tidy_export(tidy_survey(tidied(table, header, keeps_records and not is_typed_in)))


def tables_in(source: Source, keeps_records: bool = False) -> list[Table]:
    """Read one table, or each of those in a folder."""
    folder = as_folder(source)
    if not (sources := table_files(folder) if folder else [source]):
        raise InputError(f"The folder {folder} holds no tables.")
    return [read_table(each, keeps_records=keeps_records) for each in sources]


def table_files(folder: Path) -> list[Path]:
    files = (path for path in folder.iterdir() if not is_junk(path.name))
    return sorted(path for path in files if path.suffix.lower() in TABLE_SUFFIXES)


def as_folder(source: Source) -> Path | None:
    """Return ``source`` as a path if it is a folder."""
    is_folder = isinstance(source, Path | str) and Path(source).expanduser().is_dir()
    return Path(str(source)).expanduser() if is_folder else None


def is_video_file(source: Source | None) -> bool:
    """Tell a path to a video from a table or a folder."""
    return isinstance(source, Path | str) and Path(source).suffix.lower() in VIDEO_SUFFIXES


def _format(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def _read_file(path: Path, header: bool) -> Table:
    sheet = None
    if (chosen := _SHEET.fullmatch(str(path))) and not path.exists():
        path, sheet = Path(chosen[1]), chosen[2]
    if not path.is_file():
        problem = "is a folder, but a table is needed" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}.")
    suffix, decimal_mark = _format(path), None
    try:
        if suffix in (".xls", ".ods", ".numbers", ".zip"):
            raise InputError(f"{path}: {suffix} files are not read. Save it as .xlsx or CSV.")
        if suffix in _WORKBOOKS:
            from crowdfeel.data.tables.workbooks import read_workbook

            frame = read_workbook(path, header, sheet)
        elif suffix == ".mat":
            from crowdfeel.data.tables.matlab import read_mat

            frame = _from_frame(read_mat(path))
        elif suffix in _PARQUET:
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
        raise InputError(f"Cannot read {path} as a table: {first_line(error)}.") from error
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
