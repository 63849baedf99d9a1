"""A table that knows where it came from, so that every complaint can name the place."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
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
from crowdfeel.data.tables.cells import (
    UNCOMPUTED,
    Numbers,
    as_text,
    is_empty,
    parse_numbers,
    shows_decimal_point,
)
from crowdfeel.errors import AmbiguousError, InputError, Reading, first_few
from crowdfeel.names import folded

LIMITS = {
    "bytes": 2_000_000_000,
    "rows": 20_000_000,
    "columns": 50_000,
    "cells": 500_000_000,
    "spreadsheet cells": 20_000_000,
    "labels": 1_000,
    "categories": 1_000,
    "pairs": 20_000_000,
}

_VECTOR = re.compile(r"\[[-+.\deE ]+,[-+.\deE, ]+\]")


def check_limit(name: str, unit: str, size: float) -> None:
    """Refuse the file called ``name`` if it has more of ``unit`` than `LIMITS` allows."""
    if size > LIMITS[unit]:
        raise InputError(
            f"{name} has more than the {LIMITS[unit]:,} {unit} that crowdfeel reads. "
            "Check that it is the right file and column, or keep a part of it."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is too long, too wide or too large."""
    for unit, size in (("rows", rows), ("columns", columns), ("cells", rows * columns)):
        check_limit(name, unit, size)


