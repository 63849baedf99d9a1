"""The results of a pool on Toloka."""

from crowdfeel.data.exports.export import Export
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table


def adapt(table: Table) -> Export | None:
    inputs, answers, known = (
        [column for column in table.columns if column.startswith(prefix)]
        for prefix in ("INPUT:", "OUTPUT:", "GOLDEN:")
    )
    if not (inputs and answers):
        return None
    where = [f"{column}=" for column in known]  # Control and training tasks have a known answer.
    if status := table.find("ASSIGNMENT:status"):
        where += [f"{status}!={value}" for value in ("REJECTED", "SKIPPED", "EXPIRED")]
    if verdict := table.find("ACCEPT:verdict"):
        where.append(f"{verdict}!=-")
    return Export(
        table=table,
        tool="Toloka",
        defaults=Options(rater=table.find("ASSIGNMENT:worker_id"), where=where),
        bookkeeping=[c for c in table.columns if ":" in c and c not in (*inputs, *answers)],
        answers=answers,
    )
