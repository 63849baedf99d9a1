"""Telling earlier results, which may be replaced, from a table that holds someone's work."""

from contextlib import closing
from pathlib import Path

import pyarrow.parquet

from crowdfeel.data.results import SHEET, TRAILING_COLUMNS
from crowdfeel.data.tables.reading import read_table
from crowdfeel.errors import InputError, first_few

_SECOND_COLUMNS = {"status", "fold", "role", "method"}
_LAST_COLUMNS = ("unfamiliar", "digest", "rank")
_LONGEST_PLACEHOLDER = 200


def check_replaceable(out: Path) -> None:
    """Refuse to write over a table that is not earlier results, or that someone has added to."""
    if out.stat().st_size <= _LONGEST_PLACEHOLDER and len(out.read_bytes().splitlines()) < 2:
        return
    try:
        others = _other_sheets(out) or _other_columns(out)
    except Exception:  # What cannot be read here may well open in the program that wrote it.
        others = "contents"
    if others:
        raise InputError(
            f"{out} has {others} that crowdfeel did not write, and that would be lost. "
            "Write to another file, or delete it first."
        )


def _other_sheets(out: Path) -> str:
    if out.suffix.lower() != ".xlsx":
        return ""
    import openpyxl

    with closing(openpyxl.load_workbook(out, read_only=True)) as book:
        others = [name for name in book.sheetnames if name != SHEET]
    return f"sheets ({first_few(others)})" if others else ""


def _other_columns(out: Path) -> str:
    is_parquet = out.suffix.lower() == ".parquet"
    columns = pyarrow.parquet.read_schema(out).names if is_parquet else read_table(out).columns
    if columns[0] == "item" and set(columns[1:2]) <= _SECOND_COLUMNS:
        last = next((k for k, name in enumerate(columns) if name in _LAST_COLUMNS), len(columns))
        columns = [name for name in columns[last + 1 :] if name not in TRAILING_COLUMNS]
    return f"columns ({first_few(columns)})" if columns else ""
