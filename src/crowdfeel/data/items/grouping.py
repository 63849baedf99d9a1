"""The column that keeps rows together in a split, where the user has named none."""

import re
from collections.abc import Collection

import pandas as pd

from crowdfeel.data.tables.headings import words
from crowdfeel.data.tables.table import Table

_NAMES = ("player", "participant", "subject", "actor", "speaker", "session", "clip", "video")
_LEAST_GROUPS = 5


def evident_group(table: Table, taken: Collection[str]) -> str | None:
    """Return a column such as ``player`` or ``[control]clip_id``, if its values have many rows."""
    named = {
        " ".join(words(re.sub(r"^\[.*\]", "", column))).removesuffix(" id"): column
        for column in table.columns
        if column not in taken and table.holds(column) is str
    }
    for column in filter(None, map(named.get, _NAMES)):
        distinct = pd.unique(table.text(column))
        if "" not in distinct and _LEAST_GROUPS <= len(distinct) <= len(table) / 2:
            return column
    return None
