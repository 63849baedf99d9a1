"""Splits that the user has fixed in a table of ``item`` and ``fold``."""

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints, Names
from crowdfeel.data.files import NameIndex
from crowdfeel.data.inference.columns import item_column
from crowdfeel.data.items import row_names
from crowdfeel.data.tables.reading import Source, read_table
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded

NEVER_TESTED = -1
"""The fold of a row that is only trained on, as in scikit-learn's ``PredefinedSplit``."""

_NAMES = ("fold", "folds", "split", "role")
_TRAINING = {"train", "training"}
_VALIDATION = {"val", "valid", "validation", "dev"}


def read_repeated_folds(source: Source, items: Names) -> list[Ints]:
    """Do as `read_folds` does for each value of the column ``repeat``, if there is one."""
    table = read_table(source)
    if (column := table.find("repeat")) is None:
        return [read_folds(table, items)]
    repeats = table.names(column)
    return [read_folds(table.take(repeats == repeat), items) for repeat in pd.unique(repeats)]


def read_folds(source: Source, items: Names) -> Ints:
    """Return the fold of each of ``items``, numbered from zero in the order of the folds' names.

    Names match without regard to case, folders and extension, as long as that leaves no doubt.
    A table that lists exactly ``items``, in order, may give the rows of one name different folds.
    """
    table = read_table(source)
    column = table.find(*_NAMES) or table.column("fold")
    others = [name for name in table.columns if name != column]
    named = item_column(table, [column]) or next(iter(others), None)
    names = row_names(table, named)
    folds = table.numbers(column) if table.is_numeric(column) else table.names(column)
    if not np.array_equal(names, items):
        folds = _of_items(NameIndex(zip(names, folds, strict=True)), items, table)

    is_tested = ~pd.Series(folds).isin(_untested(pd.unique(folds))).to_numpy()
    numbers = np.full(len(folds), NEVER_TESTED)
    numbers[is_tested] = pd.factorize(folds[is_tested], sort=True)[0]
    if len(set(numbers)) < 2:
        raise InputError(f"{table.name} puts all the items in one fold. At least two are needed.")
    return numbers


def _of_items(index: NameIndex[object], items: Names, table: Table) -> Names:
    found = [index.find_any_format(str(name)) for name in items]
    sizes = np.array(list(map(len, found)))
    for is_wrong, problem in ((sizes == 0, "no fold"), (sizes > 1, "several folds")):
        if is_wrong.any():
            raise InputError(
                f"{table.name} gives {problem} for {first_few(list(items[is_wrong]))}. List each "
                "item once. Rows without a name are numbered from 1."
            )
    return np.array([options[0] for options in found])


def _untested(folds: Names) -> list[object]:
    """Return the folds that are for training. So is one for validation, beside one for testing."""
    spelled = {folded(str(fold)): fold for fold in folds}
    kept = _TRAINING | (_VALIDATION if spelled.keys() - _TRAINING - _VALIDATION else set())
    return [fold for name, fold in spelled.items() if name in kept or fold == NEVER_TESTED]
