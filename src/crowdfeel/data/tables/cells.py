"""What a cell's text means: numbers as people write them, and text kept from being a formula."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowdfeel.arrays import Flags, Floats

NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "?", ".")
"""Ways to write that a number is missing, in lower case."""

NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$"

# Numbers whose point or comma cannot be a thousands separator.
_DECIMAL_POINT = r"^[-+]?((0|\d{4,}|\d+(,\d{3})+)\.\d+|\d+\.(\d{1,2}|\d{4,}))([eE][-+]?\d+)? ?%?$"
_DECIMAL_COMMA = r"^[-+]?((0|\d{4,}|\d+(\.\d{3})+),\d+|\d+,(\d{1,2}|\d{4,}))([eE][-+]?\d+)? ?%?$"
_COMMA_GROUPS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$"
_POINT_GROUPS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$"

# Counting earlier apostrophes in makes the guard reversible for text that has its own.
_FORMULA = r"'*[-=+@\s]"


def as_text(values: pd.Series) -> pa.Array:
    """Return a column of any type as trimmed text, which is empty where there is no value."""
    if values.dtype.kind == "f":
        # Whole numbers, such as ids, become floats when a cell beside them is missing.
        values = values.astype(str).str.removesuffix(".0")
    elif values.dtype != "str":
        values = values.astype(object).map(str, na_action="ignore").astype(str)
    cells = pa.array(values)
    trimmed = pc.utf8_trim_whitespace(cells.fill_null("") if cells.null_count else cells)
    return cells if trimmed.equals(cells) else trimmed  # Text that is clean is not held twice.


def is_empty(cells: pa.Array) -> Flags:
    """Tell which cells have no text."""
    return pc.binary_length(cells).to_numpy() == 0


def guard_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    guarded = pc.replace_substring_regex(cells, f"^({_FORMULA})", r"'\1", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(cells, NUMBER), cells, guarded)


def unguard_formulas(cells: pa.Array) -> pa.Array:
    """Undo `guard_formulas`."""
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1", max_replacements=1)


def decimal_mark(cells: pa.Array, has_semicolons: bool = False) -> str | None:
    """Tell from a sample of a file's cells whether its decimals follow a point or a comma.

    Args:
        has_semicolons: Whether semicolons part the cells. Then even ``1,234`` is evidence.
    """
    if _matches(cells, _DECIMAL_POINT).any():
        return "."
    if _matches(cells, r"^[-+]?[\d.]+,\d" if has_semicolons else _DECIMAL_COMMA).any():
        return ","
    return None


def parse_numbers(cells: pa.Array, mark: str | None) -> tuple[Floats, Flags, Flags]:
    """Read a column of text as numbers.

    Args:
        mark: The decimal mark that the file's other columns show, if they do.

    Returns:
        The numbers, NaN where there is none; which cells hold something else than a number or a
        mark for a missing one; and which could be read in two ways, as ``1,234`` can.
    """
    nowhere = np.zeros(len(cells), dtype=bool)
    if mark != ",":
        given = pc.if_else(empty, None, cells) if (empty := is_empty(cells)).any() else cells
        with suppress(pa.ArrowInvalid):  # Plain numbers, the usual case, need nothing more.
            return _floats(given), nowhere, nowhere

    cells = pc.replace_substring(
        pc.utf8_lower(pc.utf8_normalize(cells, "NFKC")), "\N{MINUS SIGN}", "-"
    )
    is_percentage = _flags(pc.ends_with(cells, "%"))
    cells = pc.replace_substring_regex(cells, " *%$", "")
    cells = pc.replace_substring_regex(cells, r"(\d)[ '](\d{3})", r"\1\2")
    ambiguous = nowhere
    if mark == "," or _matches(cells, _DECIMAL_COMMA).any():
        cells = pc.replace_substring(_ungrouped(cells, _POINT_GROUPS, "."), ",", ".")
    else:
        if mark is None and not _matches(cells, r"\d\.\d|\d,\d{3},\d").any():
            ambiguous = _matches(cells, _COMMA_GROUPS)
        cells = _ungrouped(cells, _COMMA_GROUPS, ",")
    for word, digit in (("true", "1"), ("false", "0")):
        cells = pc.if_else(pc.equal(cells, word), pa.scalar(digit, cells.type), cells)

    is_number = _matches(cells, NUMBER + r"|^[-+]?inf(inity)?$")
    numbers = _floats(pc.if_else(is_number, cells, None))
    is_missing = _flags(pc.is_in(cells, pa.array(NO_VALUE)))
    return np.where(is_percentage, numbers / 100, numbers), ~is_number & ~is_missing, ambiguous


def _ungrouped(cells: pa.Array, pattern: str, separator: str) -> pa.Array:
    return pc.if_else(_matches(cells, pattern), pc.replace_substring(cells, separator, ""), cells)


def _matches(cells: pa.Array, pattern: str) -> Flags:
    return _flags(pc.match_substring_regex(cells, pattern))


def _flags(values: pa.Array) -> Flags:
    return values.to_numpy(zero_copy_only=False)


def _floats(cells: pa.Array) -> Floats:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
