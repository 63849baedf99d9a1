"""Long tables: which column holds the choices, what they are, and how many votes a row is."""

import difflib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.data.inference import headings
from crowdfeel.data.inference.columns import number_columns, rating_readings
from crowdfeel.data.inference.headings import as_option, first, is_emotion
from crowdfeel.data.judgements import choices_in, label_key, without_anchor
from crowdfeel.data.layout import Layout
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.errors import AmbiguousError, InputError, Reading, counted, first_few
from crowdfeel.names import folded
from crowdfeel.progress import note

_MOST_STEPS = 25
_TYPO_ODDS = 20
"""A word is taken for a slip if one with almost its spelling is this many times as common."""


def choice_column(table: Table, item: str | None, free: Sequence[str]) -> str | None:
    """Return the one column that could hold choices or, of several, the one that says it does."""
    emotional = [c for c in free if np.mean([*map(is_emotion, table.distinct(c)[:50]), 0]) >= 0.5]
    stated = list(dict.fromkeys([*headings.called(free, headings.CHOICES), *emotional]))
    if len(free) == 1 and table.is_text(free[0]) and len(table.distinct(free[0])) < len(table):
        return free[0]
    if item and table.holds(item) is str:
        # Where words differ between an item's rows, one that does not only describes the item.
        varying = [
            c for c in free if (c in stated or table.is_text(c)) and table.varies_in(c, item)
        ]
        stated = [column for column in stated if column in varying or not varying]
    return stated[0] if len(stated) == 1 else None


def long_layout(table: Table, layout: Layout, wanted: Sequence[str]) -> Layout:
    """Settle what parts several choices, and list the labels in their commonest spellings.

    Args:
        wanted: The only labels to keep, in order, if the user named them.
    """
    cells: Counter[str] = Counter()
    for column in layout.answers:
        codes, distinct = table.codes(column)
        cells.update(dict(zip(distinct, np.bincount(codes).tolist(), strict=True)))
    separators = dict.fromkeys([";", *layout.separators, *_joining_marks(cells)])
    layout = replace(layout, separators="".join(separators))
    spellings: Counter[str] = Counter()
    for cell, count in cells.items():
        spellings.update(dict.fromkeys(choices_in(cell, layout), count))
    spelled = {label_key(answer): answer for answer, _ in reversed(spellings.most_common())}
    labels = _wanted(table, spelled, wanted) if wanted else _steps(table, layout, spelled)
    if not labels:
        labels = [spelled[key] for key in sorted(spelled)]
        check_limit(table.name, "labels", len(labels))
        votes = pd.Series(spellings).groupby(label_key).sum().rename(spelled)
        _check_spelling(table, layout, votes)
    return replace(layout, kind="choices", labels=labels)


def count_column(
    table: Table, layout: Layout, others: Sequence[str], features: Sequence[str]
) -> str | None:
    """Return the column by which a row stands for many votes, as a pivot table's does.

    Args:
        others: The columns that have no use yet.
        features: What tells the items apart, if no column names them.
    """
    (answer,) = layout.answers
    numbers = number_columns(table, [column for column in others if column != answer])
    keys = [c for c in ([layout.item] if layout.item else features) if c not in (*numbers, answer)]
    if not (numbers and keys and table.holds(keys[0]) is str):
        return None
    items = pd.DataFrame({key: table.codes(key)[0] for key in keys}).groupby(keys).ngroup()
    repeats = items.groupby([items, table.codes(answer)[0]]).transform("size")
    column = first(column for column in numbers if headings.is_count(column, answer))
    has_people = bool(layout.rater) or any(map(headings.is_person, table.columns))
    if column is None:
        could_be_tally = repeats.max() == 1 and not (items.is_unique or has_people)
        if could_be_tally or _are_level(items, repeats, len(layout.labels)):
            readings: dict[str, Reading] = {
                f"If {c!r} counts them": {"count": c} for c in numbers[:4]
            }
            raise AmbiguousError(
                f"{table.name} lists each item's labels equally often, as votes hardly would.",
                readings
                | rating_readings(table, numbers[:1])
                | {"If each row is one vote": {"count": "none"}},
            )
        return None
    # Beside single votes, such a column only sums them up.
    weights = pd.Series(table.loose_numbers(column))
    is_summary = (weights == repeats).all() or weights.groupby(items).nunique().max() == 1
    if items.is_unique or (repeats.max() > 1 and (is_summary or has_people)):
        note(f"{table.name}: took each row as one vote. --count weighs them by {column!r} instead.")
        return None
    return column


