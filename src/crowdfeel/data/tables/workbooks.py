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
from crowdfeel.progress import log


def read_workbook(path: Path, header: bool) -> pd.DataFrame:
    """Read the first visible sheet that holds a table."""
    with zipfile.ZipFile(path) as archive:
        check_limit(str(path), "bytes", sum(part.file_size for part in archive.infolist()))
    with path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        sheet = next(filter(_holds_table, sheets), book.worksheets[0])
        if len(sheets) > 1:
            log.warning("%s has %d sheets. Read %r alone.", path, len(sheets), sheet.title)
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


def _holds_table(sheet: Any) -> bool:
    return sum(count_filled(row) > 1 for row in itertools.islice(_rows(sheet), SAMPLE_ROWS)) > 1


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs record a wrong size.
    return (list(map(_as_text, row)) for row in sheet.iter_rows(values_only=True))


def _as_text(value: object) -> str:
    if isinstance(value, str):
        # Excel stores a control character as its code, such as _x000D_.
        return re.sub(r"_x(00[01][0-9A-F])_", lambda code: chr(int(code[1], 16)), value.strip())
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
