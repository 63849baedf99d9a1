"""The layout of a table in which single items are voted on or rated."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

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
from crowdfeel.data.inference.wide import ENOUGH_ROWS, vote_columns, wide_layout
from crowdfeel.data.judgements import (
    choices_in,
    counting_rows,
    label_key,
    tallies_in,
    without_anchor,
)
from crowdfeel.data.labels import canonical
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.errors import AmbiguousError, InputError, Reading, first_few
from crowdfeel.names import folded
from crowdfeel.progress import note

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

    table = joined(table, item, options)
    pictures_only = export.has_other_trials and not options.features
    layout = Layout(
        tool=export.tool, item=item, pictures_only=pictures_only, separators=export.separators
    )
    layout = with_rows(table, layout, options)
    kept = table.take(counting_rows(table, layout))
    if people := named_several(kept, options.rater_columns, aside):
        given.refuse(["rater"], "cannot go with --rater-columns, which says who judged")
        layout = replace(layout, answers=people, across="raters")
    if options.score or (people and wanted != "votes" and _are_ratings(kept, people)):
        layout = replace(layout, kind="ratings", labels=options.labels)
        if not people:
            layout = _with_scores(layout, named_several(kept, options.score, aside))
        if not (options.labels or any(_are_ratings(kept, [column]) for column in layout.answers)):
            reason = "a number is needed. List a scale's words from low to high with --labels"
            kept.refuse(kept.parsed(layout.answers[0]).is_text, layout.answers[0], reason)
    elif wanted == "rankings":
        with nullcontext() if options.votes or options.labels else suppress(InputError):
            layout = _vote_layout(replace(export, table=kept), layout, options, free, wanted)
        if not layout.ticks:
            cause = f"Say what orders the items of {table.name}: --score, --pairs or --traces."
            raise AmbiguousError(cause, rating_readings(kept, free))
    else:
        layout = _vote_layout(replace(export, table=kept), layout, options, free, wanted)
    layout = with_usual_rater(kept, layout, given)
    return table, with_item_columns(replace(export, table=kept), layout, options)


def _are_ratings(table: Table, columns: Sequence[str]) -> bool:
    answers = [without_anchor(answer) for c in columns for answer in table.distinct(c)[:50]]
    return all(map(table.is_numeric, columns)) or 2 * sum(
        a.lstrip("-").isdecimal() for a in answers
    ) > len(answers)


def _with_scores(layout: Layout, columns: Sequence[str]) -> Layout:
    if layout.question and len(columns) > 1:
        raise InputError("With --question, --score names the one column of ratings.")
    return replace(layout, answers=columns, across=None if layout.question else "questions")


def _vote_layout(
    export: Export, layout: Layout, options: Options, free: list[str], wanted: Wanted
) -> Layout:
    """Find the votes among the ``free`` columns, and what they are for."""
    table = export.table
    patterns, labels = _columns_and_labels(export, options.labels)
    features = table.matching(options.features)
    # A pattern such as 'f*' must not take the votes for fear.
    evident = {*filter(is_emotion, free), *headings.called(free, headings.CHOICES)}
    claimed = {*map(table.find, options.features), *(set(features) - evident)}
    unclaimed = [column for column in free if column not in claimed]

    stated = (
        list(layout.answers)
        or named_several(table, patterns, set(table.columns) - set(free))
        or _only_answer(export, unclaimed, wanted)
    )
    columns = stated or _evident_columns(export, layout, unclaimed, labels)
    layout = replace(layout, answers=columns, labels=columns)
    if table.holds(columns[0]) is list:
        layout = replace(layout, labels=_labels_of_list(table, columns[0], labels))
        layout = wide_layout(table, layout, options.votes, bool(stated))
    elif len(columns) > 1 and not layout.across and any(map(table.is_numeric, columns)):
        if labels:
            raise table.lacks(labels[0])
        layout = wide_layout(table, layout, options.votes, bool(stated))
    elif len(columns) > 1:
        layout = long_layout(table, replace(layout, across="raters"), labels)
    else:
        layout = long_layout(table, replace(layout, across=None), labels)
        if not options.count:
            others = [c for c in free if c in unclaimed or headings.is_count(c, columns[0])]
            layout = replace(layout, count=count_column(table, layout, others, features))

    check_limit(table.name, "labels", len(layout.labels))
    if len(set(map(folded, layout.labels))) < max(len(layout.labels), 2):
        raise InputError(
            f"{table.name}, column {columns[0]!r}, has {first_few(layout.labels, 20) or 'nothing'} "
            "to vote for, but at least two labels are needed, which differ in more than case."
        )
    return _with_ticks(table, layout, options, wanted)


def _with_ticks(table: Table, layout: Layout, options: Options, wanted: Wanted) -> Layout:
    """Settle whether a person may tick several labels, as an answer that has several shows."""
    if layout.question and len(set(table.names(layout.question, blank_ok=True))) > 1:
        return layout
    if options.votes:
        has_ticks = options.votes == "ticks"
    elif layout.kind == "choices":
        cells = (cell for column in layout.answers for cell in table.distinct(column))
        has_ticks = any(len(set(map(label_key, choices_in(cell, layout)))) > 1 for cell in cells)
    else:  # Of several voters, two would agree now and then.
        tallies = tallies_in(table, layout)
        are_boxes = len(table) >= 2 * ENOUGH_ROWS and np.isin(tallies, (0, 1)).all()
        has_ticks = bool(are_boxes and tallies.sum(axis=1).max() > 1)
    if has_ticks and wanted == "votes":
        note(
            "Took each of a person's ticks for a vote. read_rankings gives each label's own share."
        )
        return layout
    if has_ticks and not options.votes:
        note(
            "People ticked several labels at once, so each label is a score: the share who ticked "
            "it. For shares that add up to 1, and methods such as samnet, add --votes counts."
        )
    return replace(layout, ticks=has_ticks)


def _columns_and_labels(export: Export, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Part ``--labels`` into the names and patterns of columns, and the names of answers."""
    table = export.table
    # What follows a column of choices are its answers, even if one is called as a column is.
    if (column := table.find(*names[:1])) and (
        export.answers == [column]
        or (not table.is_numeric(column) and table.is_among(column, names[1:]).any())
    ):
        return [names[0]], list(names[1:])
    patterns = [name for name in names if table.matches(name) or table.find_whole(names)]
    return patterns, [name for name in names if name not in patterns]


