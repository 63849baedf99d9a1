"""Which columns of a file of pairs name the items, and which say who won.

No direction is taken that a heading, an answer or an option does not state.
"""

import itertools
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from crowdfeel.data.exports.export import Export
from crowdfeel.data.exports.registry import open_export
from crowdfeel.data.files import NameIndex, is_file_name
from crowdfeel.data.inference import headings
from crowdfeel.data.inference.columns import (
    file_columns,
    item_column,
    named,
    with_rows,
    with_usual_rater,
)
from crowdfeel.data.inference.headings import as_option, first
from crowdfeel.data.items import row_names
from crowdfeel.data.judgements import choices_in, counting_rows, label_key, names_side
from crowdfeel.data.layout import TIE, Layout
from crowdfeel.data.options import Options
from crowdfeel.data.tables.cells import NUMBER
from crowdfeel.data.tables.reading import Source
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import AmbiguousError, InputError, Reading, first_few
from crowdfeel.names import listed, words

IsItem: TypeAlias = Callable[[str], bool] | None
"""Tells whether a name stands for an item, where another table lists them."""


class ItemList:
    """A table of items, which pairs may name by any column of ids or names, or by row."""

    def __init__(self, table: Table, options: Options) -> None:
        plain = [column for column in table.columns if table.holds(column) is str]
        # A saved index comes last, since it may run one behind the ids.
        ids = sorted(filter(headings.is_identifier, plain), key=lambda c: words(c)[-1] != "id")
        texts = [column for column in plain if not table.is_numeric(column)]
        # A first column of whole numbers, such as level, may be ids that a pattern takes along.
        leading = {*plain[: len(plain) > 2]} - {*map(table.find, options.features)}
        leading = {column for column in leading if not table.has_fractions(column)}
        others = [column for column in (*ids, *texts, *leading) if table.frame[column].is_unique]
        images = first(column for column in table.columns if table.holds(column) is bytes)
        evident = named(table, options.item) or images or item_column(table, ())
        self.table, self.indexes = table, dict[str, NameIndex[int]]()
        for column in dict.fromkeys(filter(None, [evident, *others])):
            self.indexes[column] = NameIndex(zip(row_names(table, column), itertools.count()))

    def has(self, name: str) -> bool:
        is_row = 0 <= _row_number(name) <= len(self.table)
        return is_row or any(index.find(name) for index in self.indexes.values())

    def find(self, names: Sequence[str]) -> tuple[str | None, list[list[int]]]:
        """Return the column that these names are from, if any, and the rows that fit each."""
        hits = {c: np.mean([bool(x.find(n)) for n in names[:500]]) for c, x in self.indexes.items()}
        numbers, size = list(map(_row_number, names)), len(self.table)
        if hits and (min(numbers) < 0 or any(hits[c] or headings.is_identifier(c) for c in hits)):
            # A later column that fits a little better must not hide a slip in the likelier one.
            key = max(hits, key=lambda column: min(hits[column], 0.51))
            return key, [self.indexes[key].find(name) for name in names]
        remedy = "Give the items a column called id."
        if min(numbers) > 0 and max(numbers) < size:
            raise InputError(f"The pairs may count {self.table.name} from 0 or from 1. {remedy}")
        if gap := self.table.first_gap():
            raise InputError(f"{gap} follows an empty row, which the pairs may count. {remedy}")
        start = 0 if 0 in numbers else 1
        return None, [[n - start] if start <= n < size + start else [] for n in numbers]


def open_pairs(source: Source | Export, options: Options, is_item: IsItem) -> Export:
    """Read a file of pairs, whose first row is a header unless it names an item."""
    with suppress(InputError):
        export = open_export(source, options)
        table, is_name = export.table, is_item or is_file_name
        if table.columns == ["column 1", "0", "1"]:  # As pandas saves two columns without names.
            return Export(table=replace(table, frame=table.frame[["0", "1"]], has_header=False))
        if table.has_header and not any(is_name(c) or re.match(NUMBER, c) for c in table.columns):
            return export
    return Export(table=replace(open_export(source, options, header=False).table, has_header=False))


