"""Excel workbooks, read as text so that they mean the same as the CSV file saved from them."""

import itertools
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa

from crowdfeel.data.tables.grids import SAMPLE_ROWS, count_filled, first_row, text_frame
from crowdfeel.data.tables.limits import check_limit
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded
from crowdfeel.progress import log


def read_workbook(path: Path, header: bool, title: str | None) -> pd.DataFrame:
    """Read the sheet with this title, or else the one that evidently holds the table."""
    with zipfile.ZipFile(path) as archive:
        check_limit(str(path), "bytes", sum(part.file_size for part in archive.infolist()))
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheet = _evident(book, path) if title is None else _titled(book, title, path)
        rows, width = [], 0
        for row in _rows(sheet):
            rows.append(row)
            width = max(width, len(row))
            check_limit(str(path), "spreadsheet cells", len(rows) * width)

    start = first_row(rows[:SAMPLE_ROWS], str(path))
    columns = list(itertools.zip_longest(*rows[start:], fillvalue=""))
    return text_frame(
        [pa.array(column[header:], pa.string()) for column in columns],
        [column[0] if header else "" for column in columns],
        np.arange(start + header, len(rows)) + 1,
    )


def _titled(book: Any, title: str, path: Path) -> Any:
    for sheet in book.worksheets:
        if folded(sheet.title) == folded(title):
            return sheet
    raise InputError(f"{path} has no sheet {title!r}. It has {first_few(book.sheetnames, 20)}.")


def _evident(book: Any, path: Path) -> Any:
    """Return the first of the longest visible tables, unless another sheet goes on with it."""
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    if len(visible) < 2:
        return (visible or book.worksheets)[0]
    tables = {
        sheet: [row for row in itertools.islice(_rows(sheet), SAMPLE_ROWS) if count_filled(row) > 1]
        for sheet in visible
    }
    longest = max(tables, key=lambda sheet: len(tables[sheet]))
    alike = [s.title for s, rows in tables.items() if rows[1:] and rows[0] == tables[longest][0]]
    if len(alike) > 1:
        raise InputError(
            f"The sheets {first_few(alike)} of {path} have the same columns. Copy their rows into "
            f"one sheet, or choose one as '{path}#{alike[0]}'."
        )
    log.warning(f"Read the sheet {longest.title!r} of {path}. Choose another as '{path}#NAME'.")
    return longest


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs record a wrong size.
    return (list(map(_as_text, row)) for row in sheet.iter_rows(values_only=True))


def _as_text(value: object) -> str:
    if isinstance(value, str):
        # Only control characters are coded. openpyxl's unescape would also change a_x0041_b.
        return re.sub(r"_x(00[01][0-9A-F])_", lambda code: chr(int(code[1], 16)), value.strip())
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
