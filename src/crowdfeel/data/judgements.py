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
from crowdfeel.data.tables.table import Table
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
    rows = np.flatnonzero(counts := counting_rows(table, layout))
    if left := len(table) - len(rows):
        note(f"Left out {counted(left, 'row')} that the options or the export rule out.")
    kept = table.take(counts)
    found = _pairs if layout.kind == "pairs" else _ratings if layout.kind == "ratings" else _votes
    judgements = pd.concat(found(kept, layout)).sort_index(kind="stable")
    is_answered = np.isin(np.arange(len(kept)), judgements.index)
    if not is_answered.any():
        raise InputError(
            f"{table.name} has no answers under {first_few(layout.judgement_columns)}."
        )
    if not is_answered.all():
        first = kept.place(int(is_answered.argmin()))
        note(f"Passed over {counted((~is_answered).sum(), 'row')} with no answer, such as {first}.")

    of_row, answered = judgements.index.to_numpy(), kept.take(is_answered)
    places = (np.cumsum(is_answered) - 1)[of_row]
    if not layout.sides:
        if layout.item and not layout.features and kept.holds(layout.item) is str:
            leave_out = {"If such rows are no judgements": {"where": f"{layout.item}!="}}
            answered.refuse(
                answered.is_blank(layout.item), layout.item, "it has an answer", leave_out
            )
        judgements["item"] = row_names(table, layout.item)[rows[of_row]]
    for role in ("rater", "question"):
        if column := getattr(layout, role):
            judgements[role] = answered.names(column, blank_ok=role == "question")[places]
    if layout.time and not layout.sides:
        judgements["time"] = read_seconds(answered, layout.time)[0][places]
    if layout.count:
        whole = not layout.is_votes
        judgements["count"] *= _tallies(answered, layout.count, layout, whole)[places]
    return tidy(judgements.set_axis(rows[of_row]).query("count > 0"))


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
        codes, names = table.codes(column)
        is_picture = np.array(list(map(is_file_name, names)), dtype=bool)
        counts &= (is_picture if is_picture.any() else names != "")[codes]
    if not counts.any():
        raise InputError(
            f"No row of {table.name} is left by --where and by the export's own marks."
        )
    return counts


def ratings_in(table: Table, column: str, layout: Layout) -> Floats:
    """Return a column's ratings, with NaN for no answer. ``7 - Extremely`` is 7."""
    if table.frame[column].dtype.kind in "biuf" and not (layout.missing or layout.labels):
        return table.numbers(column, missing_ok=True)
    codes, answers = table.codes(column)
    steps = {label_key(label): str(step) for step, label in enumerate(layout.labels, start=1)}
    plain = [steps.get(label_key(answer)) or without_anchor(answer) for answer in answers]
    cells = pd.array(plain, dtype="str").take(codes)
    cells[table.is_among(column, layout.missing)] = ""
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
    if layout.missing:
        cells = np.where(table.is_among(column, layout.missing), "", table.text(column))
        table = table.with_columns({column: cells})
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
    def labelled(codes: Ints) -> pd.Categorical:
        return pd.Categorical.from_codes(codes, list(layout.labels))

    if layout.kind != "choices":
        votes = tallies_in(table, layout)
        if layout.kind == "shares":
            votes = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-300)
        rows, labels = np.nonzero(votes)
        yield _part(rows, layout, answer=labelled(labels), count=votes[rows, labels])
        return
    places = {label_key(label): place for place, label in enumerate(layout.labels)}

    def place(choice: str) -> int:
        return places.get(label_key(choice), places.get(label_key(without_anchor(choice)), -1))

    for column in layout.answers:
        table.refuse(table.is_among(column, [UNCOMPUTED]), column, "an answer is needed")
        codes, cells = table.codes(column)
        chosen = pd.Series([[*dict.fromkeys(map(place, choices_in(c, layout)))] for c in cells])
        chosen = chosen.explode().fillna(-1).astype(int).loc[lambda places: places >= 0]
        cast = pd.DataFrame({"cell": codes}).join(chosen.rename("label"), on="cell", how="inner")
        yield _part(
            cast.index.to_numpy(), layout, column, answer=labelled(cast["label"].to_numpy())
        )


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
    codes, answers = table.codes(column)
    meanings = dict.fromkeys(map(label_key, [*_NO_CHOICE, *layout.missing]), _UNANSWERED)
    meanings |= {label_key(answer): side for answer, side in layout.codes.items()}
    coded = np.array([meanings.get(label_key(answer), np.nan) for answer in answers])[codes]
    is_named = names_side(table, column, layout.sides)
    reason = "that is none of the row's items, and no code for one"
    table.refuse(np.isnan(coded) & ~is_named.any(axis=0), column, reason)
    return np.where(np.isnan(coded), is_named.argmax(axis=0), coded).astype(int)


def names_side(table: Table, column: str, sides: Sequence[str]) -> Flags:
    """Tell for each side in which rows ``column`` names its item."""
    is_named = np.array([table.are_equal(column, side) for side in sides])
    rows = np.flatnonzero(~is_named.any(axis=0) & ~table.is_blank(column))
    others = table.take(rows)  # Only these may spell the name in another way.
    answers, *names = (
        np.array(list(map(label_key, cells)), dtype=object)[codes]
        for codes, cells in map(others.codes, (column, *sides))
    )
    is_named[:, rows] = np.array(names) == answers
    return is_named
