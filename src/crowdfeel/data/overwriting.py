"""Telling earlier results, which may be replaced, from a table that holds someone's work."""

from pathlib import Path

from crowdfeel.data.results import TRAILING_COLUMNS
from crowdfeel.data.tables.reading import read_table
from crowdfeel.errors import InputError, first_few

_LAST_COLUMNS = ("unfamiliar", "digest", "rank")


def check_replaceable(out: Path) -> None:
    """Refuse to write over a table that is not earlier results, or that someone has added to."""
    try:
        columns = read_table(out).columns
    except InputError:
        return
    is_ours = columns[0] == "item" and set(columns[1:2]) <= {"status", "fold", "role", "method"}
    last = next((place for place, name in enumerate(columns) if name in _LAST_COLUMNS), None)
    added = [] if last is None else [c for c in columns[last + 1 :] if c not in TRAILING_COLUMNS]
    if added or not (is_ours or len(columns) < 2):
        raise InputError(
            f"{out} has the columns {first_few(added or columns)}, which crowdfeel did not write "
            "and which would be lost. Write to another file, or delete it first."
        )
