"""What survey tools and crowd platforms add to their exports."""

from dataclasses import replace

from crowdfeel.data.tables.table import Table
from crowdfeel.errors import counted
from crowdfeel.progress import log


def tidy_survey(table: Table) -> Table:
    """Give Qualtrics' three header rows one name, and drop what Mechanical Turk marks rejected."""
    if len(table) > 2 and str(table.frame.iloc[1, 0]).startswith('{"ImportId"'):
        questions = table.frame.iloc[0]
        names = [f"{name}: {questions[name]}" if name[0] == "Q" else name for name in table.columns]
        table = replace(table, frame=table.frame.iloc[2:].set_axis(names, axis="columns"))
    if "AssignmentStatus" in table.columns:
        is_rejected = table.text("AssignmentStatus") == "Rejected"
        if 0 < (rejected := int(is_rejected.sum())) < len(table):
            log.warning(f"{table.name}: left out {counted(rejected, 'rejected assignment')}.")
            table = table.take(~is_rejected)
    return table
