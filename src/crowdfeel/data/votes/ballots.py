"""The one form of the votes in any layout, and how a wide table's cells come to it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.tables.limits import check_limit
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded
from crowdfeel.progress import log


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
    check_labels(columns, table.name)
    numbers = np.column_stack([vote_numbers(table, column) for column in columns])
    # Formulas that no spreadsheet program has worked out yet are empty cells too.
    if empty := [column for column in columns if table.is_blank(column).all()]:
        log.warning(f"{table.name} has no values under {first_few(empty)}. Took that as no votes.")
    rows, choices = np.nonzero(numbers)
    return Ballots(tuple(columns), rows, choices, numbers[rows, choices])


def vote_numbers(table: Table, column: str) -> Floats:
    """Read a column of counts or shares. A dash is how some formats of Excel show 0."""
    numbers = table.numbers(column, missing_ok=True)
    is_wrong = ~(numbers >= 0) & ~table.is_blank(column)
    if is_wrong.any():
        is_wrong &= table.text(column) != "-"
    table.refuse(is_wrong, column, "votes are numbers from 0 up, or an empty cell for none")
    table.refuse(numbers > 1e12, column, "that is too many to be votes")
    return np.nan_to_num(numbers)


def check_labels(labels: Sequence[str], place: str) -> None:
    """Refuse too many labels, too few, and two that a model could not tell apart."""
    check_limit(place, "labels", len(labels))
    if len(labels) < 2:
        raise InputError(
            f"{place} has {first_few(labels) or 'nothing'} to vote for, "
            "but at least two labels are needed."
        )
    if len(set(map(folded, labels))) < len(labels):
        raise InputError(f"{place} has labels that differ in case alone: {first_few(labels, 20)}.")