def holds_pairs(export: Export) -> bool:
    """Tell whether a table has two columns that draw different items from one pool."""
    table = export.table
    free = [column for column in table.columns[:100] if column not in export.bookkeeping]
    files = file_columns(table, free)
    stated = list(filter(None, headings.winner_and_loser(files or free)))
    if export.defaults.names_pairs or (files and len(stated) == 2):
        return True
    sets = itertools.combinations(files, 2) if files else [stated, *_twins(table, free)]
    return any(len(two) == 2 and _are_rivals(table, *two) for two in sets)


def pair_layout(export: Export, given: Options, is_item: IsItem) -> Layout:
    """Settle the sides and the outcome."""
    options = given.over(export.defaults, export.table)
    layout = Layout(kind="pairs", tool=export.tool, pictures_only=export.has_other_trials)
    layout = with_rows(export.table, layout, options)
    table = export.table.take(layout.admits(export.table))
    if len(table.columns) < 2:
        raise InputError(f"{table.name} has one column, but a pair needs two: preferred,other.")
    free = [c for c in table.columns if c not in (*export.bookkeeping, *layout.judgement_columns)]
    counts = [c for c in free if headings.is_count(c) and table.is_numeric(c) and not options.count]
    winner, codes, _ = table.condition(options.winner or "") or (options.winner, "", True)
    layout = replace(
        layout,
        tie=first(headings.called(free, headings.TIE_COLUMNS)),
        sides=table.matching(options.sides),
        winner=named(table, winner),
        loser=named(table, options.loser),
        wins=table.matching(options.wins),
    )
    taken = {*layout.judgement_columns, *counts}
    free = [column for column in free if column not in taken and table.holds(column) is str]
    if table.has_header or given.names_pairs:
        layout = _with_sides(table, _with_outcome(export, layout, free), free, is_item)
    else:
        layout = _headless(table, layout, is_item or is_file_name)
    layout = _with_count(table, layout, counts)
    table = export.table.take(counting_rows(export.table, layout))
    layout = _with_codes(table, layout, listed(codes))
    layout = with_usual_rater(table, layout, given)
    return replace(layout, left_out=[c for c in table.columns if c not in layout.judgement_columns])


def _with_count(table: Table, layout: Layout, columns: Sequence[str]) -> Layout:
    """Weigh the rows by ``count``, and ask about a column such as ``n``, which may number them."""
    columns = [column for column in columns if column not in layout.judgement_columns]
    if layout.wins or not columns:  # Beside each side's wins, it is their total.
        return layout
    if stated := headings.called(columns, ["count", "counts"]):
        return replace(layout, count=stated[0])
    readings: dict[str, Reading] = {f"If {c!r} counts them": {"count": c} for c in columns}
    raise AmbiguousError(
        f"{table.name} does not say whether a row stands for several judgements.",
        readings | {"If each row is one": {"count": "none"}},
    )


def _row_number(name: str) -> int:
    """Return -1 for anything else. NumPy and MATLAB write 3 as 3.0 or 3.000e+00."""
    return int(float(name)) if re.match(NUMBER, name.lower()) and float(name).is_integer() else -1


def _twins(table: Table, columns: Sequence[str]) -> list[list[str]]:
    """Return the sets of columns whose names differ in a side alone, with the most values first."""
    sets: dict[str, list[str]] = {}
    for column in columns:
        if (parts := headings.side_in(column)) and not table.has_fractions(column):
            sets.setdefault(parts[1], []).append(column)
    several = [own for own in sets.values() if len(own) > 1]
    return sorted(several, key=lambda own: -len({*itertools.chain(*map(table.distinct, own))}))


def _are_rivals(table: Table, one: str, other: str) -> bool:
    """Tell whether two columns share values, yet differ in each row and are no two counts."""
    own, others = (set(table.distinct(column)) for column in (one, other))
    if len(own & others) < max(1, 0.3 * min(len(own), len(others))):
        return False
    if table.is_numeric(one):
        totals = table.loose_numbers(one) + table.loose_numbers(other)
        if totals.std() < 0.1 * totals.mean():
            return False
    return bool(table.are_equal(one, other).mean() < 0.1)


def _with_outcome(export: Export, layout: Layout, free: list[str]) -> Layout:
    """Find the columns whose headings say that they hold the winner or the loser."""
    if layout.winner or layout.loser or layout.wins:
        return layout
    winner, loser = headings.winner_and_loser(free)
    answers = [c for c in export.answers or () if c in free and len(export.table.distinct(c))]
    others = [*headings.called(free, headings.OUTCOMES), *answers[: len(answers) == 1]]
    return replace(layout, winner=winner or (None if loser else first(others)), loser=loser)


