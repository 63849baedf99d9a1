"""Which columns of a file of pairs name the two items, and which of them was preferred."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints
from crowdfeel.data.tables.headings import find_by_words, is_identifier
from crowdfeel.data.tables.reading import Source, read_table
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded, words
from crowdfeel.progress import log

FIRST, TIE, SECOND = 1, 0, -1

_NOUN = r"( (id|name|item|object|image|file))*"
_PREFERRED = re.compile(r"(preferred|winner|chosen|better|higher|more \w+)" + _NOUN)
_OTHER = re.compile(r"(other|(non|not) ?preferred|loser|rejected|worse|lower|less \w+)" + _NOUN)
_BOOKKEEPING = re.compile(r"pair|rank|trial|session|time|timestamp|date|rt|comment")
_ID_LIKE = re.compile(r"^\d|\d\d|\.\w{3,4}$")
_OUTCOMES = (
    *("winner", "choice", "chosen", "preferred", "preference", "selected"),
    *("outcome", "result", "answer", "response", "label"),
)
_SIDE_ID = re.compile(r".*(\b(a|b|first|second|left|right)|[12]) id")
_SECOND_SIDE = re.compile(r".*(\b(b|second|right)|2)\b.*")
_MERE_SIDES = re.compile(r"(.+) a,\1 b|.*\bleft\b.*,.*\bright\b.*")
_WORDS = {
    **dict.fromkeys(("a", "first", "left", ">"), FIRST),
    **dict.fromkeys(("b", "second", "right", "<"), SECOND),
    **dict.fromkeys(("tie", "tied", "draw", "equal", "same", "both", "neither", "="), TIE),
}
# Each code is told by a number that no other has. Zeros and ones alone could mean either item.
_CODES = {
    2.0: {1.0: FIRST, 2.0: SECOND, 0.0: TIE},
    0.5: {1.0: FIRST, 0.0: SECOND, 0.5: TIE},
    -1.0: {1.0: FIRST, -1.0: SECOND, 0.0: TIE},
}
_YES, _NO = ("1", "true", "yes", "y", "x", "tie"), ("0", "false", "no", "n", "")
MOST_REPEATS = 20_000_000


@dataclass(frozen=True)
class PairFile:
    """The rows of a file of pairs.

    Attributes:
        sides: The columns that name the first and the second item.
        outcomes: For each row `FIRST`, `SECOND` or `TIE`.
        repeats: How many judgements each row stands for.
    """

    table: Table
    sides: tuple[str, str]
    outcomes: Ints
    repeats: Ints


def read_pair_file(source: Source, is_item: Callable[[str], bool]) -> PairFile:
    """Read ``preferred,other`` rows, or two items and an outcome, with or without a header.

    Args:
        is_item: Tells whether a name stands for an item, and so a header from a first pair.
    """
    table = read_table(source, header=False)
    if _is_headless(table) and _starts_with_header(table, is_item):
        table = read_table(source)
    if len(table.columns) < 2:
        raise InputError(f"{table.name} has one column, but a pair needs two: preferred,other.")

    tie = find_by_words(table.columns, ("tie", "is tie", "tied", "draw", "equal"))
    count = find_by_words(table.columns, ("count", "n", "repeats", "votes", "weight"))
    if _is_headless(table):
        sides, outcome = _unnamed_columns(table, is_item)
    else:
        free = [column for column in table.columns if column not in (tie, count)]
        sides, outcome = _named_columns(table, free, is_item)

    is_tie = _flags(table, tie) if tie else np.zeros(len(table), dtype=bool)
    outcomes = np.where(is_tie, TIE, FIRST)
    if outcome:
        outcomes[~is_tie] = _outcomes(table.take(~is_tie), outcome, sides)
    elif not _is_headless(table):
        log.info("%s: took %r to be preferred to %r.", table.name, *sides)
    repeats = _repeats(table, count) if count else np.ones(len(table), dtype=int)
    return PairFile(table, sides, outcomes, repeats)


def _is_headless(table: Table) -> bool:
    return all(re.fullmatch(r"column \d+", column) for column in table.columns)


def _starts_with_header(table: Table, is_item: Callable[[str], bool]) -> bool:
    cells = [table.take(np.arange(1)).text(column)[0] for column in table.columns]
    if cells == ["", "0", "1"]:  # As pandas saves two columns without names.
        return True
    # A first pair of mistyped ids must be reported, and not dropped as a header.
    return not any(is_item(cell) or _ID_LIKE.search(cell) for cell in cells)


def _unnamed_columns(
    table: Table, is_item: Callable[[str], bool]
) -> tuple[tuple[str, str], str | None]:
    """Tell PyPLT's ``id,preferred,other`` from ``first,second,outcome`` and ``a,>,b``."""
    columns = table.columns
    if len(columns) > 3:
        raise _unclear(table)
    if len(columns) == 2:
        return (columns[0], columns[1]), None
    first, second, third = map(table.text, columns)
    if set(second) <= {">", "<", "="}:
        return (columns[0], columns[2]), columns[1]
    ids = pd.to_numeric(first, errors="coerce")
    could_be_ids = not np.isnan(ids).any() and len(set(ids)) == len(ids)
    names_the_winner = ((third == first) | (third == second)).all()
    could_be_codes = len(set(third)) <= 3 and not (np.diff(ids) == 1).all()
    is_outcome = names_the_winner or could_be_codes or not _names_items(table, columns[2], is_item)
    if could_be_ids and not is_outcome:
        return (columns[1], columns[2]), None
    return (columns[0], columns[1]), columns[2]