@dataclass(frozen=True)
class Table:
    """Named columns of cells.

    Attributes:
        frame: Text as it was typed, from text files and spreadsheets, or else the source's own
            types. The index holds each row's number in the source or, where several files make
            one table, the file and that number.
        name: What messages call the source.
        folder: Where the source lies, and so where the files that it names are looked for.
        delimiter: What parts the cells of a text file.
        decimal_mark: A point or a comma, if the user named one. Else each column shows its own.
        comma_columns: Otherwise, the columns that are known to have a decimal comma.
        has_header: Whether the columns' names are the source's own.
        files: The file that each name stands for, where the source knows that itself.
    """

    frame: pd.DataFrame
    name: str
    folder: Path = Path()
    delimiter: str | None = None
    decimal_mark: str | None = None
    has_header: bool = True
    comma_columns: Collection[str] = ()
    files: Mapping[str, Path] = field(default_factory=dict)
    _texts: dict[str, pa.Array] = field(default_factory=dict, init=False, repr=False)
    _codes: dict[str, tuple[Ints, Names]] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def columns(self) -> list[str]:
        """The names of the columns, in order."""
        return list(self.frame.columns)

    def take(self, rows: Ints | Flags) -> "Table":
        """Return the table of these rows alone, which keep their numbers in messages."""
        is_all = rows.dtype == bool and rows.all()
        return self if is_all else replace(self, frame=self.frame.iloc[rows])

    def with_columns(self, columns: Mapping[str, Any]) -> "Table":
        """Return the table with these columns added or replaced."""
        frame = self.frame.copy(deep=False)
        for name, cells in columns.items():
            frame[name] = cells
        return replace(self, frame=frame)

    def place(self, row: int, column: str | None = None) -> str:
        """Say where the ``row``-th row, or one of its cells, is in the source."""
        number = self.frame.index[row]
        place = "{}, row {}".format(*(number if isinstance(number, tuple) else (self.name, number)))
        return place if column is None else f"{place}, column {column!r}"

    def first_gap(self) -> str | None:
        """Say which row is the first to follow one that was dropped, unless all are so spaced."""
        steps = np.diff(self.frame.index.get_level_values(-1))
        return self.place(int((steps > 1).argmax()) + 1) if np.diff(steps).any() else None

    def find(self, *names: str | None) -> str | None:
        """Return the column with the first of these names that there is, in any case."""
        for name in filter(None, names):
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

    def find_whole(self, names: Sequence[str]) -> str | None:
        """Return the column whose one name, parted at its commas, gives these."""
        return self.find(",".join(names), ", ".join(names))

    def condition(self, text: str) -> tuple[str, str, bool] | None:
        """Part ``COL=VALUE`` or ``COL!=VALUE``, and tell whether its sign is ``=``."""
        for sign in re.finditer("!?=", text):
            if column := self.find(text[: sign.start()].strip()):
                return column, text[sign.end() :].strip(), sign[0] == "="
        return None

    def lacks(self, name: str) -> InputError:
        """Return the complaint about a name or a pattern that fits no column."""
        kind = "left that matches " if {"*", "?"} & set(name) else ""
        return InputError(
            f"{self.name} has no column {kind}{name!r}. "
            f"Its columns are {first_few(self.columns, 20)}."
        )

    def matches(self, glob: str) -> list[str]:
        """Return the column of this name, or else those that fit it as a pattern."""
        if column := self.find(glob):
            return [column]
        # Brackets are first taken literally, since names such as "[output]arousal" have them.
        literal, ranged = (
            [column for column in self.columns if fnmatchcase(folded(column), pattern)]
            for pattern in (folded(glob).replace("[", "[[]"), folded(glob))
        )
        return literal or ranged

    def matching(self, globs: Iterable[str], without: Collection[str | None] = ()) -> list[str]:
        """Return the `matches` of each. No pattern takes a column that is among ``without``."""
        found: list[str] = []
        for glob in globs:
            matches = [name for name in self.matches(glob) if name not in without]
            found += matches or [self.column(glob)]
        return list(dict.fromkeys(found))

    def text(self, column: str) -> Names:
        """Return a column as strings, which are empty where there is no value."""
        codes, distinct = self.codes(column)
        return distinct[codes]

    def codes(self, column: str) -> tuple[Ints, Names]:
        """Return each cell's place among the column's distinct texts, and those in order."""
        if (column := self.column(column)) not in self._codes:
            codes, distinct = pd.factorize(pd.array(self._cells(column), dtype="str"))
            self._codes[column] = codes.astype(np.int32), np.asarray(distinct, dtype=object)
        return self._codes[column]

    def distinct(self, column: str) -> Names:
        """Return the texts that a column holds, as they first appear."""
        distinct = self.codes(column)[1]
        return distinct[distinct != ""]

    def mapped(self, column: str, function: Callable[[str], Any], dtype: type = object) -> Any:
        """Return ``function`` of each cell's text. It is called once for each distinct text."""
        codes, distinct = self.codes(column)
        results = list(map(function, distinct))
        return (
            pd.array(results, "str").take(codes)
            if dtype is str
            else np.array(results, dtype)[codes]
        )

    def is_among(self, column: str, values: Iterable[str]) -> Flags:
        """Tell which cells hold one of these values, in any case, or the same number."""
        codes, distinct = self.codes(column)
        wanted = list(map(folded, values))
        is_found = pd.Index(map(folded, distinct)).isin(wanted)
        numbers = pd.to_numeric(pd.Index(wanted, dtype=object), errors="coerce")
        # As floats, long ids that differ in their last digits would be equal.
        if len(numbers := numbers[abs(numbers) < 2**53]):
            is_found |= pd.to_numeric(pd.Index(distinct), errors="coerce").isin(numbers)
        return is_found[codes]

    def without_codes(self, column: str, missing: Sequence[str]) -> "Table":
        """Return the table with the cells of a column emptied that hold one of these codes."""
        if not missing:
            return self
        cells = self.mapped(column, str, str)
        cells[self.is_among(column, missing)] = ""
        return self.with_columns({column: cells})

    def are_equal(self, one: str, other: str) -> Flags:
        """Tell in which rows two columns hold the same text."""
        are_equal = pc.equal(self._cells(one), self._cells(other)).to_numpy(zero_copy_only=False)
        return are_equal & ~self.is_blank(one)

    def varies_in(self, column: str, part: str) -> bool:
        """Tell whether rows that agree in the column ``part`` ever differ in ``column``."""
        cells = pd.Series(self.codes(column)[0]).mask(self.is_blank(column))
        return bool(cells.groupby(self.codes(part)[0]).nunique().max() > 1)

    def is_blank(self, column: str) -> Flags:
        """Tell which cells of a column are empty."""
        dtype = self._dtype(column)
        if dtype != "str" and (dtype.kind != "O" or self.holds(column) is not str):
            return self.frame[self.column(column)].isna().to_numpy()
        return is_empty(self._cells(column))

    def names(self, column: str, blank_ok: bool = False) -> Names:
        """Return a column of groups or people, in which ``P1`` and ``p1`` get one spelling."""
        if not blank_ok:
            self.refuse(self.is_blank(column), column, "a name is needed")
        spelled: dict[str, str] = {}
        return self.mapped(column, lambda name: spelled.setdefault(folded(name), name))

    def numbers(self, column: str, missing_ok: bool = False) -> Floats:
        """Return a column as numbers. With ``missing_ok``, NaN stands for no finite number."""
        numbers = self.parsed(column)
        self.refuse(numbers.is_text, column, "a number is needed")
        self.refuse(
            numbers.is_ambiguous,
            column,
            "the column does not show whether its points and commas mark decimals or thousands. "
            "Write them all in one way, with nothing between the thousands",
            {
                "If 1.234 is about one, and 1,234 is over a thousand": {"decimal": "point"},
                "If 1,234 is about one, and 1.234 is over a thousand": {"decimal": "comma"},
            },
        )
        is_finite = np.isfinite(numbers.values)
        if not missing_ok:
            self.refuse(~is_finite, column, "a number is needed")
        return np.where(is_finite, numbers.values, np.nan)

    def loose_numbers(self, column: str) -> Floats:
        """Return a column as numbers, with NaN for whatever else it holds."""
        values = self.parsed(column).values
        return np.where(np.isfinite(values), values, np.nan)

    def has_fractions(self, column: str) -> bool:
        """Tell by its first rows whether a column holds measurements, and so no names or counts."""
        head = Table(self.frame[[self.column(column)]].iloc[:200], self.name)
        return bool((head.loose_numbers(column) % 1 > 0).any())

    def parsed(self, column: str) -> Numbers:
        """Return a column as numbers, with what stands in the way of that."""
        if self._dtype(column).kind not in "biuf":
            mark = self.decimal_mark or ("," if self.column(column) in self.comma_columns else None)
            return parse_numbers(self._cells(column), mark, self.delimiter)
        return Numbers.plain(self.frame[self.column(column)].to_numpy(float, na_value=np.nan))

    def with_usual_commas(self, columns: Iterable[str]) -> "Table":
        """Give these columns the decimal comma that they had in a model's training data.

        That holds only between semicolons, and for a column that now shows no decimal point.
        """
        found = filter(None, map(self.find, columns if self.delimiter == ";" else ()))
        usual = {column for column in found if not shows_decimal_point(self._cells(column))}
        return replace(self, comma_columns=usual) if usual else self

    def vectors(self, column: str) -> Floats:
        """Return a column of lists as a matrix, with NaN for an empty cell."""
        cells, is_given = self.frame[column].to_numpy(), ~self.is_blank(column)
        try:
            given = np.stack([json.loads(c) if isinstance(c, str) else c for c in cells[is_given]])
            vectors = np.full(
                (len(cells), given.shape[1]), np.nan, np.result_type(given, np.float32)
            )
            vectors[is_given] = given
            vectors[np.isinf(vectors)] = np.nan
        except (ValueError, TypeError, IndexError) as error:
            raise InputError(
                f"{self.name}: every cell of {column!r} must be a list of as many numbers."
            ) from error
        return vectors

    def is_numeric(self, column: str) -> bool:
        """Tell whether a column is meant to hold numbers, though some cells may be mistyped."""
        if self._dtype(column).kind in "biuf":
            return True
        if self.holds(column) is not str:
            return False
        cells = self._first_filled(column, 200)
        numbers = parse_numbers(cells.filter(pc.not_equal(cells, UNCOMPUTED)), None, None)
        return bool(numbers.is_text.sum() <= np.isfinite(numbers.values).sum())

    def is_text(self, column: str) -> bool:
        """Tell whether a column holds words or names, and not numbers, vectors or images."""
        return self.holds(column) is str and not self.is_numeric(column)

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
        is_list = isinstance(value, list | tuple | np.ndarray)
        return list if is_list and len(value) and not isinstance(value[0], str) else str

    def refuse(
        self,
        is_wrong: Flags,
        column: str,
        reason: str,
        readings: Mapping[str, Reading] | None = None,
    ) -> None:
        """Stop at the first wrong cell of a column, if there is one."""
        if not is_wrong.any():
            return
        row, others = int(is_wrong.argmax()), is_wrong.sum() - 1
        cell = self.text(column)[row][:60]
        fault = f"{f'holds {cell!r}' if cell else 'is empty'}, but {reason}."
        if cell == UNCOMPUTED:
            fault = (
                "is a formula with no value. Open the file in a spreadsheet program and save it."
            )
        cause = f"{self.place(row, column)} {fault}"
        cause += f" Other rows like it: {others:,}." if others else ""
        raise AmbiguousError(cause, readings) if readings else InputError(cause)

    def _dtype(self, column: str) -> Any:
        return self._dtypes[self.column(column)]

    def _cells(self, column: str) -> pa.Array:
        if (column := self.column(column)) not in self._texts:
            self._texts[column] = as_text(self.frame[column])
        return self._texts[column]

    def _first_filled(self, column: str, count: int) -> pa.Array:
        cells = self._cells(column)
        return cells.take(np.flatnonzero(~is_empty(cells))[:count])

    @cached_property
    def _dtypes(self) -> dict[str, Any]:
        return self.frame.dtypes.to_dict()

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {folded(column): column for column in reversed(self.columns)}