def _only_answer(export: Export, columns: list[str], wanted: Wanted) -> list[str]:
    """Return an export's one column of answers, unless it may as well hold ratings."""
    table = export.table
    filled = [column for column in columns if export.answers and not table.is_blank(column).all()]
    is_one = len(filled) == 1 and (wanted == "votes" or not table.is_numeric(filled[0]))
    return filled if is_one else []


def _labels_of_list(table: Table, column: str, given: list[str]) -> list[str]:
    size = table.vectors(column).shape[1]
    if given and not len(set(given)) == len(given) == size:
        raise InputError(
            f"{table.name} has {size} labels, so --labels needs {size} different names."
        )
    return given or [f"label_{k + 1}" for k in range(size)]


def _evident_columns(
    export: Export, layout: Layout, free: list[str], wanted: list[str]
) -> list[str]:
    """Return the columns of a wide table, or the one of a long table, that the data points to."""
    table = export.table
    lists = [column for column in free if table.holds(column) is list]
    if len(lists) == len(free) == 1:
        return lists
    free = _possible_answers(table, free)
    if len(holding := [c for c in free if wanted and table.is_among(c, wanted).any()]) == 1:
        return holding
    likely = [column for column in free if is_emotion(column) or table.is_numeric(column)]
    likely, is_proven = vote_columns(table, likely) if likely[1:] else ([], False)
    # An export with no sure answers mixes them with what was uploaded, whatever that is called.
    choice = choice_column(table, layout.item, free) if export.answers != [] else None
    if choice and not (is_proven and any(map(is_emotion, likely))):
        # A choice that is the same for all of an item's rows may only name the winning column.
        if layout.item and table.holds(layout.item) is str and table.varies_in(choice, layout.item):
            return [choice]
        winners = set(map(table.find, table.distinct(choice)))
        is_proven = is_proven or winners == set(likely)
        if not (is_proven or winners <= set(likely)):
            return [choice]
    if is_proven:
        return likely
    if export.answers and not any(map(is_emotion, likely)):  # Each is another question.
        likely = []
    raise _choice_of_readings(table, free, likely, lists)


def _possible_answers(table: Table, columns: list[str]) -> list[str]:
    """Rule out lists, images, ids, empty columns, and ``trust %`` beside ``trust``."""
    plain = {canonical(column) for column in columns if "%" not in column}
    return [
        column
        for column in columns
        if table.holds(column) is str
        and ("%" not in column or canonical(column) not in plain)
        and (is_emotion(column) or not (is_identifier(column) or table.is_blank(column).all()))
    ]


def _choice_of_readings(
    table: Table, free: list[str], likely: list[str], lists: list[str]
) -> AmbiguousError:
    """Offer the ``likely`` vote columns, the ``lists`` of votes, and then other columns."""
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
    for column in few[: 2 * (not likely and not worded)]:
        readings[f"To learn the share of each answer in {column!r}"] = {
            "labels": as_option([column])
        }
    return AmbiguousError(
        f"Nothing in {table.name} shows which columns hold the judgements, as one total for every "
        f"row would. It has {first_few(free, 20) or 'no column'} to choose from. Name the votes "
        "with --labels, or the ratings with --score.",
        readings,
    )
