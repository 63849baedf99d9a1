"""Columns of numbers that stand in for pictures."""

import json
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Dataset
from crowdfeel.data.items.naming import item_column, row_names
from crowdfeel.data.tables.headings import is_identifier, listed
from crowdfeel.data.tables.reading import Source, read_table
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few


def feature_columns(table: Table, globs: Sequence[str], taken: Collection[str] = ()) -> list[str]:
    """Return the columns that ``globs`` stand for.

    A pattern passes over the ``taken`` columns, text, row numbers, ids, folds and raters. A column
    that is named exactly is always used.
    """
    globs = listed(globs)
    exact = {table.find(glob) for glob in globs}
    unfit = {
        column
        for column in table.matching(globs, without=taken)
        if column not in exact and not _could_be_feature(table, column)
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
            blocks.append(table.numbers(column, missing_ok=True)[np.newaxis])
            names.append(column)
    return pd.DataFrame(np.concatenate(blocks).T, columns=names, copy=False)


def read_feature_rows(source: Source, columns: Sequence[str], item: str | None = None) -> Dataset:
    """Read exactly these feature columns, in this order, with each row as an item of its own.

    Items are named by the ``item`` column, by one that evidently names them, or by their row's
    number, counting from 1.
    """
    table = read_table(source)
    sources = (table.find(name, name.rpartition("[")[0] or name) for name in columns)
    found = [column for column in dict.fromkeys(sources) if column is not None]
    features = Table(feature_frame(table, found) if found else pd.DataFrame(), table.name)
    if missing := [name for name in columns if features.find(name) is None]:
        raise InputError(f"{table.name} lacks features that the model needs: {first_few(missing)}.")
    _check_widths(table, columns, features)
    item = table.column(item) if item else item_column(table, found, needs_files=False)
    chosen = features.frame[[features.column(name) for name in columns]]
    return Dataset(
        items=row_names(table, item), features=chosen.set_axis(list(columns), axis="columns")
    )


def _check_widths(table: Table, needed: Sequence[str], features: Table) -> None:
    """Refuse vectors that are longer than the model's, whose start would mean something else."""
    given = len(table.matching(["feature_*"])) if table.is_mat else len(features.columns)
    if given > len(needed):
        raise InputError(
            f"{table.name} has {given} features, but the model was trained on {len(needed)}. "
            "Make them in the same way as for training."
        )


def _could_be_feature(table: Table, column: str) -> bool:
    return not is_identifier(column) and (table.holds(column) is list or table.is_numeric(column))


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
