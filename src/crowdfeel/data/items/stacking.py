"""Tables with their answers side by side, made long: one row for each answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from crowdfeel.data.items.naming import is_file_name
from crowdfeel.data.tables.headings import is_identifier
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.progress import log

ANSWER, RATER = "answer", "rater"

_AROUND_A_NAME = re.compile(r'[\[\]"?]|: | - ')


def pictures_in_headings(columns: Sequence[str]) -> dict[str, str]:
    """Return the file that each column asks about, as in ``How is it? [a.jpg]``, if several do."""
    pieces = ((column, piece) for column in columns for piece in _AROUND_A_NAME.split(column))
    pictures = {column: piece.strip() for column, piece in pieces if is_file_name(piece)}
    return pictures if len(set(pictures.values())) > 2 else {}


def by_picture(table: Table, pictures: Mapping[str, str], named: Sequence[str]) -> Table:
    """Stack the columns of a survey, which has a row for each person, beside the ``named`` ones."""
    files = list(pictures.values())
    if twice := [column for column, file in pictures.items() if files.count(file) > 1]:
        raise InputError(
            f"{table.name} asks several questions about one picture: {first_few(twice, 3)}. Choose "
            "one question's columns with a pattern in --labels or --score."
        )
    log.info(f"{table.name} has a column for each of {counted(len(files), 'picture')}.")
    people = [column for column in table.columns if is_identifier(column) or column in named]
    return _stacked(table, pictures, "item", people)


def by_rater(table: Table, columns: Sequence[str]) -> Table:
    """Stack columns that each hold one person's ratings. The new column ``rater`` says whose."""
    log.info(f"{table.name}: took the columns {first_few(columns)} for a person each.")
    others = [column for column in table.columns if column not in columns]
    return _stacked(table, {column: column for column in columns}, RATER, others)


def _stacked(table: Table, names: Mapping[str, str], title: str, kept: Sequence[str]) -> Table:
    """Keep the rows' numbers, so that a message still names the row of the file."""
    frame = table.frame[list(kept)].iloc[np.repeat(np.arange(len(table)), len(names))]
    answers = np.column_stack([table.text(column) for column in names]).ravel()
    frame = frame.assign(**{title: np.tile(list(names.values()), len(table)), ANSWER: answers})
    if not (answers != "").any():
        raise InputError(f"{table.name} has no answers under {first_few(list(names))}.")
    return replace(table, frame=frame[answers != ""])