def _with_sides(table: Table, layout: Layout, free: list[str], is_item: IsItem) -> Layout:
    outcomes = list(filter(None, (layout.winner, layout.loser)))
    rest = [column for column in free if column not in outcomes]
    naming = _naming_items(table, rest, is_item)
    twos = itertools.combinations(naming[:30], 2)
    rivals = [list(two) for two in twos if _are_rivals(table, *two)]
    # Columns that are named as sides come first, and then two that nothing else competes with.
    only_two = [two for two in (naming, rest) if len(two) == 2]
    only_rivals = rivals if len(rivals) == 1 else []
    sides = layout.sides or next(iter([*_twins(table, naming), *only_two, *only_rivals]), [])
    if len(outcomes) == 2 and not layout.sides:
        sides = sides or naming  # In a best-worst table, those are the items on offer.
        are_places = set(map(label_key, table.distinct(outcomes[0]))) <= {
            *headings.words_for(sides)
        }
        are_names = len(sides) > 2 and _names_a_side(table, outcomes[0], sides)
        if not (are_places or are_names):
            return _with_draws(
                table, replace(layout, sides=outcomes, winner=None, loser=None), rest
            )
    if len(free) == 2 and not sides:
        sides, outcomes = free, []
    if len(sides) < 2 or (layout.wins and not len(layout.wins) == len(sides) == 2):
        raise AmbiguousError(
            f"Name the columns of the compared items in {table.name} with --sides, and the outcome "
            f"with --winner or one --wins for each of two. It has {first_few(table.columns, 10)}.",
            {f"If the items are {first_few(two)}": {"sides": as_option(two)} for two in rivals},
        )
    layout = replace(layout, sides=sides)
    others = [column for column in rest if column not in sides]
    return layout if outcomes or layout.wins else _with_claims(table, layout, others)


def _names_a_side(table: Table, column: str, sides: Sequence[str]) -> bool:
    return bool(names_side(table, column, sides).any(axis=0).mean() > 0.5)


def _with_draws(table: Table, layout: Layout, rest: list[str]) -> Layout:
    """Beside a winner and a loser, a column such as ``result`` may say that they drew."""
    for column in rest * (layout.tie is None):
        if draws := [a for a in table.distinct(column)[:5] if label_key(a) in headings.TIES[:3]]:
            return replace(layout, tie=column, codes=dict.fromkeys(draws, TIE))
    return layout


def _naming_items(table: Table, columns: list[str], is_item: IsItem) -> list[str]:
    """Return the columns that could name the compared items."""
    naming = [column for column in columns if not table.has_fractions(column)]
    if is_item:
        naming = [c for c in naming if np.mean([*map(is_item, table.distinct(c)[:200]), 0]) > 0.4]
    return file_columns(table, naming) or naming


def _headless(table: Table, layout: Layout, is_item: Callable[[str], bool]) -> Layout:
    """Tell PyPLT's ``id,preferred,other`` from ``first,second,outcome`` and ``a,>,b``."""
    if len(table.columns) == 2:
        return replace(layout, sides=table.columns)
    if len(table.columns) > 3:
        raise InputError(f"{table.name} has no header. Give it one, such as a,b,winner.")
    one, two, three = table.columns
    if {*table.distinct(two)} <= {">", "<", "="}:
        return replace(layout, sides=[one, three], winner=two)
    ids, last = table.loose_numbers(one), table.distinct(three)
    has_ids = not np.isnan(ids).any() and len(set(ids)) == len(ids) and any(map(is_item, last))
    could_be_codes = len(last) <= 3 and not (np.diff(ids) == 1).all()
    if has_ids and not (could_be_codes or names_side(table, three, [one, two]).any(axis=0).all()):
        return replace(layout, sides=[two, three])
    return replace(layout, sides=[one, two], winner=three)


