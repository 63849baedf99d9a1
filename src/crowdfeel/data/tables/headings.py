"""Telling from its name what a column is for."""

import re
from collections.abc import Sequence

from crowdfeel.names import folded, words

_INDEX = re.compile(r"column \d+|index|level_0|row|row.?number|#|no\.|nr\.?")
PEOPLE = (
    *("rater", "annotator", "coder", "observer", "worker"),
    *("participant", "subject", "respondent", "user", "person"),
)
_IDENTIFIERS = frozenset({"idx", "fold", "split", *PEOPLE})
_QUALITIES = {
    *("arousal", "valence", "dominance", "liking", "engagement", "tension", "intensity"),
    *("interest", "stress", "fun", "frustration", "challenge", "fear", "power", "expectation"),
}
_TREATMENTS = {
    *("z", "zscore", "norm", "normalised", "normalized", "scaled", "centred", "centered", "raw"),
    *("mean", "avg", "median", "sd", "std", "sum", "log", "rank", "bin", "binary", "class"),
}


def is_identifier(column: str) -> bool:
    """Tell by its name whether a column holds row numbers, ids, folds or raters."""
    parts = words(column)
    return is_index(column) or parts[-1:] == ["id"] or " ".join(parts) in _IDENTIFIERS


def is_person(column: str) -> bool:
    """Tell by its name whether a column says who answered."""
    return " ".join(words(column)).removesuffix(" id") in PEOPLE


def quality_in(column: str) -> str | None:
    """Return what a column is a rating of, such as arousal, if its name says so."""
    return next((word for word in words(column.rstrip("0123456789")) if word in _QUALITIES), None)


def variants_of(name: str, columns: Sequence[str]) -> list[str]:
    """Return the columns that are named like ``price_z`` or ``mean price`` beside ``price``."""
    core = set(words(name)) - _TREATMENTS
    return [column for column in columns if core and set(words(column)) - _TREATMENTS == core]


def find_by_words(columns: Sequence[str], names: Sequence[str]) -> str | None:
    """Return the column with the first of these names that there is, in any punctuation."""
    by_words = {" ".join(words(column)): column for column in reversed(columns)}
    return next((by_words[name] for name in names if name in by_words), None)


def is_index(column: str) -> bool:
    """Tell by its name whether a column numbers the rows."""
    return _INDEX.fullmatch(folded(column)) is not None
