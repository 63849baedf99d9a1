"""The votes in a table's cells, brought to one form from the wide and the long layout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.tables.limits import check_limit
from crowdfeel.data.tables.table import Table, folded
from crowdfeel.errors import InputError, first_few
from crowdfeel.progress import log

_NO_CHOICE = {"", "na", "n/a", "#n/a", "nan", "null"}
_MOST_STEPS = 25


@dataclass(frozen=True)
class Ballots:
    """Row ``rows[k]`` of a table gives ``weights[k]`` votes to ``labels[choices[k]]``."""

    labels: tuple[str, ...]
    rows: Ints
    choices: Ints
    weights: Floats

    def are_shares(self, items: Ints) -> bool:
        """Tell whether the weights are shares or percentages, which hide how many people voted.

        Args:
            items: The item that each row of the table is about.
        """
        if (self.weights != self.weights.round()).any():
            return True
        rounding = min(len(self.labels) / 2, 4)
        # A hundred rows of one vote each are a hundred votes.
        return bool((self.weights > 1).any()) and any(
            (abs(totals[totals > 0] - 100) <= rounding).all()
            for totals in (np.bincount(by, self.weights) for by in (self.rows, items[self.rows]))
        )


def wide_ballots(table: Table, columns: Sequence[str]) -> Ballots:
    """Read a count or a share from each cell."""
    _check_labels(columns, table.name)
    numbers = np.column_stack([_vote_numbers(table, column) for column in columns])
    rows, choices = np.nonzero(numbers)
    return Ballots(tuple(columns), rows, choices, numbers[rows, choices])


def long_ballots(table: Table, columns: Sequence[str]) -> Ballots:
    """Read each cell as one vote. Several columns are several people's answers.

    A cell with several choices, parted by semicolons, is a vote for each.
    """
    place = f"{table.name}, column {columns[0]!r},"
    if len(columns) == 1 and table.is_numeric(columns[0]):
        codes, values = pd.factorize(table.numbers(columns[0], missing_ok=True), sort=True)
        if len(values) > _MOST_STEPS and (values != values.round()).any():
            raise InputError(f"{place} is no scale with a few steps. Learn it with --score.")
        cells = np.arange(len(table))
        labels = [np.format_float_positional(value + 0.0, trim="-") for value in values]
    else:
        answers = pd.Series(np.concatenate([table.text(name) for name in columns]), dtype="str")
        if answers.str.contains(";").any():
            answers = answers.str.split(";").explode().str.strip()
        cells = answers.index.to_numpy()
        codes, spellings = pd.factorize(answers.str.normalize("NFC"))
        commonest_last = spellings[np.argsort(np.bincount(codes), kind="stable")]
        spelled = {folded(label): label for label in commonest_last}
        keys = pd.Index(sorted(spelled.keys() - _NO_CHOICE))
        codes = keys.get_indexer(list(map(folded, spellings)))[codes]
        labels = [spelled[key] for key in keys]
    _check_labels(labels, place)
    cast = codes >= 0
    return Ballots(tuple(labels), cells[cast] % len(table), codes[cast], np.ones(cast.sum()))


def tallied(ballots: Ballots, table: Table, column: str, items: Ints) -> Ballots:
    """Weight the rows of a long table by a column of counts, if they are one for each label."""
    if pd.MultiIndex.from_arrays([items[ballots.rows], ballots.choices]).has_duplicates:
        log.warning("%s: took each row as one vote, and left %r out.", table.name, column)
        return ballots
    return replace(ballots, weights=_vote_numbers(table, column)[ballots.rows])


def _vote_numbers(table: Table, column: str) -> Floats:
    numbers = table.numbers(column, missing_ok=True)
    is_wrong = ~(numbers >= 0) & ~table.is_blank(column)
    table.refuse(is_wrong, column, "votes are numbers from 0 up, or an empty cell for none")
    table.refuse(numbers > 1e12, column, "that is too many to be votes")
    return np.nan_to_num(numbers)


def _check_labels(labels: Sequence[str], place: str) -> None:
    check_limit(place, "labels", len(labels))
    if len(labels) < 2:
        raise InputError(
            f"{place} has {first_few(labels) or 'nothing'} to vote for, "
            "but at least two labels are needed."
        )
    if len(set(map(folded, labels))) < len(labels):
        raise InputError(f"{place} has labels that differ in case alone: {first_few(labels, 20)}.")
