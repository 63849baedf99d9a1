"""The column that keeps rows together in a split, where the user has named none."""

import re
from collections.abc import Collection

import pandas as pd

from crowdfeel.arrays import Names
from crowdfeel.data.duplicates import tells_items_apart
from crowdfeel.data.tables.table import Table
from crowdfeel.names import words

_NAMES = ("player", "participant", "subject", "actor", "speaker", "session", "clip", "video")
_LEAST_GROUPS = 5


def evident_group(table: Table, taken: Collection[str | None]) -> str | None:
    """Return a column such as ``player`` or ``[control]clip_id``, if its values have many rows."""
    named = {_subject(c): c for c in table.columns if c not in taken and table.holds(c) is str}
    for column in filter(None, map(named.get, _NAMES)):
        distinct = pd.unique(table.text(column))
        if "" not in distinct and _LEAST_GROUPS <= len(distinct) <= len(table) / 2:
            return column
    return None


def share_rows(people: Names, features: pd.DataFrame) -> bool:
    """Tell raters from players: most of their rows are the same items as somebody else's."""
    rows = pd.util.hash_pandas_object(features, index=False).to_numpy()
    is_shared = pd.Series(people).groupby(rows).transform("nunique") > 1
    return bool(is_shared.mean() > 0.5) and tells_items_apart(rows)


def names_groups(column: str) -> bool:
    """Tell by its name whether a column says whose a row is, or of which recording."""
    return _subject(column) in _NAMES


def _subject(column: str) -> str:
    return " ".join(words(re.sub(r"^\[.*\]", "", column))).removesuffix(" id")
