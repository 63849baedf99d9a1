"""Joining a file of pairs to the table of the items that it compares."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints
from crowdfeel.data.dataset import Rankings
from crowdfeel.data.items.matching import NameIndex
from crowdfeel.data.items.naming import image_column, item_column, row_names
from crowdfeel.data.items.reading import ItemOptions
from crowdfeel.data.items.unranked import read_unranked
from crowdfeel.data.pairs.layout import SECOND, TIE, PairFile, read_pair_file
from crowdfeel.data.scores import mean_by_item
from crowdfeel.data.tables.cells import NUMBER
from crowdfeel.data.tables.headings import is_identifier
from crowdfeel.data.tables.reading import Source
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import words
from crowdfeel.progress import log


def read_pairs(
    table: Table, source: Source, options: ItemOptions, *, score: str | None = None
) -> Rankings:
    """Read the items of ``table`` and the pairs in ``source``.

    Every judgement is kept, so that repeats weigh more and contradictions cancel out.

    Args:
        score: A column of ``table`` that also rates the items.
    """
    indexes = {
        column: NameIndex(zip(row_names(table, column), range(len(table)), strict=True))
        for column in _naming_columns(table, options)
    }
    file = read_pair_file(source, lambda name: _is_item(name, table, indexes))
    codes, names = pd.factorize(np.column_stack([_side(file, k) for k in (0, 1)]).ravel())
    column = _column_named_by(names, indexes)
    if column and options.features and not options.item:
        options = replace(options, item=column)
    items, item_of_row = read_unranked(table, options, taken=[score] if score else [])

    if column is None:
        fits = _numbered_rows(list(names), table, file)
    else:
        fits = [indexes[column].find(name) for name in names]
    found = [set(item_of_row[rows]) for rows in fits]
    _check_found(np.array(list(map(len, found)))[codes].reshape(-1, 2), file, table, column)
    compared = np.array([min(places) for places in found])[codes].reshape(-1, 2)
    pairs, ties = _preferences_and_ties(compared, file)
    if score:
        scores = mean_by_item(table.numbers(score), item_of_row)
        items = replace(items, quality=table.column(score), scores=scores)
    return replace(items, pairs=pairs, ties=ties if len(ties) else None)


def _side(file: PairFile, side: int) -> np.ndarray:
    column = file.sides[side]
    file.table.refuse(file.table.is_blank(column), column, "the name of an item is needed")
    return file.table.text(column)


def _naming_columns(table: Table, options: ItemOptions) -> list[str]:
    """Return the columns by which pairs could name the items, the likeliest first."""
    evident = options.item or image_column(table) or item_column(table, (), needs_files=False)
    plain = [column for column in table.columns if table.holds(column) is str]
    # A saved index comes last, since it may run one behind the ids.
    ids = sorted(filter(is_identifier, plain), key=lambda column: words(column)[-1:] != ["id"])
    texts = [column for column in plain if not table.is_numeric(column)]
    first = [column for column in plain[:1] if _could_be_ids(table, column, options)]
    others = [column for column in (*ids, *texts, *first) if table.frame[column].is_unique]
    return list(dict.fromkeys([table.column(evident), *others] if evident else others))


def _could_be_ids(table: Table, column: str, options: ItemOptions) -> bool:
    """Tell whole numbers in a first column, such as ``level``, that a pattern would take along."""
    is_named = column in map(table.find, options.features_in(table))
    is_whole = (table.loose_numbers(column) % 1 == 0).all()
    return bool(is_whole and len(table.columns) > 2 and not is_named)


def _row_number(name: str) -> int:
    """Return -1 for anything else. NumPy and MATLAB write 3 as 3.0 or 3.000e+00."""
    return int(float(name)) if re.match(NUMBER, name.lower()) and float(name).is_integer() else -1


def _is_item(name: str, table: Table, indexes: dict[str, NameIndex[int]]) -> bool:
    is_row_number = 0 <= _row_number(name) <= len(table)
    return is_row_number or any(index.find(name) for index in indexes.values())


def _column_named_by(names: np.ndarray, indexes: dict[str, NameIndex[int]]) -> str | None:
    """Return the column that the pairs refer to, or None if they can only mean row numbers."""
    sample = names[:500]
    hits = {c: np.mean([bool(index.find(name)) for name in sample]) for c, index in indexes.items()}
    # A later column that fits a little better must not hide a mistyped id in the likelier one.
    if likely := [column for column, share in hits.items() if share > 0.5]:
        return likely[0]
    best = max(hits, key=hits.__getitem__, default=None)
    has_ids = any(map(is_identifier, hits))
    are_numbers = min(map(_row_number, sample)) >= 0
    return None if are_numbers and not has_ids and not any(hits.values()) else best


def _numbered_rows(names: list[str], table: Table, file: PairFile) -> list[list[int]]:
    """Take the names as row numbers, from 0 as in PyPLT unless they evidently start at 1."""
    numbers = list(map(_row_number, names))
    if min(numbers) > 0 and max(numbers) < len(table):
        raise InputError(
            f"{table.name} has no column of ids, and the row numbers in {file.table.name} could "
            "count from 0 or from 1. Give the items a column called id."
        )
    if gap := table.first_gap():
        raise InputError(
            f"{gap} follows an empty row, which the row numbers in {file.table.name} may or may "
            "not count. Give the items a column called id."
        )
    start = 0 if 0 in numbers else 1
    return [[n - start] if start <= n < len(table) + start else [] for n in numbers]


def _check_found(fits: Ints, file: PairFile, table: Table, column: str | None) -> None:
    """Refuse names that fit no item or several. ``fits`` counts the items for each cell."""
    where = f"column {column!r}" if column else "the row numbers"
    for wrong, problem, remedy in (
        (fits == 0, "no item", "Add them there, mend the pairs, or choose the column with --item"),
        (fits > 1, "several items", "Give each item a name of its own, and use it in the pairs"),
    ):
        if wrong.any():
            row, side = np.argwhere(wrong)[0]
            names = pd.unique(np.column_stack([_side(file, 0), _side(file, 1)])[wrong])
            raise InputError(
                f"{file.table.place(row, file.sides[side])}: {first_few(list(names))} "
                f"{'matches' if len(names) == 1 else 'match'} {problem} in {table.name}, by "
                f"{where} ({first_few(list(row_names(table, column)), 3)}). {remedy}."
            )


def _preferences_and_ties(compared: Ints, file: PairFile) -> tuple[Ints, Ints]:
    ordered = np.where(file.outcomes[:, np.newaxis] == SECOND, compared[:, ::-1], compared)
    if (is_self := compared[:, 0] == compared[:, 1]).any():
        log.warning(
            "Left out %d pairs of an item with itself. The first is %s.",
            *(is_self.sum(), file.table.place(int(is_self.argmax()))),
        )
    repeats, is_tie = file.repeats * ~is_self, file.outcomes == TIE
    pairs, ties = (np.repeat(ordered, repeats * kind, axis=0) for kind in (~is_tie, is_tie))
    if len(pairs) == 0:
        raise InputError(
            f"{file.table.name} never prefers one item to another, so there is no order to learn."
        )
    return pairs, ties
