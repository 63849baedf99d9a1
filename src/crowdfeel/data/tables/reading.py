"""One way in for every kind of table."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow.parquet

from crowdfeel.data.tables.delimited import read_delimited, read_text
from crowdfeel.data.tables.table import LIMITS, Table, check_limit, check_shape
from crowdfeel.data.tables.tidying import tidied
from crowdfeel.errors import InputError, first_few, first_line
from crowdfeel.media.finding import VIDEO_SUFFIXES, is_junk
from crowdfeel.progress import note
from crowdfeel.study.storage import is_study


@runtime_checkable
class Frame(Protocol):
    """A table of another library, such as a Polars frame or a Hugging Face ``Dataset``."""

    def to_pandas(self) -> pd.DataFrame: ...


Source: TypeAlias = Path | str | pd.DataFrame | Frame | Table

_COMPRESSED = (".gz", ".bz2", ".zst")
_JSON = (".json", ".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SHEET = re.compile(r"(.+\.(?:xls[xmb]?|ods))#(.+)", re.IGNORECASE)
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".mat", *_WORKBOOKS, *_PARQUET, *_JSON, *_COMPRESSED)


def read_table(
    source: Source, header: bool = True, keeps_records: bool = False, encoding: str | None = None
) -> Table:
    """Read a table from a text, Parquet, JSON or MATLAB file or a workbook, or take a frame.

    Empty rows and columns are dropped. A column without a name is called ``column N``,
    counting from 1. ``book.xlsx#Votes`` is one sheet of a workbook.

    Args:
        header: Whether the first row of a text file or a sheet names the columns.
        keeps_records: Keep the empty rows of the other formats, where nobody adds one for looks.
        encoding: That of a text or JSON file, if it is not Unicode or Windows-1252.
    """
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame | Frame):
        table = _from_frame(_as_pandas(source), "the DataFrame")
    elif isinstance(source, str | Path):
        table = _read_file(Path(source).expanduser(), header, encoding)
        keeps_records &= _format(Path(source)) in (*_JSON, *_PARQUET, ".mat")
    else:
        raise InputError(f"Expected a path or a DataFrame, but got a {type(source).__name__}.")
    check_shape(table.name, *table.frame.shape)
    return tidied(table, keeps_records)


def sources_in(source: Source) -> list[Source]:
    """Return the tables in a folder, or any other source alone."""
    if (folder := as_folder(source)) is None:
        return [source]
    # A name that starts with ~$ is the lock of a workbook that is open.
    own = (path for path in folder.iterdir() if not (is_junk(path.name) or path.name[:2] == "~$"))
    if not (files := sorted(path for path in own if _format(path) in TABLE_SUFFIXES)):
        raise InputError(f"The folder {folder} holds no tables. Its subfolders are not searched.")
    return list(files)


def as_folder(source: Source | None) -> Path | None:
    """Return ``source`` as a path if it is a folder. A study counts as one table instead."""
    is_folder = isinstance(source, Path | str) and Path(source).expanduser().is_dir()
    return Path(str(source)).expanduser() if is_folder and not is_study(source) else None


def is_video_file(source: Source | None) -> bool:
    """Tell a path to a video from a table or a folder."""
    return isinstance(source, Path | str) and Path(source).suffix.lower() in VIDEO_SUFFIXES


def _format(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


def _read_file(path: Path, header: bool, encoding: str | None) -> Table:
    sheet = None
    if (chosen := _SHEET.fullmatch(str(path))) and not path.exists():
        path, sheet = Path(chosen[1]), chosen[2]
    if not path.is_file():
        problem = "is a folder, but a table is needed" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}.")
    if (suffix := _format(path)) in (".numbers", ".zip"):
        raise InputError(f"{path}: {suffix} files are not read. Unpack it, or save it as CSV.")
    try:
        if suffix in _WORKBOOKS:
            from crowdfeel.data.tables.workbooks import read_workbook

            return read_workbook(path, header, sheet)
        if suffix in _JSON:
            frame = _read_json(read_text(path, encoding), suffix != ".json", path)
        elif suffix in (".mat", *_PARQUET):
            frame = _read_mat(path) if suffix == ".mat" else _read_parquet(path)
        else:
            return read_delimited(path, header, encoding)
        return replace(_from_frame(frame, str(path)), folder=path.parent)
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Keep a part of it.") from error
    except Exception as error:  # Each parser has its own errors for a damaged file.
        raise InputError(f"Cannot read {path} as a table: {first_line(error)}.") from error


def _read_parquet(path: Path) -> pd.DataFrame:
    with pyarrow.parquet.ParquetFile(path) as file:
        check_shape(str(path), file.metadata.num_rows, file.metadata.num_columns)
        cells = Counter[str]()  # This counts the numbers inside lists too.
        for group in map(file.metadata.row_group, range(file.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                cells[chunk.path_in_schema.split(".")[0]] += chunk.num_values
        attrs = pd.read_parquet(path, columns=[]).attrs if cells.total() > LIMITS["cells"] else {}
        # The inner views that `embed` writes are several times as wide as the vectors themselves.
        views = [name for name in attrs.get("inner_views", ()) if cells.pop(name, 0)]
        check_limit(str(path), "cells", cells.total())
        if not views:
            return file.read().to_pandas()
        note(f"Left out {first_few(views)} of {path}, with which it is too large a table.")
        return file.read([n for n in file.schema_arrow.names if n not in views]).to_pandas()


def _read_json(text: str, lines: bool, path: Path) -> pd.DataFrame:
    if lines and not text.lstrip().startswith("["):
        # Making the lines one list in place keeps their numbers right in the parser's messages.
        text = "[" + re.sub(r"}(?=[ \t]*[\r\n]\s*{)", "},", text) + "]"
    records = json.loads(text)
    if isinstance(records, list):  # Each session may have a list of its own.
        records = [row for part in records for row in (part if isinstance(part, list) else [part])]
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path} is not a table: a list of objects, one for each row, is needed.")
    return pd.DataFrame(records)


def _read_mat(path: Path) -> pd.DataFrame:
    """Return the columns ``feature_1`` and on, and ``label`` with a list for each item."""
    import scipy.io
    import scipy.sparse

    if scipy.io.matlab.matfile_version(path)[0] > 1:
        raise InputError(f"{path} is a version 7.3 file. In MATLAB, save it again with '-v7'.")
    shapes = {name: shape for name, shape, _ in scipy.io.whosmat(path)}
    if "features" not in shapes:
        raise InputError(
            f"{path} must hold the matrices 'features' and 'labels', "
            f"but holds {first_few(list(shapes)) or 'nothing'}."
        )
    matrices = {}
    for name in shapes.keys() & {"features", "labels"}:
        if len(shapes[name]) != 2 or shapes[name][0] != shapes["features"][0]:
            raise InputError(
                f"{path}: {name!r} has the shape {shapes[name]}, but one row for each of the "
                f"{shapes['features'][0]:,} items is needed."
            )
        check_shape(str(path), *shapes[name])
        matrix = scipy.io.loadmat(path, variable_names=[name])[name]
        matrices[name] = np.asarray(
            matrix.toarray() if scipy.sparse.issparse(matrix) else matrix, float
        )
    frame = pd.DataFrame(matrices["features"], copy=False).rename(
        columns=lambda k: f"feature_{k + 1}"
    )
    return frame.assign(label=list(matrices["labels"])) if "labels" in matrices else frame


def _as_pandas(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    frame = source.to_pandas()
    # A Hugging Face data set stores a class as its number, and -1 for none.
    for column, feature in getattr(source, "features", {}).items():
        if names := getattr(feature, "names", None):
            frame[column] = frame[column].map(dict(enumerate(names)))
    return frame


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    """Turn an index that says something into columns, and number the rows from 1."""
    is_informative = any(frame.index.names) or frame.index.dtype.kind == "O"
    if is_informative and not frame.columns.isin(frame.index.names).any():
        frame = frame.reset_index(
            names=[name or "" for name in frame.index.names], allow_duplicates=True
        )
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), name)
