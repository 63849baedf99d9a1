"""The results of a batch on Amazon Mechanical Turk."""

from crowdfeel.data.exports.export import Export
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table


def adapt(table: Table) -> Export | None:
    if not (table.find("HITId") and table.find("AssignmentStatus")):
        return None
    answers, inputs = table.matches("Answer.*"), table.matches("Input.*")
    return Export(
        table=table,
        tool="Mechanical Turk",
        defaults=Options(rater=table.find("WorkerId"), where=["AssignmentStatus!=Rejected"]),
        bookkeeping=[column for column in table.columns if column not in (*answers, *inputs)],
        answers=answers,
        separators="|",
    )