def _with_claims(table: Table, layout: Layout, rest: list[str]) -> Layout:
    """Find headings such as ``is_A_selected`` or ``left_wins``, or else ask for the direction."""
    sides, stated = layout.sides, headings.words_for(layout.sides)
    claims = {stated[word]: c for c in rest if (word := headings.claim_in(c)) in stated}
    if len(sides) == 2 == len(claims):
        return replace(layout, wins=[claims[0], claims[1]])
    for side, column in claims.items():
        codes = dict.fromkeys(("1", "true", "yes"), side) | {"0.5": TIE}
        codes |= dict.fromkeys(("0", "false", "no"), 1 - side)
        if len(sides) == 2 and (used := {*map(label_key, table.distinct(column))}) <= codes.keys():
            return replace(layout, winner=column, codes={c: codes[c] for c in sorted(used)})
    raise _choice_of_directions(table, sides, rest)


def _choice_of_directions(table: Table, sides: Sequence[str], rest: list[str]) -> AmbiguousError:
    readings: dict[str, Reading] = {}
    for two in _twins(table, list(filter(table.is_numeric, rest))):
        options = {"sides": as_option(sides), "wins": as_option(two)}
        readings[f"If {first_few(two)} count each side's wins"] = options
    for column in rest:
        if len(table.distinct(column)) <= 3 or _names_a_side(table, column, sides):
            readings[f"If {column!r} says which won"] = {"winner": column}
            readings[f"If {column!r} says which lost"] = {"loser": column}
    for winner, loser in itertools.permutations(sides[:2]):
        readings[f"If {winner!r} always won"] = {"sides": None, "winner": winner, "loser": loser}
    cause = f"{table.name} does not say whether {sides[0]!r} or {sides[1]!r} was preferred."
    return AmbiguousError(cause, readings)


def _with_codes(table: Table, layout: Layout, given: list[str]) -> Layout:
    """Settle which side each outcome stands for, unless it is an item's name."""
    sides = layout.sides
    if given and len(given) - len(sides) not in (0, 1):
        raise InputError(
            f"--winner takes a code for each of {first_few(sides)}, and one for a tie."
        )
    if given:
        return replace(layout, codes=dict(zip(given, [*range(len(sides)), TIE], strict=False)))
    codes = dict(layout.codes)
    if not codes:
        for column in filter(None, (layout.winner, layout.loser)):
            codes |= _stated_codes(table, column, layout)
    return replace(layout, codes=codes)


def _stated_codes(table: Table, column: str, layout: Layout) -> dict[str, int]:
    """Return the side that each answer states, as ``left`` does, and stop at one that does not."""
    known = headings.words_for(layout.sides if table.has_header else ["", ""])
    known |= dict.fromkeys(headings.TIES, TIE)
    is_named = np.asarray(names_side(table, column, layout.sides).any(axis=0))
    answers = [a for a in table.take(~is_named).distinct(column) if choices_in(a, layout)]
    if any(known.get(label_key(answer)) != TIE for answer in answers):
        # A code may equal an item's name by chance.
        answers = [answer for answer in table.distinct(column) if choices_in(answer, layout)]
    codes = {answer: known[label_key(answer)] for answer in answers if label_key(answer) in known}
    unknown = [answer for answer in answers if answer not in codes]
    readings, is_unknown = _meanings(column, answers, layout.sides), table.is_among(column, unknown)
    if readings and {0, 1} <= {*codes.values()} and not table.is_numeric(column):
        sides = [min(codes, key=lambda code: codes[code] != side) for side in (0, 1)]
        readings = {
            "If that is no answer": {"missing": as_option(unknown)},
            "If that is a tie": {"winner": f"{column}={as_option([*sides, *unknown])}"},
        }
    reason = "that does not say which item was preferred. Write its name, its side or tie"
    table.refuse(is_unknown if readings else is_unknown & ~is_named, column, reason, readings)
    return codes


def _meanings(column: str, codes: list[str], sides: Sequence[str]) -> dict[str, Reading]:
    """Offer each way in which two or three codes can stand for two sides and a tie."""
    if len(sides) != 2 or len(codes) not in (2, 3):
        return {}
    usual = sorted(codes, key=lambda code: (code != "1", code in ("0", "0.5"), code))
    readings: dict[str, Reading] = {}
    for order in itertools.permutations(usual):
        meaning = f"If {order[0]} means {sides[0]!r}, and {order[1]} means {sides[1]!r}"
        readings[meaning] = {"winner": f"{column}={as_option(order)}"}
    return readings
