"""From a table and its layout to one tidy table of judgements. Nothing is guessed here."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.files import is_file_name
from crowdfeel.data.items import row_names
from crowdfeel.data.layout import TIE, Layout
from crowdfeel.data.tables.cells import NO_VALUE, NUMBER, UNCOMPUTED
from crowdfeel.data.tables.clocks import read_seconds
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.names import folded
from crowdfeel.progress import note

COLUMNS = ("item", "other", "rater", "question", "time", "answer", "count")
TIED = "tie"
"""The answer of a pair in which neither item was preferred."""

YES, NO = ("1", "true", "yes", "y", "x", TIED), ("0", "false", "no", "n", "")

_NO_CHOICE = set(NO_VALUE) - {"none", "?"}  # Those two can be answers.
_UNANSWERED = -2
_ANCHORED = re.compile(r"(-?\d+) *[-\N{EN DASH}=:(\n] *[^\W\d].*", re.DOTALL)


def read(table: Table, layout: Layout) -> pd.DataFrame:
    """Return the `COLUMNS`, with a row for each judgement. The index is its row in ``table``."""
    rows = np.flatnonzero(is_kept := counting_rows(table, layout))
    if left := len(table) - len(rows):
        note(f"Left out {counted(left, 'row')} that the options or the export rule out.")
    kept = table.take(is_kept)
    of_votes = _ticks if layout.ticks else _votes
    parts = _pairs if layout.kind == "pairs" else _ratings if layout.kind == "ratings" else of_votes
    judgements = pd.concat(parts(kept, layout)).sort_index(kind="stable")

    # The other columns are read in the answered rows alone, since the rest may hold anything.
    is_answered = _answered_rows(kept, layout, judgements)
    answered, places = kept.take(is_answered), (np.cumsum(is_answered) - 1)[judgements.index]
    judgements.index = pd.Index(rows[judgements.index])
    if not layout.sides:
        if layout.item and not layout.features and kept.holds(layout.item) is str:
            is_nameless = answered.is_blank(layout.item)
            leave_out = {"If such rows are no judgements": {"where": f"{layout.item}!="}}
            answered.refuse(is_nameless, layout.item, "it has an answer", leave_out)
        judgements["item"] = row_names(table, layout.item)[judgements.index]
        if layout.time:
            judgements["time"] = read_seconds(answered, layout.time)[0][places]
    if layout.rater:
        judgements["rater"] = answered.names(layout.rater)[places]
    if layout.question and not layout.ticks:
        judgements["question"] = answered.names(layout.question, blank_ok=True)[places]
    if layout.count:
        times = _tallies(answered, layout.count, layout, layout.ticks or not layout.is_votes)[
            places
        ]
        if layout.ticks:
            check_limit(table.name, "rows", times.sum())
            return tidy(judgements.take(np.repeat(np.arange(len(times)), times.astype(int))))
        judgements["count"] *= times
    return tidy(judgements if layout.ticks else judgements.query("count > 0"))


def _answered_rows(table: Table, layout: Layout, judgements: pd.DataFrame) -> Flags:
    is_answered = np.isin(np.arange(len(table)), judgements.index)
    if not is_answered.any():
        columns = first_few(layout.judgement_columns)
        raise InputError(f"{table.name} has no answers under {columns}.")
    if not is_answered.all():
        first = table.place(int(is_answered.argmin()))
        note(f"Passed over {counted((~is_answered).sum(), 'row')} with no answer, such as {first}.")
    return is_answered


def tidy(judgements: pd.DataFrame) -> pd.DataFrame:
    """Give judgements all the `COLUMNS`, and counts that are whole where they can be."""
    judgements = judgements.reindex(columns=list(COLUMNS))
    is_whole = (judgements["count"] % 1 == 0).all()
    judgements["question"] = judgements["question"].mask(judgements["question"] == "")
    texts = dict.fromkeys(("item", "other", "rater", "question"), "str")
    return judgements.astype(texts | {"time": float, "count": int if is_whole else float})


def counting_rows(table: Table, layout: Layout) -> Flags:
    """Tell which rows may hold a judgement."""
    counts = layout.admits(table)
    if layout.pictures_only and (column := layout.item or next(iter(layout.sides), None)):
        is_picture = table.mapped(column, is_file_name, bool)
        counts &= is_picture if is_picture.any() else table.text(column) != ""
    if not counts.any():
        raise InputError(
            f"No row of {table.name} is left. Check --where, --item and the tool's own marks."
        )
    return counts


def ratings_in(table: Table, column: str, layout: Layout) -> Floats:
    """Return a column's ratings, with NaN for no answer. ``7 - Extremely`` is 7."""
    if table.frame[column].dtype.kind in "biuf" and not (layout.missing or layout.labels):
        return table.numbers(column, missing_ok=True)
    table = table.without_codes(column, layout.missing)
    steps = {label_key(label): str(step) for step, label in enumerate(layout.labels, start=1)}
    cells = table.mapped(column, lambda cell: steps.get(label_key(cell), without_anchor(cell)), str)
    return table.with_columns({column: cells}).numbers(column, missing_ok=True)


