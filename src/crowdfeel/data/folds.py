"""Folds that the user has fixed in a table of ``item`` and ``fold``."""

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints, Names
from crowdfeel.data.items.matching import NameIndex
from crowdfeel.data.items.naming import item_column, row_names
from crowdfeel.data.tables.headings import find_by_words
from crowdfeel.data.tables.reading import Source, read_table
from crowdfeel.errors import InputError, first_few


def read_folds(source: Source, items: Names) -> Ints:
    """Return the fold of each of ``items``, numbered from zero in the order of the folds' names.

    Names match without regard to case, folders and extension, as long as that leaves no doubt.
    A table that lists exactly ``items``, in order, may give the rows of one name different folds.
    """
    table = read_table(source)
    column = find_by_words(table.columns, ("fold", "folds", "split")) or table.column("fold")
    others = [name for name in table.columns if name != column]
    named = item_column(table, [column], needs_files=False) or next(iter(others), None)
    names = row_names(table, named)
    folds = table.numbers(column) if table.is_numeric(column) else table.names(column)

    if not np.array_equal(names, items):
        index = NameIndex(zip(names, folds, strict=True))
        found = [index.find_any_format(str(name)) for name in items]
        sizes = np.array(list(map(len, found)))
        for is_wrong, problem in ((sizes == 0, "no fold"), (sizes > 1, "several folds")):
            if is_wrong.any():
                raise InputError(
                    f"{table.name} gives {problem} for {first_few(list(items[is_wrong]))}. "
                    "List each item once."
                )
        folds = np.array([options[0] for options in found])

    numbers, distinct = pd.factorize(folds, sort=True)
    if len(distinct) < 2:
        raise InputError(f"{table.name} puts all the items in one fold. At least two are needed.")
    return numbers
