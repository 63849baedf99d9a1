"""The votes of a long table, whose cells name what was chosen."""

import difflib
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from crowdfeel.data.labels import is_emotion
from crowdfeel.data.tables.cells import NO_VALUE
from crowdfeel.data.tables.table import Table
from crowdfeel.data.votes.ballots import Ballots, check_labels
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.names import folded
from crowdfeel.progress import log

_NO_CHOICE = set(NO_VALUE) - {"none", "?"}  # Those two can be answers.
_MOST_STEPS = 25
_TYPO_ODDS = 20
"""A word is taken for a slip if one with almost its spelling is this many times as common."""


def long_ballots(table: Table, columns: Sequence[str], wanted: Sequence[str] = ()) -> Ballots:
    """Read each cell as one vote, or one for each of its choices.

    Args:
        columns: Several are several people's answers.
        wanted: The only labels to keep, if the user named them.
    """
    place = f"{table.name}, column {columns[0]!r},"
    if len(columns) == 1 and not wanted and _is_scale(table, columns[0]):
        return _steps(table.without_anchors(columns[0]), columns[0], place)
    answers = _one_by_one(pd.Series(np.concatenate([table.text(c) for c in columns]), dtype="str"))
    codes, spellings = pd.factorize(answers.str.normalize("NFC"))
    commonest_last = spellings[np.argsort(np.bincount(codes), kind="stable")]
    spelled = {_key(label): label for label in commonest_last}
    keys = pd.Index(
        list(dict.fromkeys(map(_key, wanted))) or sorted(spelled.keys() - _NO_CHOICE), dtype=object
    )
    if unchosen := [label for label in wanted if _key(label) not in spelled]:
        raise InputError(
            f"{table.name} has neither a column nor an answer {first_few(unchosen)}. "
            f"Its columns are {first_few(table.columns, 20)}, "
            f"and its answers {first_few(commonest_last[::-1], 20)}."
        )
    labels = tuple(spelled[key] for key in keys)
    check_labels(labels, place)
    if others := [spelled[key] for key in spelled if key not in {*keys, *_NO_CHOICE}]:
        log.warning(f"Left out the votes for {first_few(others)}.")
    codes = keys.get_indexer(list(map(_key, spellings)))[codes]
    cast = codes >= 0
    rows = answers.index.to_numpy()[cast] % len(table)
    ballots = Ballots(labels, rows, codes[cast], np.ones(cast.sum()))
    if not wanted:
        _check_spelling(ballots, table)
    return ballots


def _is_scale(table: Table, column: str) -> bool:
    """Answers that are all worded, as in ``1 - Joy``, keep their words."""
    return table.is_numeric(column) or (
        table.without_anchors(column).is_numeric(column)
        and bool(np.isfinite(table.loose_numbers(column)).any())
    )


def _steps(table: Table, column: str, place: str) -> Ballots:
    """Read a rating scale, whose values are its labels."""
    codes, values = pd.factorize(table.numbers(column, missing_ok=True), sort=True)
    if len(values) > _MOST_STEPS and (values != values.round()).any():
        raise InputError(f"{place} is no scale with a few steps. Learn it with --score.")
    labels = tuple(np.format_float_positional(value + 0.0, trim="-") for value in values)
    check_labels(labels, place)
    rows = np.flatnonzero(codes >= 0)
    return Ballots(labels, rows, codes[rows], np.ones(len(rows)))


def _one_by_one(answers: pd.Series) -> pd.Series:
    """Part choices at semicolons, and at commas if these are seen to join whole answers."""
    distinct = {folded(answer) for answer in answers.unique()}
    lists = ({part.strip() for part in answer.split(",")} for answer in distinct if "," in answer)
    marks = "[;,]" if any(parts <= distinct for parts in lists) else ";"
    if not any(re.search(marks, answer) for answer in distinct):
        return answers
    return answers.str.split(marks, regex=True).explode().str.strip()


def _key(label: str) -> str:
    return folded(label).rstrip(".") or folded(label)


def _check_spelling(ballots: Ballots, table: Table) -> None:
    votes = dict(zip(ballots.labels, np.bincount(ballots.choices).tolist(), strict=True))
    for choice, (label, count) in enumerate(votes.items()):
        if count > 2 or is_emotion(label) or not label.isalpha():
            continue
        common = {folded(other): other for other in votes if votes[other] >= _TYPO_ODDS * count}
        if meant := difflib.get_close_matches(folded(label), common, n=1, cutoff=0.8):
            row = ballots.rows[ballots.choices == choice][0]
            raise InputError(
                f"{table.place(row)}: {label!r} has {counted(count, 'vote')}, and looks like a "
                f"slip for {common[meant[0]]!r}. Mend it, or name the true labels with --labels."
            )
