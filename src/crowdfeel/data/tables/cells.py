"""What a cell's text means: numbers as people write them, and text kept from being a formula."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crowdfeel.arrays import Flags, Floats

NO_VALUE = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "?", ".")
"""Ways to write that a number is missing, in lower case."""

UNCOMPUTED = "#NO VALUE!"
"""What stands for a workbook's formula that no spreadsheet program has worked out."""

NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$"

# In these, "d" is the decimal mark and "t" parts the thousands.
_TWO_FACED = r"^[-+]?[1-9]\d{{0,2}}[{d}]\d{{3}}$"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{t}]\d{{3}})+([{d}]\d+)?$"
_DECIMAL = r"^[-+]?\d*[{d}]\d+(e[-+]?\d+)?$"

# Counting earlier apostrophes in makes the guard reversible for text that has its own.
_FORMULA = r"'*[-=+@\s]"


@dataclass(frozen=True)
class Numbers:
    """A column of text, read as numbers.

    Attributes:
        values: NaN where there is no number.
        is_text: Which cells hold something else than a number or a mark for a missing one.
        is_ambiguous: Which cells leave it open whether ``1.234`` or ``1,234`` is 1234.
        decimal_mark: A point or a comma.
    """

    values: Floats
    is_text: Flags
    is_ambiguous: Flags
    decimal_mark: str = "."

    @classmethod
    def plain(cls, values: Floats) -> "Numbers":
        nowhere = np.zeros(len(values), dtype=bool)
        return cls(values, nowhere, nowhere)


def as_text(values: pd.Series) -> pa.Array:
    """Return a column of any type as trimmed text, which is empty where there is no value."""
    if values.dtype.kind == "f":
        # Whole numbers, such as ids, become floats when a cell beside them is missing.
        values = values.astype(str).str.removesuffix(".0")
    elif values.dtype != "str":
        values = values.astype(object).map(plain_text, na_action="ignore").astype(str)
    cells = pa.array(values)
    trimmed = pc.utf8_trim_whitespace(cells.fill_null("") if cells.null_count else cells)
    return cells if trimmed.equals(cells) else trimmed  # Text that is clean is not held twice.


def plain_text(value: object) -> str:
    """Write one cell as text, and a list of choices as people type one."""
    if isinstance(value, list | np.ndarray):
        return ";".join(map(str, value))
    return "" if value is None else str(value)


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


def parse_numbers(cells: pa.Array, mark: str | None, delimiter: str | None) -> Numbers:
    """Read a column of text as numbers. Only its own cells show what its decimal mark is.

    Args:
        mark: The decimal mark, if the user named it.
        delimiter: What parts the cells, if they are from a text file.
    """
    with suppress(pa.ArrowInvalid):  # Plain numbers, the usual case, need nothing more.
        values = _floats(
            pc.if_else(empty, None, cells) if (empty := is_empty(cells)).any() else cells
        )
        if mark != "," and (mark or not delimiter or not _has_bare_hundreds(values, delimiter)):
            return Numbers.plain(values)

    cells = pc.utf8_lower(pc.utf8_normalize(cells, "NFKC"))
    cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    cells = pc.replace_substring_regex(
        cells, r"^(?:\(([\d.,]+)\)|([\d.,]+)-)$", r"-\1\2"
    )  # As in accounts.
    is_percentage = _flags(pc.ends_with(cells, "%"))
    cells = pc.replace_substring_regex(cells, " *%$", "")
    cells = pc.replace_substring_regex(cells, r"(\d)[ '](\d{3})", r"\1\2")
    is_ambiguous = np.zeros(len(cells), dtype=bool)
    if mark is None:
        mark, is_ambiguous = _shown_mark(cells, delimiter)
    cells = _ungrouped(cells, mark)
    for word, digit in (("true", "1"), ("false", "0")):
        cells = pc.if_else(pc.equal(cells, word), pa.scalar(digit, cells.type), cells)

    is_number = _matches(cells, NUMBER + r"|^[-+]?inf(inity)?$")
    values = _floats(pc.if_else(is_number, cells, None))
    is_text = ~is_number & ~_flags(pc.is_in(cells, pa.array(NO_VALUE)))
    return Numbers(np.where(is_percentage, values / 100, values), is_text, is_ambiguous, mark)


def shows_decimal_point(cells: pa.Array) -> bool:
    """Tell whether a number has a point that cannot be one between its thousands."""
    is_decimal = _matches(cells, _DECIMAL.format(d=".")) & ~_matches(
        cells, _TWO_FACED.format(d=".")
    )
    return bool((is_decimal | _matches(cells, r"\d,\d{3}\.\d")).any())


def _shown_mark(cells: pa.Array, delimiter: str | None) -> tuple[str, Flags]:
    """Return a column's decimal mark, and the cells that cast doubt on it."""
    two_faced = {d: _matches(cells, _TWO_FACED.format(d=d)) for d in ".,"}
    is_open = two_faced["."] | two_faced[","]
    grouped = {d: _matches(cells, _GROUPED.format(d=d, t=t)) & ~is_open for d, t in (".,", ",.")}
    decimal = {d: _matches(cells, _DECIMAL.format(d=d)) & ~is_open for d in ".,"}
    if len(proven := [d for d in ".," if grouped[d].any()]) == 1:
        return proven[0], np.zeros_like(is_open)
    sides = {d: two_faced[d] | decimal[d] | grouped[d] for d in ".,"}
    mark, other = sorted(".,", key=lambda d: -sides[d].sum())
    if sides[other].any():
        return mark, sides[other] & is_open.any()
    if decimal[mark].any() or not is_open.any():
        return mark, np.zeros_like(is_open)
    # Every mark is followed by three digits. Only where semicolons part the cells are commas usual.
    if mark == "," and delimiter != ";":
        return mark, is_open
    is_number = is_open | _matches(cells, NUMBER)
    values = _floats(pc.if_else(is_number, pc.replace_substring(cells, ",", "."), None))
    is_doubtful = bool(delimiter and _has_bare_hundreds(values, delimiter, mark))
    return mark, is_open & is_doubtful


def _has_bare_hundreds(values: Floats, delimiter: str, mark: str = ".") -> bool:
    """Tell whether whole numbers would fit the others better if those were thousands."""
    sizes = np.abs(values[np.isfinite(values)])
    is_whole = sizes % 1 == 0
    if is_whole.all() or not is_whole.any() or sizes.max() >= 1000:
        return False
    is_foreign = mark == "." and delimiter == ";"
    return bool(sizes[is_whole].max() > (0 if is_foreign else max(99, 10 * sizes[~is_whole].max())))


def _ungrouped(cells: pa.Array, mark: str) -> pa.Array:
    """Take out what parts the thousands, and write every decimal mark as a point."""
    other = "," if mark == "." else "."
    is_grouped = _matches(cells, _GROUPED.format(d=mark, t=other))
    cells = pc.if_else(is_grouped, pc.replace_substring(cells, other, ""), cells)
    return pc.replace_substring(cells, ",", ".")


def _matches(cells: pa.Array, pattern: str) -> Flags:
    return _flags(pc.match_substring_regex(cells, pattern))


def _flags(values: pa.Array) -> Flags:
    return values.to_numpy(zero_copy_only=False)


def _floats(cells: pa.Array) -> Floats:
    return cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
