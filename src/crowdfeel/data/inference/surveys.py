"""Surveys, which have a row for each person and name the pictures in their headings."""

import re
from dataclasses import replace
from fnmatch import fnmatch

import numpy as np

from crowdfeel.data.exports.export import Export
from crowdfeel.data.files import is_file_name
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import check_shape
from crowdfeel.errors import InputError, counted
from crowdfeel.names import folded, words
from crowdfeel.progress import note

_AROUND_A_NAME = re.compile(r'[\[\]"?]|: | - |(?<=\.\w{3})_|(?<=\.\w{4})_')


def made_long(export: Export, given: Options) -> tuple[Export, Options]:
    """Give a survey a row for each person and picture, and a column for each question.

    The options then name those columns. Any other table stays as it is.
    """
    table, rated = export.table, [*given.score, *given.rater_columns]
    shown = {c: found for c in export.answers or table.columns if (found := _asked(export, c))}
    fits = {
        name: table.matches(name)
        or [c for c in shown if fnmatch(folded(shown[c][1]), folded(name))]
        for name in rated or given.labels
    }
    chosen = [column for columns in fits.values() for column in columns]
    asked = {column: shown[column] for column in chosen or shown if column in shown}
    pictures = list(dict.fromkeys(picture for picture, _ in asked.values()))
    if len(pictures) < 3 or given.item:
        return export, given
    unmatched = [name for name, columns in fits.items() if not columns]
    if rated and unmatched:
        raise table.lacks(unmatched[0])

    titles, questions = dict[tuple[str, ...], str](), dict[str, dict[str, str]]()
    for column, (picture, wording) in asked.items():
        gist = tuple(word for word in words(wording) if not word.isdecimal())
        own = questions.setdefault(titles.setdefault(gist, wording or "answer"), {})
        if own.setdefault(picture, column) != column:
            raise InputError(
                f"{table.name} asks about {picture!r} twice in the same words: in {own[picture]!r} "
                f"and {column!r}. Choose one set of columns with a pattern in --labels or --score."
            )
    note(f"{table.name} has a column for each of {counted(len(pictures), 'picture')}.")
    others = [column for column in table.columns if column not in shown]
    check_shape(table.name, len(table) * len(pictures), len(others) + len(questions))
    item = next(name for name in ("item", "picture", "judged picture") if not table.find(name))
    columns, blank = {item: np.tile(pictures, len(table))}, np.full(len(table), "", dtype=object)
    for title, own in questions.items():
        cells = [table.text(own[picture]) if picture in own else blank for picture in pictures]
        columns[title] = np.column_stack(cells).ravel()
    people = table.frame[others].iloc[np.repeat(np.arange(len(table)), len(pictures))]
    table, answers = replace(table, frame=people).with_columns(columns), list(questions)
    if rated:
        given = replace(given, score=answers, rater_columns=())
    elif chosen:
        given = replace(given, labels=[*answers[: len(answers) == 1], *unmatched])
    export = replace(export, table=table, answers=answers, bookkeeping=others)
    return export, replace(given, item=item)


def _asked(export: Export, column: str) -> tuple[str, str] | None:
    """Return the file that a column asks about, as in ``How is it? [a.jpg]``, and what it asks."""
    wording = export.wordings.get(column, column)
    pieces = (piece.strip() for text in (wording, column) for piece in _AROUND_A_NAME.split(text))
    if (file := next(filter(is_file_name, pieces), None)) is None:
        return None
    return file, re.sub(r'\[\s*\]|""', "", wording.replace(file, "")).strip(" -:_")
