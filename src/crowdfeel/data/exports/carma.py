"""CARMA and DARMA, which write their settings, a header, a rule and then the ratings.

Early versions of CARMA repeat the settings in every row instead.
"""

import numpy as np

from crowdfeel.data.exports.export import Export
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table
from crowdfeel.data.tables.tidying import RULE

_EARLY = {"Filename", "Lower Label", "Upper Label", "Number of Steps", "Second", "Rating"}


def adapt(table: Table) -> Export | None:
    if set(table.columns) >= _EARLY:
        item, time, axes = "Filename", "Second", ["Rating"]
    elif len(table) > 1 and len(table.columns) > 1 and str(table.frame.iloc[0, 0]) == RULE:
        item, (time, *axes) = None, table.columns[:3]  # DARMA's fourth column is its button.
        table = table.take(np.arange(1, len(table)))
    else:
        return None
    # A rating is the mean of the stretch that ends at its time, and a trace's value starts there.
    ends = table.numbers(time)
    stretch = np.diff(np.unique(np.append(ends, 0)))[:2].min(initial=abs(ends.min()))
    return Export(
        table=table.with_columns({time: ends - stretch}),
        tool="CARMA" if len(axes) == 1 else "DARMA",
        defaults=Options(item=item, time=time, score=axes),
        bookkeeping=[column for column in table.columns if column not in (item, time, *axes)],
        traces="absolute",
    )
