"""A table that knows where it came from, so that every complaint can name the place."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowdfeel.arrays import Flags, Floats, Ints, Names
from crowdfeel.data.tables.cells import as_text, is_empty, parse_numbers
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded

_ANCHORED = r"^(-?\d+) *[-\x{2013}=:(] *\pL.*$"
_VECTOR = re.compile(r"\[[-+.\deE ]+,[-+.\deE, ]+\]")


def is_pattern(name: str) -> bool:
    return any(sign in name for sign in "*?[")


@dataclass(frozen=True)
class Table:
    """Named columns of cells.

    Attributes:
        frame: Text as it was typed, from text files and spreadsheets, or else the source's own
            types. The index holds each row's number in the source.
        name: What messages call the source.
        folder: Where the source lies, and so where the files that it names are looked for.
        decimal_mark: The point or comma of a text file's decimals, where that is evident.
    """

    frame: pd.DataFrame
    name: str
    folder: Path = Path()
    decimal_mark: str | None = None
    _texts: dict[str, pa.Array] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def columns(self) -> list[str]:
        """The names of the columns, in order."""
        return list(self.frame.columns)

    @property
    def is_mat(self) -> bool:
        """Whether the source is a MATLAB file, whose columns have a fixed meaning."""
        return self.name.lower().endswith(".mat")

    def take(self, rows: Ints | Flags) -> "Table":
        """Return the table of these rows alone, which keep their numbers in messages."""
        return replace(self, frame=self.frame.iloc[rows])

    def place(self, row: int, column: str | None = None) -> str:
        """Say where the ``row``-th row, or one of its cells, is in the source."""
        place = f"{self.name}, row {self.frame.index[row]}"
        return place if column is None else f"{place}, column {column!r}"

    def first_gap(self) -> str | None:
        """Say which row is the first to follow one that was dropped, unless all are so spaced."""
        steps = np.diff(self.frame.index)
        return self.place(int((steps > 1).argmax()) + 1) if np.diff(steps).any() else None

    def find(self, *names: str) -> str | None:
        """Return the column with the first of these names that there is, in any case."""
        for name in names:
            if name in self._dtypes:
                return name
            if folded(name) in self._by_folded_name:
                return self._by_folded_name[folded(name)]
        return None

    def column(self, name: str) -> str:
        """Return the column with this name, in any case, or say which columns there are."""
        if (column := self.find(name)) is None:
            raise self.lacks(name)
        return column

    def lacks(self, name: str) -> InputError:
        """Return the complaint about a name or a pattern that fits no column."""
        kind = "left that matches " if {"*", "?"} & set(name) else ""
        return InputError(
            f"{self.name} has no column {kind}{name!r}. "
            f"Its columns are {first_few(self.columns, 20)}."
        )

    def matching(self, globs: Iterable[str], without: Collection[str] = ()) -> list[str]:
        """Return the columns that these names and patterns stand for.

        A column's exact name stands for that column alone. No pattern matches a column that is
        among ``without``.
        """
        found: list[str] = []
        for glob in globs:
            if (column := self.find(glob)) is not None:
                found.append(column)
            elif matches := [name for name in self._matches(glob) if name not in without]:
                found += matches
            else:
                raise self.lacks(glob)
        return list(dict.fromkeys(found))

    def text(self, column: str) -> Names:
        """Return a column as strings, which are empty where there is no value."""
        return self._cells(column).to_numpy(zero_copy_only=False)

    def is_blank(self, column: str) -> Flags:
        """Tell which cells of a column are empty."""
        dtype = self._dtype(column)
        if dtype != "str" and (dtype.kind != "O" or self.holds(column) is not str):
            return self.frame[self.column(column)].isna().to_numpy()
        return is_empty(self._cells(column))

    def names(self, column: str) -> Names:
        """Return a column of groups or people, in which ``P1`` and ``p1`` get one spelling."""
        self.refuse(self.is_blank(column), column, "a name is needed")
        codes, typed = pd.factorize(self.text(column))
        spelled: dict[str, str] = {}
        return np.array([spelled.setdefault(folded(name), name) for name in typed], object)[codes]

    def numbers(self, column: str, missing_ok: bool = False) -> Floats:
        """Return a column as numbers. With ``missing_ok``, NaN stands for no finite number."""
        numbers, is_text, is_ambiguous = self._parsed(column)
        self.refuse(is_text, column, "a number is needed")
        self.refuse(
            is_ambiguous, column, "its comma may mark decimals or thousands: write 1.234 or 1234"
        )
        is_finite = np.isfinite(numbers)
        if not missing_ok:
            self.refuse(~is_finite, column, "a number is needed")
        return np.where(is_finite, numbers, np.nan)

    def without_anchors(self, column: str) -> "Table":
        """Return the table with ``7`` for ``7 - Extremely``, as surveys word a scale's ends."""
        if self._dtype(column).kind != "O" or self.holds(column) is not str:
            return self
        cells = pc.replace_substring_regex(self._cells(column), _ANCHORED, r"\1")
        frame = self.frame.copy(deep=False)
        frame[self.column(column)] = cells.to_numpy(zero_copy_only=False)
        return replace(self, frame=frame)

    def loose_numbers(self, column: str) -> Floats:
        """Return a column as numbers, with NaN for whatever else it holds."""
        numbers = self._parsed(column)[0]
        return np.where(np.isfinite(numbers), numbers, np.nan)

    def is_numeric(self, column: str) -> bool:
        """Tell whether a column is meant to hold numbers, though some cells may be mistyped."""
        if self._dtype(column).kind in "biuf":
            return True
        if self.holds(column) is not str:
            return False
        numbers, is_text, _ = parse_numbers(self._first_filled(column, 200), None)
        return bool(is_text.sum() <= np.isfinite(numbers).sum())

    def holds(self, column: str) -> type:
        """Tell whether a column holds images (`bytes`), vectors (`list`) or plain cells (`str`)."""
        if self._dtype(column).kind != "O" or len(self) == 0:
            return str
        if self._dtype(column) == "str":  # In a text file or a sheet, a vector is written as JSON.
            first = self._first_filled(column, 1).to_pylist()
            return list if any(map(_VECTOR.fullmatch, first)) else str
        values = self.frame[self.column(column)]
        value = values.iloc[values.notna().argmax()]
        if isinstance(value, bytes) or (isinstance(value, dict) and "bytes" in value):
            return bytes
        return list if isinstance(value, list | tuple | np.ndarray) else str

    def refuse(self, is_wrong: Flags, column: str, reason: str) -> None:
        """Stop at the first wrong cell of a column, if there is one."""
        if is_wrong.any():
            row, others = int(is_wrong.argmax()), is_wrong.sum() - 1
            cell = self.text(column)[row][:60]
            raise InputError(
                f"{self.place(row, column)} {f'holds {cell!r}' if cell else 'is empty'}, "
                f"but {reason}." + (f" Other rows like it: {others:,}." if others else "")
            )

    def _dtype(self, column: str) -> Any:
        return self._dtypes[self.column(column)]

    def _cells(self, column: str) -> pa.Array:
        if (column := self.column(column)) not in self._texts:
            self._texts[column] = as_text(self.frame[column])
        return self._texts[column]

    def _first_filled(self, column: str, count: int) -> pa.Array:
        cells = self._cells(column)
        return cells.take(np.flatnonzero(~is_empty(cells))[:count])

    def _parsed(self, column: str) -> tuple[Floats, Flags, Flags]:
        if self._dtype(column).kind not in "biuf":
            return parse_numbers(self._cells(column), self.decimal_mark)
        nowhere = np.zeros(len(self), dtype=bool)
        return self.frame[self.column(column)].to_numpy(float, na_value=np.nan), nowhere, nowhere

    @cached_property
    def _dtypes(self) -> dict[str, Any]:
        return self.frame.dtypes.to_dict()

    def _matches(self, glob: str) -> list[str]:
        # Brackets are first taken literally, since names such as "[output]arousal" have them.
        literal, ranged = (
            [column for column in self.columns if fnmatchcase(folded(column), pattern)]
            for pattern in (folded(glob).replace("[", "[[]"), folded(glob))
        )
        return literal or ranged

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {folded(column): column for column in reversed(self.columns)}