def _named_columns(
    table: Table, free: list[str], is_item: Callable[[str], bool]
) -> tuple[tuple[str, str], str | None]:
    def called(pattern: re.Pattern[str]) -> list[str]:
        return [column for column in free if pattern.fullmatch(" ".join(words(column)))]

    preferred, other = called(_PREFERRED), called(_OTHER)
    if preferred and other:
        return (preferred[0], other[0]), None
    if len(free) == 2:
        first, second = free
        if _MERE_SIDES.fullmatch(f"{' '.join(words(first))},{' '.join(words(second))}"):
            raise InputError(
                f"{table.name} does not say whether {first!r} or {second!r} was preferred. Add a "
                "column winner, or call the two columns preferred and other."
            )
        is_reversed = second in preferred or first in other
        return ((second, first) if is_reversed else (first, second)), None

    outcome = find_by_words(free, _OUTCOMES)
    sides = [column for column in free if column not in (outcome, *called(_BOOKKEEPING))]
    # Ids may be the pair's, the rater's or, as in left_id, an item's.
    sides = [c for c in sides if not is_identifier(c) or c in called(_SIDE_ID)]
    if outcome and len(sides) > 2:
        sides = [column for column in sides if _names_items(table, column, is_item)]
    if len(sides) != 2:
        raise _unclear(table)
    # An outcome of "a" means the column image_a, wherever that stands.
    if outcome and sides[0] in called(_SECOND_SIDE):
        sides.reverse()
    return (sides[0], sides[1]), outcome


def _names_items(table: Table, column: str, is_item: Callable[[str], bool]) -> bool:
    return bool(np.mean([is_item(name) for name in table.text(column)[:200]]) > 0.5)


def _unclear(table: Table) -> InputError:
    return InputError(
        f"Cannot tell which columns of {table.name} name the two items and which says who won: it "
        f"has {first_few(table.columns, 10)}. Give it the header preferred,other or a,b,winner."
    )


def _outcomes(table: Table, column: str, sides: tuple[str, str]) -> Ints:
    """Read a column that names the winner, or its side, or gives a code."""
    cells, first, second = (
        pd.Series(table.text(name), dtype=object).map(folded) for name in (column, *sides)
    )
    vocabulary = _WORDS | {folded(sides[0]): FIRST, folded(sides[1]): SECOND}
    by_name = np.select([cells == first, cells == second], [FIRST, SECOND], np.nan)
    outcomes = np.where(np.isnan(by_name), cells.map(vocabulary).astype(float), by_name)
    if np.isnan(outcomes).any() and table.is_numeric(column):
        numbers = pd.Series(table.numbers(column))
        for telltale, code in _CODES.items():
            if (numbers == telltale).any() and numbers.isin(code).all():
                meaning = {outcome: number for number, outcome in code.items()}
                log.info(
                    "%s: took %g to mean the first item, %g the second and %g a tie.",
                    *(table.name, meaning[FIRST], meaning[SECOND], meaning[TIE]),
                )
                return numbers.map(code).to_numpy()
    table.refuse(
        np.isnan(outcomes),
        column,
        "the column does not say which item was preferred. Write its name, first, second or tie",
    )
    return outcomes.astype(int)


def _flags(table: Table, column: str) -> np.ndarray:
    cells = pd.Series(table.text(column), dtype=object).map(folded)
    table.refuse(~cells.isin([*_YES, *_NO]).to_numpy(), column, "yes or no is needed")
    return cells.isin(_YES).to_numpy()


def _repeats(table: Table, column: str) -> Ints:
    counts = table.numbers(column)
    table.refuse((counts < 0) | (counts % 1 != 0), column, "a whole number of judgements is needed")
    if counts.sum() > MOST_REPEATS:
        raise InputError(
            f"{table.name}: {column!r} adds up to more than {MOST_REPEATS:,} judgements. "
            "Rename the column if it is not a count."
        )
    return counts.astype(int)
