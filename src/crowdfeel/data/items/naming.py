"""The column that names a table's items, and the name of each row."""

from collections.abc import Collection
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

import numpy as np

from crowdfeel.arrays import Names
from crowdfeel.data.tables.headings import find_by_words, is_index
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.finding import MEDIA_SUFFIXES

_ITEM_NAMES = (
    *("item", "filename", "file name", "file", "image", "image name", "images name", "image path"),
    *("file path", "filepath", "path", "img", "picture", "photo", "video", "stimulus", "task"),
    *("name", "item id", "image id", "video id", "stimulus id", "task id", "id"),
)


def image_column(table: Table) -> str | None:
    """Return the first column that holds images themselves rather than their names."""
    return next((column for column in table.columns if table.holds(column) is bytes), None)


def item_column(table: Table, taken: Collection[str], needs_files: bool) -> str | None:
    """Return the column that evidently names the items, if there is one.

    Args:
        taken: Columns that have another use.
        needs_files: Whether the items are files, so that some column must name them.
    """
    if needs_files and (images := image_column(table)):
        return images
    free = [column for column in table.columns if column not in taken]
    named = find_by_words(free, _ITEM_NAMES)
    if not needs_files:
        first = table.columns[0]
        is_row_name = first in free and is_index(first) and not table.is_numeric(first)
        return named or (first if is_row_name else None)

    files = [column for column in free if _names_files(table, column)]
    if len(files) > 1 and named not in files:
        raise InputError(
            f"{table.name} has several columns of file names: {first_few(files)}. "
            "Choose one with --item."
        )
    if files:
        return named if named in files else files[0]
    texts = [c for c in free if table.holds(c) is str and not table.is_numeric(c)]
    guesses = texts or [column for column in free if is_index(column)]
    if named or guesses:
        return named or guesses[0]
    raise InputError(
        f"No column of {table.name} evidently names the images or videos. Choose one with --item, "
        f"or learn from its columns with --features. They are {first_few(table.columns, 20)}."
    )


def row_names(table: Table, column: str | None) -> Names:
    """Name each row by its cell in ``column``, or else by its number, counting from 1."""
    numbers = np.arange(1, len(table) + 1).astype(str).astype(object)
    if column is None:
        return numbers
    if table.holds(column) is bytes:
        names = np.array([stored_path(cell) for cell in table.frame[column]], dtype=object)
    else:
        names = table.text(column)
    return np.where(names == "", numbers, names)


def stored_path(cell: Any) -> str:
    """Return the path in a cell of ``{bytes, path}``, or nothing."""
    return str(cell.get("path") or "") if isinstance(cell, dict) else ""


def is_file_name(name: str) -> bool:
    """Tell whether a name or an address is that of an image or a video."""
    return PurePosixPath(without_query(name.strip())).suffix.lower() in MEDIA_SUFFIXES


def without_query(name: str) -> str:
    """Return the path that a web address stands for. Any other name stays as it is."""
    is_address = name.startswith(("http://", "https://", "s3://", "gs://", "file://"))
    return unquote(name.partition("?")[0]) if is_address else name


def _names_files(table: Table, column: str) -> bool:
    values = table.frame[column]
    if values.dtype.kind != "O" or table.holds(column) is not str:
        return False
    return any(is_file_name(str(name)) for name in values.iloc[:20])
