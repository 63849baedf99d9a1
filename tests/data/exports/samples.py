"""Writing a look-alike of an export, and listing what is read from it."""

import csv

from crowdfeel import inspect


def write(path, header, rows, **dialect):
    """Write rows that are lists, or mappings that leave the other columns empty."""
    names = header.split(",") if isinstance(header, str) else header
    rows = [[row.get(name, "") for name in names] if isinstance(row, dict) else row for row in rows]
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows([names, *rows])
    return path


def judged(source, columns="item rater answer", **options):
    """Return the judgements as sorted tuples, without the rows that only list a label."""
    rows = inspect(source, **options).judgements.query("count > 0")
    return sorted(rows[columns.split()].itertuples(index=False, name=None))