def without_anchor(answer: str) -> str:
    """Return ``7`` for ``7 - Extremely``, as surveys word a scale's ends."""
    return anchored[1] if (anchored := _ANCHORED.fullmatch(answer)) else answer


def choices_in(cell: str, layout: Layout) -> list[str]:
    """Return what one cell chooses: nothing, one answer, or several."""
    parts = re.split(f"[{re.escape(layout.separators)}]", cell) if layout.separators else [cell]
    if re.fullmatch(r'\[\s*(".*")?\s*\]', cell, re.DOTALL):
        try:
            parts = list(map(str, json.loads(cell)))
            "".join(parts).encode()
        except ValueError:
            parts = [cell]
    nothing = {*_NO_CHOICE, *map(label_key, layout.missing)}
    return [part.strip() for part in parts if label_key(part) not in nothing]


def label_key(label: str) -> str:
    """Return what all spellings of an answer share: ``Fear.`` is fear, and ``2.0`` is 2."""
    if re.match(NUMBER, key := folded(label)):
        return np.format_float_positional(float(key) + 0.0, trim="-")
    return key.rstrip(".") or key


def tallies_in(table: Table, layout: Layout) -> Floats:
    """Return a wide table's votes, with a column for each label."""
    if table.holds(first := layout.answers[0]) is not list:
        return np.column_stack([_tallies(table, column, layout) for column in layout.answers])
    votes = np.nan_to_num(table.vectors(first)).astype(float)
    table.refuse(votes.min(axis=1) < 0, first, "votes are numbers from 0 up")
    return votes


def _tallies(table: Table, column: str, layout: Layout, whole: bool = False) -> Floats:
    """Read counts or shares. A dash is how some formats of Excel show 0."""
    table = table.without_codes(column, layout.missing)
    numbers = table.numbers(column, missing_ok=True)
    if (is_wrong := ~(numbers >= 0) & ~table.is_blank(column)).any():
        is_wrong &= table.text(column) != "-"
    table.refuse(is_wrong, column, "votes are numbers from 0 up, or an empty cell for none")
    table.refuse(numbers > 1e12, column, "that is too many to be votes")
    table.refuse((numbers % 1 > 0) & whole, column, "a whole number of judgements is needed")
    return np.nan_to_num(numbers)


def _part(rows: Ints, layout: Layout, column: str | None = None, **values: Any) -> pd.DataFrame:
    """Return judgements from one column, which may be one person's or of one quality."""
    heading = {layout.across.removesuffix("s"): column} if layout.across else {}
    return pd.DataFrame({"count": 1.0} | heading | values, index=rows)


def _ratings(table: Table, layout: Layout) -> Iterator[pd.DataFrame]:
    for column in layout.answers:
        rows = np.flatnonzero(~np.isnan(ratings := ratings_in(table, column, layout)))
        yield _part(rows, layout, column, answer=ratings[rows])


def _votes(table: Table, layout: Layout) -> Iterator[pd.DataFrame]:
    if layout.kind == "choices":
        for column in layout.answers:
            rows, places = _choices(table, column, layout)
            labels = pd.Categorical.from_codes(places, list(layout.labels))
            yield _part(rows, layout, column, answer=labels)
        return
    votes = tallies_in(table, layout)
    if layout.kind == "shares":
        votes = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-300)
    rows, places = np.nonzero(votes)
    labels = pd.Categorical.from_codes(places, list(layout.labels))
    yield _part(rows, layout, answer=labels, count=votes[rows, places])


def ticks_in(table: Table, layout: Layout) -> Iterator[tuple[str | None, Flags]]:
    """Yield each column of answers, and its ticks in the shape (rows, labels)."""
    if layout.kind != "choices":
        tallies = tallies_in(table, layout)
        for column, own in zip(layout.answers, tallies.T, strict=False):
            table.refuse((own != 0) & (own != 1), column, "with --votes ticks, 0 or 1 is needed")
        yield None, tallies > 0
        return
    for column in layout.answers:
        ticks = np.zeros((len(table), len(layout.labels)), bool)
        ticks[_choices(table, column, layout)] = True
        yield column, ticks


