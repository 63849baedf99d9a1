"""The responses to a Qualtrics survey."""

from dataclasses import replace

from crowdfeel.data.exports.export import Export
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table


def adapt(table: Table) -> Export | None:
    if len(table) < 3 or not str(table.frame.iloc[1, 0]).startswith('{"ImportId"'):
        return None
    texts, ids = table.frame.iloc[0], table.frame.iloc[1]
    names = {c: f"{c}: {texts[c]}" for c in table.columns if "QID" in ids[c]}
    where = [f"DistributionChannel!={channel}" for channel in ("preview", "test")]
    return Export(
        table=replace(table, frame=table.frame.iloc[2:].rename(columns=names)),
        tool="Qualtrics",
        defaults=Options(
            rater=table.find("ResponseId"),
            where=where * bool(table.find("DistributionChannel")),
            missing=["-99"],
        ),
        bookkeeping=[column for column in table.columns if column not in names],
        answers=list(names.values()),
        wordings={name: texts[column] for column, name in names.items()},
    )
