"""What stands in for image files: columns of numbers, and images kept inside a table."""

import json
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Names
from crowdfeel.data.dataset import Dataset
from crowdfeel.data.tables.columns import image_column, is_identifier, item_column, listed
from crowdfeel.data.tables.reading import Source, read_table
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.picture import Picture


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


def read_pictures(source: Source) -> list[Picture]:
    """Read the images kept in a Parquet file or a DataFrame, as Hugging Face data sets are."""
    table = read_table(source)
    if (column := image_column(table)) is None:
        raise InputError(
            f"{table.name} has no column of images, as bytes or as {{bytes, path}}. "
            "Give the image files or their folder instead."
        )
    return stored_pictures(table, column, row_names(table, column))


def stored_pictures(table: Table, column: str, names: Names) -> list[Picture]:
    """Return the picture in each cell of an image column."""
    pictures = []
    for name, cell in zip(names, table.frame[column], strict=True):
        content = cell.get("bytes") if isinstance(cell, dict) else cell
        if not isinstance(content, bytes):
            content = table.folder / path if (path := _stored_path(cell)) else b""
        pictures.append(Picture(name, content))
    return pictures


def row_names(table: Table, column: str | None) -> Names:
    """Name each row by its cell in ``column``, or else by its number, counting from 1."""
    numbers = np.arange(1, len(table) + 1).astype(str).astype(object)
    if column is None:
        return numbers
    if table.holds(column) is bytes:
        names = np.array([_stored_path(cell) for cell in table.frame[column]], dtype=object)
    else:
        names = table.text(column)
    return np.where(names == "", numbers, names)


def _check_widths(table: Table, needed: Sequence[str], features: Table) -> None:
    """Refuse vectors that are longer than the model's, whose start would mean something else."""
    given = len(table.matching(["feature_*"])) if table.is_mat else len(features.columns)
    if given > len(needed):
        raise InputError(
            f"{table.name} has {given} features, but the model was trained on {len(needed)}. "
            "Make them in the same way as for training."
        )


def _stored_path(cell: Any) -> str:
    return str(cell.get("path") or "") if isinstance(cell, dict) else ""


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
