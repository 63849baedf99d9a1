"""What an adapter knows of a table that its tool wrote, and its means to make plain cells."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from crowdfeel.arrays import Flags, Ints, Names
from crowdfeel.data.files import stem
from crowdfeel.data.options import Options
from crowdfeel.data.tables.cells import plain_text
from crowdfeel.data.tables.table import Table, check_shape
from crowdfeel.errors import InputError, first_line


@dataclass(frozen=True, kw_only=True)
class Export:
    """A table with one header and plain cells, and what its tool's format settles.

    Attributes:
        tool: The tool's name. None for a table of the user's own.
        defaults: What the format settles, such as the ``rater``, the rows that the tool marks as
            no answer (``where``) and its codes for none (``missing``). The user's options win.
        bookkeeping: Columns that are neither items, answers nor features, unless they are named.
        answers: The columns that hold what people answered, if the format tells them from others.
        wordings: What a column asks, where its name says more than that.
        separators: The characters that the tool puts between several choices in one cell.
        has_other_trials: Whether rows that show no picture, such as instructions, may have answers.
        face: The column with the bounds of each picture's face.
        traces: For ratings along time, whether their level counts or only their ups and downs.
        aliases: Further names for each recording that was traced.
        partial: Where several files make the table, the columns that some of them lack.
    """

    table: Table
    tool: str | None = None
    defaults: Options = field(default_factory=Options)
    bookkeeping: Collection[str] = ()
    answers: Sequence[str] | None = None
    wordings: Mapping[str, str] = field(default_factory=dict)
    separators: str = ""
    has_other_trials: bool = False
    face: str | None = None
    traces: Literal["absolute", "relative"] | None = None
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    partial: Collection[str] = ()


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
            name: pd.array([plain_text(row.get(name)) for row in rows], dtype="str").take(codes)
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
