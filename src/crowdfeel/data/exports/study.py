"""A study that `crowdfeel collect` runs, as the tidy table."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from crowdfeel.data.exports.export import Export
from crowdfeel.data.judgements import TIED, tidy
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.progress import note
from crowdfeel.study.design import SECOND, TIE
from crowdfeel.study.items import found_again
from crowdfeel.study.storage import ANSWERED, Study, Task, read_study

ROLES = ("item", "rater", "question", "count")


def adapt(folder: Path, options: Options) -> Export:
    """Read the answers that count. With ``media``, the files are taken by their names alone."""
    study = read_study(folder)
    if options.media is None:
        items = found_again(study)
        # Without any of its files, as on another computer, a study can still be inspected.
        if any(study.file_of(item).exists() for item in items):
            study.items = items
    return as_export(study)


def as_export(study: Study) -> Export:
    _note_what_is_left_out(study)
    rows = [
        {"item": study.items[task.item].name, "rater": study.people[task.person].name} | row
        for task in filter(study.is_counted, study.tasks)
        for row in _rows(study, task)
    ]
    if not rows:
        raise InputError(f"The study {study.folder} has no answers that count yet.")
    design = study.design
    frame = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1)).assign(count=1)
    files = {item.name: study.file_of(item) for item in study.items if not item.is_gone}
    table = Table(tidy(frame), str(study.folder), study.media_folder, files=files)
    # The page lets through nothing but answers, so no value is a code for none.
    defaults = Options.of(**{role: role for role in ROLES}, missing="none")
    export = Export(table=table, tool="crowdfeel collect", bookkeeping=table.columns[1:])
    if design.kind == "pairs":
        table = table.with_columns({"tie": table.text("answer")})
        defaults = replace(defaults, item=None, winner="item", loser="other")
        return replace(export, table=table, defaults=defaults)
    if design.kind == "choices":
        defaults = replace(defaults, labels=["answer", *design.choices])
        if design.multiple:
            defaults = replace(defaults, votes="ticks", question="none", count="none")
        return replace(export, answers=["answer"], defaults=defaults)
    defaults = replace(defaults, score=["answer"])
    if design.kind == "scale":
        return replace(export, defaults=defaults)
    return replace(export, defaults=replace(defaults, time="time"), traces="relative")


def _rows(study: Study, task: Task) -> Iterator[dict[str, Any]]:
    design, answer = study.design, task.answer or []
    asked = {"question": design.questions[0].name}
    if design.kind == "scale":
        for question, rating in zip(design.questions, answer, strict=True):
            yield {"question": question.name, "answer": rating}
    elif design.kind == "choices":
        labels = [design.choices[place] for place in answer]
        yield asked | {"answer": json.dumps(labels) if design.multiple else labels[0]}
    elif design.kind == "pairs":
        names = [study.items[item].name for item in task.items]
        item, other = reversed(names) if answer == [SECOND] else names
        yield asked | {"item": item, "other": other, "answer": TIED if answer == [TIE] else ""}
    else:
        yield from (asked | {"time": time, "answer": level} for time, level in answer[:-1])
        yield asked | {"time": answer[-1][0], "answer": None}


def _note_what_is_left_out(study: Study) -> None:
    if people := [person.name for person in study.people if person.is_left_out]:
        note(f"Left out the answers of {first_few(people)}, as the study's owner chose.")
    judged = {item for task in study.tasks if task.state == ANSWERED for item in task.items}
    if gone := [item.name for item in study.items if item.is_gone and item.id in judged]:
        note(
            f"Left out the answers on {counted(len(gone), 'file')} removed or changed since: "
            f"{first_few(gone)}. They count again once the files are back as they were."
        )
