"""Columns of numbers that stand in for pictures."""

import json
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.items.grouping import names_groups
from crowdfeel.data.labels import canonical
from crowdfeel.data.tables.clocks import WALL_CLOCK
from crowdfeel.data.tables.headings import is_identifier
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import listed, words


def feature_columns(
    table: Table, globs: Sequence[str], taken: Collection[str] = (), answers: Collection[str] = ()
) -> list[str]:
    """Return the columns that ``globs`` stand for.

    A pattern passes over the ``taken`` columns, text, row numbers, ids, folds, people and Unix
    times. A column that is named exactly is always used.

    Args:
        answers: Words that mark a column as a judgement, which only a pattern that has them takes.
    """
    globs = listed(globs)
    exact = {table.find(glob) for glob in globs}
    unasked = set(answers).difference(canonical(word) for glob in globs for word in words(glob))
    unfit = {
        column
        for column in table.matching(globs, without=taken)
        if column not in exact
        and (unasked.intersection(map(canonical, words(column))) or not _is_measure(table, column))
    }
    return table.matching(globs, without={*taken, *unfit})


def feature_frame(table: Table, columns: Sequence[str]) -> pd.DataFrame:
    """Return these columns as floats, with NaN where a value is missing.

    A column of vectors, ``embedding`` say, becomes ``embedding[0]``, ``embedding[1]`` and so on.
    """
    blocks, names = [], []
    for column in columns:
        if table.holds(column) is list:
            blocks.append(_vectors(table, column).T)
            names += [f"{column}[{k}]" for k in range(len(blocks[-1]))]
        else:
            if not table.is_numeric(column):
                remedy = (
                    "a feature is a number. If these are kinds, give each a column of 0s and 1s"
                )
                table.refuse(np.isnan(table.loose_numbers(column)), column, remedy)
            blocks.append(table.numbers(column, missing_ok=True)[np.newaxis])
            names.append(column)
    return pd.DataFrame(np.concatenate(blocks).T, columns=names, copy=False)


def columns_for(table: Table, features: Sequence[str]) -> list[str]:
    """Return the columns that hold a model's features, and refuse a table that is not theirs."""
    sources = {name: table.find(name, name.rpartition("[")[0] or name) for name in features}
    if missing := [name for name, column in sources.items() if column is None]:
        raise InputError(f"{table.name} lacks features that the model needs: {first_few(missing)}.")
    columns = list(dict.fromkeys(filter(None, sources.values())))
    # The start of a longer vector would mean something else.
    given = table.matching(["feature_*"]) if table.is_mat else columns
    width = feature_frame(table.take(_first_full_rows(table, given)), given).shape[1]
    if width != len(features):
        raise InputError(
            f"{table.name} has {width} features, but the model was trained on {len(features)}. "
            "Make them in the same way as for training."
        )
    return columns


def _first_full_rows(table: Table, columns: Sequence[str]) -> Ints:
    """Return enough rows to show the length of every column's vectors."""
    vectors = [column for column in columns if table.holds(column) is list]
    return np.unique([0, *(table.is_blank(column).argmin() for column in vectors)])


def _is_measure(table: Table, column: str) -> bool:
    if table.holds(column) is list:
        return not is_identifier(column)
    if is_identifier(column) or names_groups(column) or not table.is_numeric(column):
        return False
    is_time = {"time", "timestamp"}.intersection(words(column))
    return not (is_time and (table.loose_numbers(column) > WALL_CLOCK).any())


def _vectors(table: Table, column: str) -> Floats:
    cells, is_given = table.frame[column].to_numpy(), ~table.is_blank(column)
    try:
        given = np.stack([json.loads(c) if isinstance(c, str) else c for c in cells[is_given]])
        vectors = np.full((len(cells), given.shape[1]), np.nan, np.result_type(given, np.float32))
        vectors[is_given] = given
        vectors[np.isinf(vectors)] = np.nan
    except (ValueError, TypeError, IndexError) as error:
        raise InputError(
            f"{table.name}: every cell of {column!r} must be a list of as many numbers."
        ) from error
    return vectors
