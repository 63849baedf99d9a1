"""The columns that describe the items: their names, features, times and groups."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Names
from crowdfeel.data.exports.export import Export
from crowdfeel.data.exports.registry import FILE
from crowdfeel.data.files import NameIndex, is_file_name
from crowdfeel.data.inference import headings
from crowdfeel.data.inference.headings import as_option
from crowdfeel.data.labels import BASIC_EMOTIONS, canonical
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import Options, is_off
from crowdfeel.data.tables.clocks import WALL_CLOCK
from crowdfeel.data.tables.reading import read_table
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.errors import AmbiguousError, InputError, Reading, counted, first_few
from crowdfeel.names import listed, words
from crowdfeel.progress import note


def named(table: Table, option: str | None) -> str | None:
    """Return the column that an option names, unless it is not given or says ``none``."""
    return table.find(option) if not option or is_off(option) else table.column(option)


def named_several(table: Table, names: Sequence[str], without: Collection[str | None]) -> list[str]:
    """Return the columns that an option with several names stands for."""
    return [whole] if (whole := table.find_whole(names)) else table.matching(names, without)


def number_columns(table: Table, columns: Sequence[str]) -> list[str]:
    """Return the columns that hold numbers, other than ids."""
    numeric = [c for c in columns if table.is_numeric(c) and not headings.is_identifier(c)]
    return [column for column in numeric if not table.is_blank(column).all()]


def rating_readings(table: Table, columns: Sequence[str]) -> dict[str, Reading]:
    """Offer the first few columns of numbers as ratings, and all of them as people's."""
    columns = number_columns(table, columns)
    readings: dict[str, Reading] = {
        f"To rank by {column!r}": {"score": as_option([column]), "labels": None}
        for column in headings.likeliest_first(columns, headings.RATINGS)[:3]
    }
    if columns[1:] and not any(headings.is_emotion(c) or headings.quality_in(c) for c in columns):
        readings["If each column is a person"] = {
            "rater_columns": as_option(columns),
            "labels": None,
        }
    return readings


def with_rows(table: Table, layout: Layout, options: Options) -> Layout:
    """Settle which rows and answers count, and who gave them."""
    keep, drop = dict[str, list[str]](), dict[str, list[str]]()
    for condition in options.where:
        if (found := table.condition(condition)) is None:
            raise InputError(
                f"--where takes COL=VALUE or COL!=VALUE, but {condition!r} names no column of "
                f"{table.name}. Its columns are {first_few(table.columns, 20)}."
            )
        column, value, is_equal = found
        if is_equal and not table.is_among(column, [value]).any():
            raise InputError(
                f"No row of {table.name} has {value!r} under {column!r}, which holds "
                f"{first_few(list(table.distinct(column)), 12)}."
            )
        if not (is_equal or layout.tool or table.is_among(column, [value]).any()):
            note(f"No row has {value!r} under {column!r}, so --where leaves none out for that.")
        (keep if is_equal else drop).setdefault(column, []).append(value)
    return replace(
        layout,
        keep=keep,
        drop=drop,
        missing=[code for code in options.missing if not is_off(code)],
        rater=named(table, options.rater),
        question=named(table, options.question),
        count=named(table, options.count),
    )


def with_usual_rater(table: Table, layout: Layout, options: Options) -> Layout:
    """Take a folder for a file for each person, unless a column shows several people in a file."""
    if options.rater:
        return layout
    people = filter(None, [layout.rater, *filter(headings.is_person, table.columns)])
    is_file_each = FILE in table.columns and not any(table.varies_in(c, FILE) for c in people)
    rater = FILE if is_file_each else layout.rater
    is_unfit = layout.across == "raters" or layout.is_summed
    return replace(
        layout, rater=None if not rater or is_unfit or table.is_blank(rater).any() else rater
    )


def file_columns(table: Table, columns: Sequence[str]) -> list[str]:
    """Return the columns that hold the names of images or videos."""
    texts = list(filter(table.is_text, columns))
    return [column for column in texts if any(map(is_file_name, table.distinct(column)[:50]))]


def item_column(
    table: Table, taken: Collection[str | None], needs_files: bool = False
) -> str | None:
    """Return the column that names the items, if there is one.

    Args:
        taken: Columns that have another use.
        needs_files: Whether the items are files, so that some column must name them.
    """
    free = [column for column in table.columns if column not in taken]
    usual = headings.called(free, headings.ITEMS)
    if not needs_files:
        indexes = [c for c in table.columns[:1] if c in free and headings.is_index(c)]
        return next(iter([*usual, *(c for c in indexes if not table.is_numeric(c))]), None)
    if images := [column for column in free if table.holds(column) is bytes]:
        return images[0]
    files = file_columns(table, free)
    if len(files) > 1 and len(files := [c for c in files if c in usual] or files) > 1:
        readings = {f"If {column!r} was judged": {"item": column} for column in files}
        raise AmbiguousError(f"{table.name} has several columns of file names.", readings)
    # Names without an extension. A wrong column finds no files, and so does no silent harm.
    texts = list(filter(table.is_text, free))
    if guesses := [*files, *usual, *texts, *filter(headings.is_index, free)]:
        return guesses[0]
    raise InputError(
        f"No column of {table.name} evidently names the images or videos. Choose one with --item, "
        f"or learn from its columns with --features. They are {first_few(table.columns, 20)}."
    )


