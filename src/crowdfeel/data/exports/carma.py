"""CARMA and DARMA, which write their settings, a header, a rule and then the ratings."""

from crowdfeel.data.exports.export import Export
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table
from crowdfeel.data.tables.tidying import RULE


def adapt(table: Table) -> Export | None:
    if len(table) < 2 or len(table.columns) < 2 or str(table.frame.iloc[0, 0]) != RULE:
        return None
    time, *axes = table.columns[:3]  # DARMA's fourth column is its button.
    return Export(
        table=table.take(table.text(time) != RULE),
        tool="CARMA" if len(axes) == 1 else "DARMA",
        defaults=Options(time=time, score=axes),
        traces="absolute",
    )
