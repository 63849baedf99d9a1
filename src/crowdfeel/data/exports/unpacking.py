"""What several adapters need to make plain cells. The work is done once for each distinct cell."""

import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.arrays import Flags, Ints, Names
from crowdfeel.data.files import stem
from crowdfeel.data.tables.table import Table, check_shape
from crowdfeel.errors import InputError, first_line


def rewritten(table: Table, column: str, rewrite: Callable[[str], str]) -> Any:
    """Return a column with each cell's text rewritten."""
    codes, cells = table.codes(column)
    return pd.array(list(map(rewrite, cells)), dtype="str").take(codes)


def unpacked(
    table: Table, column: str, unpack: Callable[[Any], Mapping[str, Any]]
) -> dict[str, Any]:
    """Return the columns that ``unpack`` makes of each cell, be it an object, JSON or text."""
    try:
        if (cells := table.frame[column]).dtype == object:
            table = table.with_columns({column: cells.map(_encoded, na_action="ignore")})
        codes, distinct = table.codes(column)
        rows = [unpack(_decoded(cell)) for cell in distinct]
        names = pd.Index([*dict.fromkeys(name for row in rows for name in row)], dtype="str")
        check_shape(table.name, len(table), len(names))
        return {
            name: pd.array([_plain(row.get(name)) for row in rows], dtype="str").take(codes)
            for name in names
        }
    except (RecursionError, UnicodeError, TypeError) as error:
        raise InputError(
            f"{table.name}, column {column!r}, holds damaged JSON: {first_line(error)}. "
            "Export the file again."
        ) from error


def leaves(value: Any, name: str) -> dict[str, Any]:
    """Name what nested objects hold by its path, as in ``response.Q0``."""
    if not isinstance(value, dict):
        return {name: value}
    return {k: v for key in value for k, v in leaves(value[key], f"{name}.{key}").items()}


def ticked(boxes: Mapping[str, Flags]) -> Names:
    """Turn a column of ticks for each choice into one column that lists the choices."""
    cells = np.full(len(next(iter(boxes.values()))), "", dtype=object)
    for choice, is_ticked in boxes.items():
        cells[is_ticked] += np.where(cells[is_ticked] == "", choice, f";{choice}").astype(object)
    return cells


def varying(table: Table, columns: Iterable[str], task: str) -> list[str]:
    """Return the columns that differ within a task, as no field that was uploaded with it can."""
    tasks = table.codes(task)[0]
    firsts = np.unique(tasks, return_index=True)[1][tasks]
    return [c for c in columns if (table.codes(c)[0] != table.codes(c)[0][firsts]).any()]


def numbered(table: Table, numbers: Ints) -> Any:
    """Name people by the file and a number, so that those of a folder's files stay apart."""
    return f"{stem(table.name)} " + pd.array(numbers).astype("str")


def _encoded(cell: Any) -> str:
    if np.isscalar(cell):
        return str(cell)
    # Parquet gives lists as arrays.
    return json.dumps(cell, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v))


def _decoded(cell: str) -> Any:
    with suppress(ValueError):
        return json.loads(cell) if cell.startswith(("{", "[")) else cell
    return cell


def _plain(value: Any) -> str:
    if isinstance(value, list):
        return ";".join(map(str, value))
    return "" if value is None else str(value)
