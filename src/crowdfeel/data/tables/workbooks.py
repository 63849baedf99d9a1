"""Workbooks, read as text so that they mean the same as the CSV file saved from them."""

import itertools
import re
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from crowdfeel.data.tables.cells import UNCOMPUTED
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.data.tables.tidying import SAMPLE_ROWS, count_filled, first_row, text_frame
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded
from crowdfeel.progress import note

_FORMULA_WITHOUT_VALUE = re.compile(rb"(</f>|<f[^>]*/>)(<v ?/>|<v></v>)?</c>")


def read_workbook(path: Path, header: bool, title: str | None) -> Table:
    """Read the sheet with this title, or else the one that evidently holds the table."""
    has_open_formulas = zipfile.is_zipfile(path) and _checked_archive(path)
    with CalamineWorkbook.from_path(path) as book:
        title = _evident(book, path) if title is None else _titled(book, title, path)
        cells = _cells(book, title, path)
    if has_open_formulas:
        _mark_open_formulas(cells, path, title)
    rows = [list(map(_as_text, row)) for row in cells]
    start = first_row(rows[:SAMPLE_ROWS], str(path))
    columns = list(itertools.zip_longest(*rows[start:], fillvalue=""))
    frame = text_frame(
        [pa.array(column[header:], pa.string()) for column in columns],
        [column[0] if header else "" for column in columns],
        np.arange(start + header, len(rows)) + 1,
    )
    return Table(frame, str(path), path.parent, has_header=header)


def _checked_archive(path: Path) -> bool:
    """Refuse a workbook that unpacks to too much, and tell whether a formula may lack its value."""
    with zipfile.ZipFile(path) as archive:
        check_limit(str(path), "bytes", sum(part.file_size for part in archive.infolist()))
        sheets = (name for name in archive.namelist() if name.startswith("xl/worksheets/"))
        return any(_FORMULA_WITHOUT_VALUE.search(archive.read(name)) for name in sheets)


def _mark_open_formulas(cells: list[list], path: Path, title: str) -> None:
    """Tell such formulas from empty cells, which calamine does not."""
    import openpyxl

    with path.open("rb") as file:
        for row in openpyxl.load_workbook(file, read_only=True)[title].iter_rows():
            for cell in (cell for cell in row if cell.data_type == "f"):
                cells += [[] for _ in range(cell.row - len(cells))]
                values = cells[cell.row - 1]
                values += [None] * (cell.column - len(values))
                if values[cell.column - 1] is None:
                    values[cell.column - 1] = UNCOMPUTED


def _cells(book: CalamineWorkbook, title: str, path: Path, rows: int | None = None) -> list[list]:
    sheet = book.get_sheet_by_name(title, load_merged_cells=False)
    check_limit(str(path), "spreadsheet cells", (sheet.total_height + 1) * (sheet.total_width + 1))
    return sheet.to_python(False, rows, preserve_errors=True, empty_as_none=True)


def _titled(book: CalamineWorkbook, title: str, path: Path) -> str:
    for name in book.sheet_names:
        if folded(name) == folded(title):
            return name
    raise InputError(f"{path} has no sheet {title!r}. It has {first_few(book.sheet_names, 20)}.")


def _evident(book: CalamineWorkbook, path: Path) -> str:
    """Return the first of the longest visible tables, unless another sheet goes on with it."""
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    visible = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    if len(visible) < 2:
        return (visible or book.sheet_names)[0]
    tables = {}
    for title in visible:
        rows = (list(map(_as_text, row)) for row in _cells(book, title, path, SAMPLE_ROWS))
        tables[title] = [list(filter(None, row)) for row in rows if count_filled(row) > 1]
    longest = max(tables, key=lambda title: len(tables[title]))
    alike = [title for title, rows in tables.items() if rows[1:] and rows[0] == tables[longest][0]]
    if len(alike) > 1:
        raise InputError(
            f"The sheets {first_few(alike)} of {path} have the same columns. Copy their rows into "
            f"one sheet, or choose one as '{path}#{alike[0]}'."
        )
    note(f"Read the sheet {longest!r} of {path}. Choose another as '{path}#NAME'.")
    return longest


def _as_text(value: object) -> str:
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value).strip()