def _are_level(items: pd.Series, repeats: pd.Series, labels: int) -> bool:
    """Tell whether items list their labels equally often, which voters would hardly keep up.

    Args:
        items: Each row's item.
        repeats: How many rows have each row's item and answer.
    """
    level = repeats.groupby(items).agg(["size", "min", "max"]).query("size > max and min == max")
    if repeats.max() == 1 and len(level) >= 30:
        return True
    complete = (level["size"] == labels * level["max"]).sum()
    return bool(complete > 0.9 * items.nunique() and len(items) >= 10)


def _joining_marks(cells: Collection[str]) -> list[str]:
    """Return the marks that part a cell into answers which also occur alone."""
    whole = set(map(folded, cells))
    return [
        mark
        for mark in ",|\n"
        if any(mark in cell and set(map(folded, cell.split(mark))) <= whole for cell in cells)
    ]


def _wanted(table: Table, spelled: dict[str, str], wanted: Sequence[str]) -> list[str]:
    """Keep a label that nobody chose, unless other answers are left over: it is then a slip."""
    keys, known = list(map(label_key, wanted)), {*spelled, *map(without_anchor, spelled)}
    unchosen = [label for label, key in zip(wanted, keys, strict=True) if key not in known]
    others = [
        answer for key, answer in spelled.items() if {key, without_anchor(key)}.isdisjoint(keys)
    ]
    if unchosen and others:
        raise InputError(
            f"{table.name} has neither a column nor an answer {first_few(unchosen)}. Its columns "
            f"are {first_few(table.columns, 20)}, and its other answers {first_few(others, 20)}."
        )
    if others:
        note(f"Left out the votes for {first_few(others)}.")
    return list(dict.fromkeys(map(spelled.get, keys, wanted)))


def _steps(table: Table, layout: Layout, spelled: dict[str, str]) -> list[str]:
    """Return a scale's values in order. Answers that are all worded, as ``1 - Joy``, are none."""
    answers = pd.Series(spelled, dtype=object)
    place = f"{table.name}, column {layout.answers[0]!r},"
    is_bare = pd.to_numeric(answers, errors="coerce").notna()
    steps = pd.to_numeric(answers.map(without_anchor), errors="coerce")
    if not is_bare.any():
        return []
    if steps.isna().any():
        numbers, worded = list(answers[is_bare]), list(answers[steps.isna()])
        readings = {
            "If the fewer mean no answer": {"missing": as_option(min(numbers, worded, key=len))},
            "If all are labels": {"labels": as_option([layout.answers[0], *answers])},
        }
        mix = f"numbers, {first_few(numbers, 3)}, with words, {first_few(worded, 3)}"
        raise AmbiguousError(f"{place} mixes {mix}.", readings)
    if len(steps) > _MOST_STEPS and (steps % 1).any():
        cause = f"{place} is no scale with a few steps."
        raise AmbiguousError(cause, rating_readings(table, layout.answers))
    return [label_key(str(step)) for step in np.unique(steps)]


def _check_spelling(table: Table, layout: Layout, votes: pd.Series) -> None:
    for label, count in votes[votes <= 2].items():
        common = {folded(other): other for other in votes.index[votes >= _TYPO_ODDS * count]}
        meant = difflib.get_close_matches(folded(label), common, n=1, cutoff=0.8)
        if meant and label.isalpha() and not is_emotion(label):
            row = sum(table.is_among(column, [label]) for column in layout.answers)
            raise InputError(
                f"{table.place(int(np.argmax(row)))}: {label!r} has {counted(count, 'vote')}, and "
                f"looks like a slip for {common[meant[0]]!r}. Mend it, or list the --labels."
            )
