"""Folds that the user has fixed in a table of ``item`` and ``fold``."""

from collections import defaultdict

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints, Names
from crowdfeel.data.items.features import row_names
from crowdfeel.data.tables.columns import find_by_words, item_column
from crowdfeel.data.tables.reading import Source, read_table
from crowdfeel.data.tables.table import folded
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.finding import MEDIA_SUFFIXES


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
        folds_of: list[dict[str, set[object]]] = [defaultdict(set) for _ in range(3)]
        for name, fold in zip(names, folds, strict=True):
            for index, key in zip(folds_of, _keys(name), strict=True):
                index[key].add(fold)
        found = [
            next(filter(None, map(dict.get, folds_of, _keys(str(name)))), set()) for name in items
        ]
        sizes = np.array(list(map(len, found)))
        for is_wrong, problem in ((sizes == 0, "no fold"), (sizes > 1, "several folds")):
            if is_wrong.any():
                raise InputError(
                    f"{table.name} gives {problem} for {first_few(list(items[is_wrong]))}. "
                    "List each item once."
                )
        folds = np.array([next(iter(options)) for options in found])

    numbers, distinct = pd.factorize(folds, sort=True)
    if len(distinct) < 2:
        raise InputError(f"{table.name} puts all the items in one fold. At least two are needed.")
    return numbers


def _keys(name: str) -> tuple[str, str, str]:
    """Return the ways to look a name up, from the strictest."""
    path = folded(name).replace("\\", "/")
    last = path.rpartition("/")[2]
    stem, _, suffix = last.rpartition(".")
    return name, path, stem if f".{suffix}" in MEDIA_SUFFIXES else last
