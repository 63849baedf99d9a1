"""The results of a batch on Amazon Mechanical Turk."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from crowdfeel.arrays import Flags
from crowdfeel.data.exports.export import Export, leaves, ticked, unpacked
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table

_FORM = "Answer.taskAnswers"


def adapt(table: Table) -> Export | None:
    if not (table.find("HITId") and table.find("AssignmentStatus")):
        return None
    if _FORM in table.columns:
        fields = unpacked(table, _FORM, _fields)
        if _FORM in fields:
            table.refuse(np.asarray(fields[_FORM] != ""), _FORM, "a form's JSON is needed")
        table = replace(table, frame=table.frame.drop(columns=_FORM)).with_columns(fields)
    table, boxes = _with_choices(table)
    answers = [column for column in table.matches("Answer.*") if column not in boxes]
    inputs, where = table.matches("Input.*"), ["AssignmentStatus!=Rejected"]
    if table.find("Reject"):  # Where the requester writes a reason, before uploading the file.
        where.append("Reject=")
    return Export(
        table=table,
        tool="Mechanical Turk",
        defaults=Options(rater=table.find("WorkerId"), where=where, missing=["{}"]),
        bookkeeping=[column for column in table.columns if column not in (*answers, *inputs)],
        answers=answers,
        separators="|",
    )


def _fields(form: Any) -> dict[str, Any]:
    """Name a crowd-form's fields as the results do that have a column for each."""
    if isinstance(form, list) and len(form) == 1 and isinstance(form[0], dict):
        return leaves(form[0], "Answer")
    return {_FORM: form} if form else {}


def _with_choices(table: Table) -> tuple[Table, list[str]]:
    """Join the true-or-false columns ``Answer.NAME.VALUE`` of each question, and list them."""
    questions: dict[str, dict[str, str]] = defaultdict(dict)
    for column in table.matches("Answer.*.*"):
        _, name, value = column.split(".", 2) if column.count(".") > 1 else ("", "", "")
        if name and table.is_among(column, ["true", "false", ""]).all():
            # The buttons of a crowd-radio-group each have a name, and often no value of their own.
            question, choice = ("choice", name) if value in ("on", name) else (name, value)
            questions[f"Answer.{question}"][choice] = column
    joined, boxes = {}, list[str]()
    for question, columns in questions.items():
        ticks: dict[str, Flags] = {k: table.is_among(c, ["true"]) for k, c in columns.items()}
        is_one_question = all(c.startswith(f"{question}.") for c in columns.values())
        if not table.find(question) and (is_one_question or np.max(sum(ticks.values())) == 1):
            joined[question] = ticked(ticks)
            boxes += columns.values()
    return table.with_columns(joined), boxes