def joined(table: Table, item: str | None, options: Options) -> Table:
    """Add the columns of ``--join``, by the one of its own that names the most items."""
    if options.join is None:
        return table
    other = read_table(options.join, encoding=options.encoding)
    if (item := item or next(filter(other.find, table.columns), None)) is None:
        raise InputError(
            f"--join adds columns by item. Name their column in {table.name} with --item."
        )
    codes, names = table.codes(item)
    key, fits = _rows_named(other, names, item)
    if twice := [name for name, rows in zip(names, fits, strict=True) if len(rows) > 1]:
        raise InputError(
            f"{other.name} has several rows for {first_few(twice)}. Keep one for each."
        )
    if lost := [name for name, rows in zip(names, fits, strict=True) if name and not rows]:
        problem = f"{other.name} has no row for {counted(len(lost), 'item')}: {first_few(lost)}."
        if not any(fits) or any(map(other.matches, options.features)):
            raise InputError(f"{problem} Add them, or leave them out with --where.")
        note(problem)
    rows = np.array([own[0] if own else -1 for own in fits])[codes]
    added = other.frame[[c for c in other.columns if c != key and not table.find(c)]]
    added = added.reset_index(drop=True).reindex(rows).set_axis(table.frame.index)
    return replace(table, frame=pd.concat([table.frame, added], axis="columns"))


def _rows_named(table: Table, names: Names, heading: str) -> tuple[str | None, list[list[int]]]:
    """Return the column that holds the most of these names, and the rows that fit each."""
    keys = [c for c in table.columns if table.holds(c) is str and not table.has_fractions(c)]
    usual = headings.called(keys, [" ".join(words(heading)), *headings.ITEMS])
    keys = [*usual, *(c for c in keys if c not in usual and table.frame[c].is_unique)][:5]
    indexes = {key: NameIndex(zip(table.text(key), range(len(table)), strict=True)) for key in keys}
    hits = {key: sum(bool(indexes[key].find(n)) for n in names[:200] if n) for key in keys}
    key = max(keys, key=hits.__getitem__, default=None)
    return key, [indexes[key].find(name) if key and name else [] for name in names]


def with_item_columns(export: Export, layout: Layout, options: Options) -> Layout:
    """Settle the features, the privileged columns, the time and the group, and list the rest."""
    table = export.table
    layout = replace(
        layout, time=layout.time or named(table, options.time), group=named(table, options.group)
    )
    judged = [column for column in layout.judgement_columns if column in table.columns]
    aside = {*judged, layout.item, layout.group, layout.recording, *export.bookkeeping}
    exact = {table.find(name) for name in options.features}
    privileged = feature_columns(table, options.privileged, aside | exact)
    giveaways = {*(export.answers or ()), *_other_judgements(table, layout, options)}
    features = feature_columns(table, options.features, {*aside, *privileged, *giveaways})
    if taken := [column for column in features if column in (*judged, *privileged)]:
        raise InputError(
            f"{taken[0]!r} cannot be a feature: it holds judgements or is known at training "
            "time only. Take it out of --features."
        )
    if partial := [column for column in features if column in export.partial]:
        raise InputError(
            f"Only some of the tables in {table.name} have {first_few(partial)}. "
            "Choose columns that every table has."
        )
    roles = (layout.item, layout.group, layout.time, layout.recording, export.face)
    used = {*judged, *features, *privileged, *roles}
    # Parsing thousands of features once more is worth it only where `with_usual_commas` needs it.
    shown = features if table.delimiter == ";" else features[:100]
    numbers = [c for c in (*layout.answers, *shown) if c in used and table.find(c)]
    return replace(
        layout,
        features=features,
        privileged=privileged,
        categories=categories_in(table, [*features, *privileged]),
        face=export.face,
        left_out=tuple(column for column in table.columns if column not in used),
        decimal_commas=[
            c for c in numbers if table.is_numeric(c) and table.parsed(c).decimal_mark == ","
        ],
    )


def feature_columns(
    table: Table, globs: Sequence[str], taken: Collection[str | None] = ()
) -> list[str]:
    """Return the columns that ``globs`` stand for. One that is named exactly is always used.

    A pattern passes over the ``taken`` columns, text, ids and Unix times.
    """
    globs = listed(globs)
    exact = {table.find(glob) for glob in globs}
    fitting = (column for column in table.matching(globs, without=taken) if column not in exact)
    return table.matching(globs, {*taken, *(c for c in fitting if not _is_measure(table, c))})


def categories_in(table: Table, columns: Sequence[str]) -> dict[str, list[str]]:
    """Return the values of each of these columns that holds text."""
    texts = list(filter(table.is_text, columns))
    categories = {c: sorted(set(table.names(c, blank_ok=True)) - {""}) for c in texts}
    for column, values in categories.items():
        check_limit(f"{table.name}, column {column!r},", "categories", len(values))
    return categories


def _is_measure(table: Table, column: str) -> bool:
    has_numbers = table.holds(column) is list or table.is_numeric(column)
    if headings.is_identifier(column) or not has_numbers:
        return False
    is_time = {"time", "timestamp"}.intersection(words(column))
    return not (is_time and (table.loose_numbers(column) > WALL_CLOCK).any())


def _other_judgements(table: Table, layout: Layout, options: Options) -> list[str]:
    """Return the columns that would give the answers away, unless a pattern spells them out."""
    said = {*headings.AFFECT, *filter(None, map(headings.quality_in, layout.answers))}
    are_emotions = layout.is_votes and any(map(headings.is_emotion, layout.answers))
    asked = {canonical(word) for glob in options.features for word in words(glob)}
    said = (said | BASIC_EMOTIONS if are_emotions else said) - asked
    scores = [name for name in layout.answers if not (layout.is_votes or headings.quality_in(name))]
    return [
        column
        for column in table.columns
        if said.intersection(map(canonical, words(column)))
        or (are_emotions and headings.is_emotion(column))
        or any(headings.is_form_of(column, score) for score in scores)
    ]
