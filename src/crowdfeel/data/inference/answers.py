"""The layout of a table in which single items are voted on or rated."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeAlias

from crowdfeel.data.exports.export import Export
from crowdfeel.data.inference import headings
from crowdfeel.data.inference.columns import (
    item_column,
    joined,
    named,
    named_several,
    rating_readings,
    with_item_columns,
    with_rows,
    with_usual_rater,
)
from crowdfeel.data.inference.headings import as_option, is_emotion, is_identifier
from crowdfeel.data.inference.long import choice_column, count_column, long_layout
from crowdfeel.data.inference.surveys import made_long
from crowdfeel.data.inference.wide import vote_columns, wide_layout
from crowdfeel.data.judgements import counting_rows, without_anchor
from crowdfeel.data.labels import canonical
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.errors import AmbiguousError, InputError, Reading, first_few
from crowdfeel.names import folded

Wanted: TypeAlias = Literal["votes", "rankings"] | None


def answer_layout(export: Export, given: Options, wanted: Wanted) -> tuple[Table, Layout]:
    """Return the layout, and the table that it is of: with ``--join``, or a survey made long."""
    export, given = made_long(export, given)
    table, options = export.table, given.over(export.defaults, export.table)
    roles = (options.rater, options.question, options.count, options.time)
    aside = {*(named(table, name) for name in roles), *export.bookkeeping}
    said = [*options.labels, *options.score, *options.rater_columns, *options.features]
    taken = {*aside, *(export.answers or ()), *map(table.find, [*said, *headings.CHOICES])}
    item = named(table, options.item) or item_column(table, taken, not options.features)
    aside |= {item, table.find(options.group)}
    free = [column for column in export.answers or table.columns if column not in aside]

    table, is_picky = joined(table, item, options), export.has_other_trials and not options.features
    layout = Layout(
        tool=export.tool, item=item, pictures_only=is_picky, separators=export.separators
    )
    layout = with_rows(table, layout, options)
    kept = table.take(counting_rows(table, layout))
    if people := named_several(kept, options.rater_columns, aside):
        given.refuse(["rater"], "cannot go with --rater-columns, which says who judged")
        layout = replace(layout, answers=people, across="raters")
    if options.score or (people and wanted != "votes" and _are_ratings(kept, people)):
        if not people:
            scores = named_several(kept, options.score, aside)
            layout = replace(
                layout, answers=scores, across=None if layout.question else "questions"
            )
        if layout.answers[1:] and not layout.across:
            raise InputError("With --question, --score names the one column of ratings.")
        layout = replace(layout, kind="ratings", labels=options.labels)
    elif wanted == "rankings":
        cause = f"Say what orders the items of {table.name}: --score, --pairs or --traces."
        raise AmbiguousError(cause, rating_readings(kept, free))
    else:
        layout = _vote_layout(replace(export, table=kept), layout, options, free, wanted)
    layout = with_usual_rater(kept, layout, given)
    return table, with_item_columns(replace(export, table=kept), layout, options)


def _are_ratings(table: Table, columns: Sequence[str]) -> bool:
    answers = [without_anchor(answer) for c in columns for answer in table.distinct(c)[:50]]
    return all(map(table.is_numeric, columns)) or all(a.lstrip("-").isdecimal() for a in answers)


def _vote_layout(
    export: Export, layout: Layout, options: Options, free: list[str], kind: Wanted
) -> Layout:
    """Find the votes among the ``free`` columns, and what they are for."""
    table, names = export.table, list(options.labels)
    patterns = [name for name in names if table.matches(name) or table.find_whole(names)]
    # What follows a column of choices are its answers, even if one is called as a column is.
    if (column := table.find(*names[:1])) and not table.is_numeric(column):
        patterns = names[:1] if table.is_among(column, names[1:]).any() else patterns
    wanted = [name for name in names if name not in patterns]
    columns = list(layout.answers) or named_several(table, patterns, {*table.columns} - {*free})
    features = table.matching(options.features)
    # A pattern such as 'f*' must not take the votes for fear.
    evident = {*filter(is_emotion, free), *headings.called(free, headings.CHOICES)}
    claimed = {*map(table.find, options.features), *{*features} - evident}
    unclaimed = [column for column in free if column not in claimed]
    if export.answers and not columns:
        given = [column for column in unclaimed if not table.is_blank(column).all()]
        is_one = len(given) == 1 and (kind == "votes" or not table.is_numeric(given[0]))
        columns = given if is_one else []
    are_named = bool(columns)
    columns = columns or _evident_columns(export, layout, unclaimed, wanted)

    layout = replace(layout, answers=columns, labels=columns)
    if table.holds(columns[0]) is list:
        size = table.vectors(columns[0]).shape[1]
        if wanted and not len(set(wanted)) == len(wanted) == size:
            raise InputError(
                f"{table.name} has {size} labels, so --labels needs {size} different names."
            )
        layout = replace(layout, labels=wanted or [f"label_{k + 1}" for k in range(size)])
        layout = wide_layout(table, layout, options.votes, are_named)
    elif columns[1:] and not layout.across and any(map(table.is_numeric, columns)):
        table.matching(wanted)
        layout = wide_layout(table, layout, options.votes, are_named)
    else:
        layout = long_layout(
            table, replace(layout, across="raters" if columns[1:] else None), wanted
        )
        counts = [c for c in free if c in unclaimed or headings.is_count(c, columns[0])]
        counts = [c for c in counts if c not in columns and _may_count(table, c)]
        keys = [
            c for c in ([layout.item] if layout.item else features) if c not in (*counts, *columns)
        ]
        if (
            counts
            and keys
            and not (options.count or layout.across or table.holds(keys[0]) is not str)
        ):
            layout = replace(layout, count=count_column(table, layout, counts, keys))
    check_limit(table.name, "labels", len(layout.labels))
    if len({*map(folded, layout.labels)}) < max(len(layout.labels), 2):
        raise InputError(
            f"{table.name}, column {columns[0]!r}, has {first_few(layout.labels, 20) or 'nothing'} "
            "to vote for, but at least two labels are needed, which differ in more than case."
        )
    return layout


def _may_count(table: Table, column: str) -> bool:
    return table.is_numeric(column) and not (is_identifier(column) or table.is_blank(column).all())


def _evident_columns(
    export: Export, layout: Layout, free: list[str], wanted: list[str]
) -> list[str]:
    """Return the columns of a wide table, or the one of a long table, that the data points to."""
    table = export.table
    lists = [column for column in free if table.holds(column) is list]
    if len(lists) == len(free) == 1:
        return lists
    plain = {canonical(column) for column in free if "%" not in column}
    free = [
        c for c in free if table.holds(c) is str and ("%" not in c or canonical(c) not in plain)
    ]
    free = [c for c in free if is_emotion(c) or not (is_identifier(c) or table.is_blank(c).all())]
    if len(holding := [c for c in free if wanted and table.is_among(c, wanted).any()]) == 1:
        return holding
    likely = [column for column in free if is_emotion(column) or table.is_numeric(column)]
    likely, is_proven = vote_columns(table, likely) if likely[1:] else ([], False)
    if is_proven:
        return likely
    # An export with no sure answers mixes them with what was uploaded, whatever that is called.
    if export.answers != [] and (choice := choice_column(table, layout.item, free)):
        return [choice]

    readings: dict[str, Reading] = {}
    for columns in ([c for c in likely if is_emotion(c)], likely):
        if len(columns) > max(len(likely) / 2, 1) and not any(map(table.has_fractions, columns)):
            readings[f"If {first_few(columns, 12)} count votes"] = {"labels": as_option(columns)}
    ordered = headings.likeliest_first(free, [*headings.CHOICES, *headings.RATINGS])
    few = [c for c in ordered if 1 < len(table.distinct(c)) <= min(len(table) / 2, 50)]
    worded = [column for column in few if not table.is_numeric(column)]
    for column in (*lists, *worded[:3]):
        readings[f"If {column!r} holds the votes"] = {"labels": as_option([column])}
    readings |= rating_readings(table, ordered)
    if len(free) == len(few) == 1:
        readings["To learn the share of each answer"] = {"labels": as_option(few)}
    raise AmbiguousError(
        f"Nothing in {table.name} shows which columns hold the judgements, as one total for every "
        f"row would. It has {first_few(free, 20) or 'no column'} to choose from. Name the votes "
        "with --labels, or the ratings with --score.",
        readings,
    )