def _ticks(table: Table, layout: Layout) -> Iterator[pd.DataFrame]:
    """Give each answer a row for each label, since a share needs those who did not tick it too."""
    for column, ticks in ticks_in(table, layout):
        if column:
            is_answer = table.mapped(
                column, lambda c: c == "[]" or any(choices_in(c, layout)), bool
            )
        else:
            blanks = [table.without_codes(c, layout.missing).is_blank(c) for c in layout.answers]
            is_answer = ~np.all(blanks, axis=0)
        rows, width = np.flatnonzero(is_answer), len(layout.labels)
        check_limit(table.name, "rows", len(rows) * width)
        labels = pd.Categorical.from_codes(np.tile(range(width), len(rows)), list(layout.labels))
        counts = ticks[rows].ravel().astype(float)
        yield _part(
            rows.repeat(width), layout, column, question=labels, answer=labels, count=counts
        )


def _choices(table: Table, column: str, layout: Layout) -> tuple[Ints, Ints]:
    """Return the row of each vote in a column of choices, and its place among the labels."""
    table.refuse(table.is_among(column, [UNCOMPUTED]), column, "an answer is needed")
    places = {label_key(label): place for place, label in enumerate(layout.labels)}

    def place(choice: str) -> int | None:
        return places.get(label_key(choice), places.get(label_key(without_anchor(choice))))

    codes, cells = table.codes(column)
    of_cell = pd.Series([list(dict.fromkeys(map(place, choices_in(c, layout)))) for c in cells])
    of_cell = of_cell.explode().dropna().astype(int).rename("label")
    votes = pd.DataFrame({"cell": codes}).join(of_cell, on="cell", how="inner")
    return votes.index.to_numpy(), votes["label"].to_numpy()


def _pairs(table: Table, layout: Layout) -> Iterator[pd.DataFrame]:
    sides = layout.sides
    names = [table.text(side) for side in sides]
    is_shown = np.array([side != "" for side in names])
    best, worst = (_chosen(table, column, layout) for column in (layout.winner, layout.loser))
    if not (layout.winner or layout.loser or layout.wins):
        best = np.where(is_shown.any(axis=0), 0, _UNANSWERED)
    elif layout.loser:
        table.refuse((best == worst) & (best >= 0), layout.loser, "that item was also the best")
    ties = ((best == TIE) | (worst == TIE)).astype(float)
    if layout.tie and layout.wins:
        ties = _tallies(table, layout.tie, layout, whole=True)
    elif layout.tie and layout.codes and not (layout.winner or layout.loser):
        ties = table.is_among(layout.tie, layout.codes).astype(float)
    elif layout.tie:
        table.refuse(~table.is_among(layout.tie, [*YES, *NO]), layout.tie, "yes or no is needed")
        ties = np.maximum(ties, table.is_among(layout.tie, YES))
    wins = [_tallies(table, column, layout, whole=True) for column in layout.wins]

    for one, other in itertools.permutations(range(len(sides)), 2):
        won = wins[one] if wins else ((best == one) | (worst == other)) * (ties == 0)
        for counts, answer in ((won, None), (ties * (one < other), TIED)):
            # Of more than two sides, some may have been left empty.
            is_due = (counts > 0) & ((len(sides) == 2) | (is_shown[one] & is_shown[other]))
            table.refuse(is_due & ~is_shown[one], sides[one], "the name of an item is needed")
            table.refuse(is_due & ~is_shown[other], sides[other], "the name of an item is needed")
            rows = np.flatnonzero(is_due)
            items: dict[str, Any] = {"item": names[one][rows], "other": names[other][rows]}
            yield _part(rows, layout, **items, answer=answer, count=counts[rows].astype(float))


def _chosen(table: Table, column: str | None, layout: Layout) -> Ints:
    """Return the side that each row's answer stands for."""
    if column is None:
        return np.full(len(table), _UNANSWERED)
    meanings = dict.fromkeys(map(label_key, [*_NO_CHOICE, *layout.missing]), _UNANSWERED)
    meanings |= {label_key(answer): side for answer, side in layout.codes.items()}
    coded = table.mapped(column, lambda answer: meanings.get(label_key(answer), np.nan), float)
    is_named = names_side(table, column, layout.sides)
    reason = "that is none of the row's items, and no code for one"
    table.refuse(np.isnan(coded) & ~is_named.any(axis=0), column, reason)
    return np.where(np.isnan(coded), is_named.argmax(axis=0), coded).astype(int)


def names_side(table: Table, column: str, sides: Sequence[str]) -> Flags:
    """Tell for each side in which rows ``column`` names its item."""
    is_named = np.array([table.are_equal(column, side) for side in sides])
    rows = np.flatnonzero(~is_named.any(axis=0) & ~table.is_blank(column))
    others = table.take(rows)  # Only these may spell the name in another way.
    names = np.array([others.mapped(side, label_key) for side in sides])
    is_named[:, rows] = names == others.mapped(column, label_key)
    return is_named
