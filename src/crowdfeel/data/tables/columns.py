"""Telling from its name and its cells what a column is for."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

from crowdfeel.data.tables.table import Table, folded
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.finding import MEDIA_SUFFIXES

_ITEM_NAMES = (
    *("item", "filename", "file name", "file", "image", "image name", "images name", "image path"),
    *("file path", "filepath", "path", "img", "picture", "photo", "video", "stimulus", "task"),
    *("name", "item id", "image id", "video id", "stimulus id", "task id", "id"),
)
_INDEX = re.compile(r"column \d+|index|level_0|row|row.?number|#|no\.|nr\.?")
_IDENTIFIERS = frozenset(
    {"idx", "fold", "split", "rater", "worker", "annotator", "participant", "subject", "user"}
)


def listed(names: Sequence[str] | None) -> list[str]:
    """Return an option that takes several names as a list, also where just one was given."""
    return [names] if isinstance(names, str) else list(() if names is None else names)


def words(name: str) -> list[str]:
    """Split a column's name, such as ``raterID`` or ``n_votes``, into words in lower case."""
    return re.findall(r"[^\W_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def is_identifier(column: str) -> bool:
    """Tell by its name whether a column holds row numbers, ids, folds or raters."""
    parts = words(column)
    return _is_index(column) or parts[-1:] == ["id"] or " ".join(parts) in _IDENTIFIERS


def find_by_words(columns: Sequence[str], names: Sequence[str]) -> str | None:
    """Return the column with the first of these names that there is, in any punctuation."""
    by_words = {" ".join(words(column)): column for column in reversed(columns)}
    return next((by_words[name] for name in names if name in by_words), None)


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
        is_row_name = first in free and _is_index(first) and not table.is_numeric(first)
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
    guesses = texts or [column for column in free if _is_index(column)]
    if named or guesses:
        return named or guesses[0]
    raise InputError(
        f"No column of {table.name} evidently names the images or videos. Choose one with --item, "
        f"or learn from its columns with --features. They are {first_few(table.columns, 20)}."
    )


def _is_index(column: str) -> bool:
    return _INDEX.fullmatch(folded(column)) is not None


def _names_files(table: Table, column: str) -> bool:
    values = table.frame[column]
    if values.dtype.kind != "O" or table.holds(column) is not str:
        return False
    suffixes = [PurePosixPath(str(name).strip()).suffix.lower() for name in values.iloc[:20]]
    return any(suffix in MEDIA_SUFFIXES for suffix in suffixes)
