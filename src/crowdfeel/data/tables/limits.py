"""How large a table may be. Past these limits a reader refuses before it fills the memory."""

from crowdfeel.errors import InputError

LIMITS = {
    "bytes": 2_000_000_000,
    "rows": 20_000_000,
    "columns": 50_000,
    "cells": 500_000_000,
    "spreadsheet cells": 20_000_000,
    "labels": 1_000,
}


def check_limit(name: str, unit: str, size: int) -> None:
    """Refuse the file called ``name`` if it has more of ``unit`` than `LIMITS` allows."""
    if size > LIMITS[unit]:
        raise InputError(
            f"{name} has more than the {LIMITS[unit]:,} {unit} that crowdfeel reads. "
            "Check that it is the right file and column, or keep a part of it."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is too long, too wide or too large."""
    check_limit(name, "rows", rows)
    check_limit(name, "columns", columns)
    check_limit(name, "cells", rows * columns)
