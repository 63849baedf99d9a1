"""The responses that Google Forms downloads. A sheet that is linked to a form is a plain table."""

import re
from dataclasses import replace

import numpy as np

from crowdfeel.data.exports.export import Export, numbered
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table

# The headings are in the owner's language, but a time is always like 2024/05/31 4:02:26 PM GMT+2.
_TIMESTAMP = re.compile(r"\d{4}/\d\d/\d\d \d\d?:\d\d:\d\d\s\D+\s[A-Z]{2,5}([-+\u2212][\d:]+)?")
_RESPONSE = "form response"


def adapt(table: Table) -> Export | None:
    if not _TIMESTAMP.fullmatch(str(table.frame.iloc[0, 0])):
        return None
    # A quiz follows each question with its marks.
    marks = [(f"{column} [Score]", f"{column} [Feedback]") for column in table.columns]
    marked = [column for two in marks if all(c in table.frame for c in two) for column in two]
    people = {_RESPONSE: numbered(table, np.arange(1, len(table) + 1))}
    own = filter(None, map(table.find, ("Username", "Total score")))
    return Export(
        table=replace(table, frame=table.frame.drop(columns=marked)).with_columns(people),
        tool="Google Forms",
        defaults=Options(rater=_RESPONSE),
        bookkeeping=[table.columns[0], *own, _RESPONSE],
    )
