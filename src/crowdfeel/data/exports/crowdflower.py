"""The full and the aggregated report of CrowdFlower, later called Figure Eight and Appen."""

import re

from crowdfeel.data.exports.export import Export, varying
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table
from crowdfeel.progress import note

_BOOKKEEPING = re.compile(r"_.*|orig__.*|.+(_gold|_gold_reason|:confidence|:variance|:stddev)")


def adapt(table: Table) -> Export | None:
    if not (table.find("_unit_id") and table.find("_worker_id", "_trusted_judgments")):
        return None
    if not (rater := table.find("_worker_id")):
        note(f"{table.name} has one pooled answer for each item. The full report has every vote.")
    rest = [column for column in table.columns if not _BOOKKEEPING.fullmatch(column)]
    differing = varying(table, rest, "_unit_id")
    asked = [c for c in rest if table.find(f"{c}_gold", f"{c}:confidence", f"{c}:variance")]
    marks = filter(table.find, ("_tainted", "_golden"))
    return Export(
        table=table,
        tool="CrowdFlower",
        defaults=Options(rater=rater, where=[f"{mark}!=true" for mark in marks]),
        bookkeeping=[column for column in table.columns if column not in rest],
        answers=[column for column in rest if column in (*asked, *differing)],
        separators="\n|",
    )
