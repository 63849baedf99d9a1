"""The layout of traces, and of the tables that they are joined to."""

from collections.abc import Collection
from dataclasses import replace

import pandas as pd

from crowdfeel.data.exports.export import Export
from crowdfeel.data.exports.registry import FILE
from crowdfeel.data.files import NameIndex
from crowdfeel.data.inference import headings
from crowdfeel.data.inference.columns import item_column, named, with_item_columns, with_rows
from crowdfeel.data.inference.headings import quality_in
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import Options, is_off
from crowdfeel.data.tables.clocks import read_seconds
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import AmbiguousError, InputError, first_few
from crowdfeel.names import folded, words


def trace_layout(export: Export, given: Options) -> Layout:
    """Settle a table with a time column, and a column or rows for each annotator.

    The ``item``, ``time``, ``group`` and ``where`` of the options count if it has such columns.
    """
    table, defaults = export.table, export.defaults
    own = replace(given, item=table.find(given.item), time=table.find(given.time))
    if defaults.score and not defaults.question:  # There, --score may only say what was rated.
        own = replace(own, score=[name for name in given.score if table.matches(name)])
    options = replace(own, where=list(filter(table.condition, given.where))).over(defaults, table)
    layout = with_rows(table, Layout(kind="traces", tool=export.tool), options)
    time, group = _time_column(table, options.time), table.find(given.group)
    free = [
        c for c in table.columns if c not in (time, *export.bookkeeping, *layout.judgement_columns)
    ]
    item = options.item or next(iter(headings.called(free, headings.RECORDINGS)), group)
    item = item if export.tool is None else table.find(defaults.item)
    people = [column for column in free if column != item and headings.is_person(column)]
    rater = layout.rater or (people[0] if people and not is_off(options.rater) else None)
    answers = _rating_columns(table, [c for c in free if c not in (item, rater, group)], options)
    qualities = {quality_in(column) for column in answers}
    if len(answers) > 1 and (rater or len(options.score) > 1 or len(qualities - {None}) > 1):
        names = answers if rater or None in qualities else sorted(filter(None, qualities))
        readings = {f"For {name!r}": {"score": name} for name in names}
        readings["For a score each"] = {"score": headings.as_option(names)}
        raise AmbiguousError(f"{table.name} rates different things: {first_few(names)}.", readings)
    used = {time, item, rater, layout.question, *answers}
    return replace(
        layout,
        item=item,
        time=time,
        rater=rater,
        answers=answers,
        # Under a heading such as arousal, each file may be on another person's scale.
        across=None if rater or (len(answers) == 1 and _names_no_one(answers[0])) else "raters",
        left_out=[column for column in table.columns if column not in used],
    )


def recording_layout(
    export: Export, options: Options, traced: Collection[str], quality: str | None
) -> Layout:
    """Settle a table of moments, or one that lists videos.

    Args:
        traced: The names that the traces give to their recordings.
    """
    table = export.table
    layout = Layout(kind="traces", answers=[quality] if quality and not table.find(quality) else [])
    layout = with_rows(table, layout, Options(where=list(filter(table.condition, options.where))))
    if options.features or table.find(options.time) or headings.time_in(table.columns):
        time = _time_column(table, options.time)
        layout = replace(
            layout, time=time, recording=_recording_column(table, options, traced, time)
        )
    taken = {*map(table.find, options.features), layout.time, FILE}
    item = named(table, options.item) or (layout.recording if options.features else None)
    layout = replace(layout, item=item or item_column(table, taken, not options.features))
    export = replace(
        export, answers=[c for c in table.columns if quality and quality == quality_in(c)]
    )
    return with_item_columns(export, layout, replace(options, time=None))


def _time_column(table: Table, name: str | None) -> str:
    if column := table.find(name) or headings.time_in(table.columns):
        return column
    raise InputError(
        f"No column of {table.name} evidently holds the time. Name it with --time. "
        f"They are {first_few(table.columns, 20)}."
    )


def _names_no_one(column: str) -> bool:
    return folded(column) in (quality_in(column), *headings.RATINGS, "answer")


def _rating_columns(table: Table, free: list[str], options: Options) -> list[str]:
    numeric = [c for c in free if table.is_numeric(c) and not headings.is_identifier(c)]
    columns = [column for column in numeric if not headings.NOT_ANNOTATORS & {*words(column)}]
    if names := options.rater_columns or options.score:
        quality = quality_in(names[0])
        if table.find(names[0]) is None and [[quality]] == list(map(words, names)):
            # Columns that are called after annotators do not say what was rated.
            fitting = [column for column in columns if quality_in(column) == quality]
            if fitting or not any(map(quality_in, columns)):
                return fitting or columns
        return table.matching(names, without=set(table.columns) - set(columns))
    if not columns:
        raise InputError(f"{table.name} has no column of ratings beside its times.")
    columns = (
        headings.called(columns, headings.RATINGS)[:1] or [*filter(quality_in, columns)] or columns
    )
    return [column for column in columns if not headings.SUMMARIES & {*words(column)}] or columns


def _recording_column(
    table: Table, options: Options, traced: Collection[str], time: str
) -> str | None:
    """Return the column that holds the traces' names, or else one whose values overlap in time."""
    given = filter(None, [named(table, options.item), named(table, options.group)])
    likely = [*given, *headings.called(table.columns, headings.RECORDINGS)[:1]]
    texts = list(filter(table.is_text, table.columns))
    for column in dict.fromkeys([*likely, *texts]):
        index = NameIndex((name, 0) for name in table.distinct(column))
        if any(index.find_any_format(name) for name in traced):
            return column
    seconds = pd.Series(read_seconds(table, time)[0])
    for column in likely:
        spans = seconds.groupby(table.text(column)).agg(["min", "max"]).sort_values("min")
        if (spans["min"] < spans["max"].shift()).any():
            return column
    return table.find(FILE)
