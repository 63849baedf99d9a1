"""Telling from its name what a column is for."""

import re
from collections.abc import Sequence

from crowdfeel.data.tables.table import folded

_INDEX = re.compile(r"column \d+|index|level_0|row|row.?number|#|no\.|nr\.?")
_PEOPLE = ("rater", "worker", "annotator", "participant", "subject", "user", "person", "respondent")
_IDENTIFIERS = frozenset({"idx", "fold", "split", *_PEOPLE})
_QUALITIES = {
    *("arousal", "valence", "dominance", "liking", "engagement", "tension", "intensity"),
    *("interest", "stress", "fun", "frustration", "challenge", "fear", "power", "expectation"),
}


def listed(names: Sequence[str] | None) -> list[str]:
    """Return an option that takes several names as a list, also where it is ``"a,b"``."""
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return list(map(str, () if names is None else names))


def words(name: str) -> list[str]:
    """Split a column's name, such as ``raterID`` or ``n_votes``, into words in lower case."""
    return re.findall(r"[^\W_]+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def is_identifier(column: str) -> bool:
    """Tell by its name whether a column holds row numbers, ids, folds or raters."""
    parts = words(column)
    return is_index(column) or parts[-1:] == ["id"] or " ".join(parts) in _IDENTIFIERS


def is_person(column: str) -> bool:
    """Tell by its name whether a column says who answered."""
    return " ".join(words(column)).removesuffix(" id") in _PEOPLE


def quality_in(column: str) -> str | None:
    """Return what a column is a rating of, such as arousal, if its name says so."""
    return next((word for word in words(column.rstrip("0123456789")) if word in _QUALITIES), None)


def find_by_words(columns: Sequence[str], names: Sequence[str]) -> str | None:
    """Return the column with the first of these names that there is, in any punctuation."""
    by_words = {" ".join(words(column)): column for column in reversed(columns)}
    return next((by_words[name] for name in names if name in by_words), None)


def is_index(column: str) -> bool:
    """Tell by its name whether a column numbers the rows."""
    return _INDEX.fullmatch(folded(column)) is not None
