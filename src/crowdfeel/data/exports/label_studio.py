"""Label Studio's exports of image choices and ratings, made into plain long tables.

The CSV and JSON-MIN exports have one row for each annotation, with a column for each control.
The full JSON export nests the annotations in their tasks, and is first brought to that form.
"""

import json
import re
from collections import Counter
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import pandas as pd

from crowdfeel.data.exports.export import Export
from crowdfeel.data.files import UPLOAD_PREFIX
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table

_BOOKKEEPING = ("id", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")


def adapt(table: Table) -> Export | None:
    answers = None
    if {"annotations", "data"} <= set(table.columns) and isinstance(
        table.frame["data"].iloc[0], dict
    ):
        table, answers = _flattened(table)
    elif not {"annotation_id", "annotator"} <= set(table.columns):
        return None
    texts = [column for column in table.columns if table.frame[column].dtype.kind == "O"]
    cells = {c: _file_names(table.frame[c].astype(object).map(_answer)) for c in texts}
    return Export(
        table=table.with_columns(cells),
        tool="Label Studio",
        defaults=Options(rater="annotator"),
        bookkeeping=[*_BOOKKEEPING, "annotator"],
        answers=answers,
    )


def _flattened(table: Table) -> tuple[Table, list[str]]:
    """Return a row for each annotation of a full JSON export, and the controls."""
    rows, numbers, controls = [], [], dict[str, Any]()
    for number, task in table.frame.iterrows():
        given = [note for note in task["annotations"] if not note.get("was_cancelled")]
        for annotation in given or [{}]:
            person = annotation.get("completed_by")
            if isinstance(person, dict):
                person = person.get("email") or person.get("id")
            answers = {
                result["from_name"]: result["value"]
                for result in annotation.get("result", [])
                if result.get("type") in ("choices", "rating", "number")
            }
            controls |= answers
            numbers.append(number)
            rows.append(task["data"] | answers | {"annotator": person})
    return replace(table, frame=pd.DataFrame(rows, numbers)), list(controls)


def _answer(cell: Any) -> Any:
    """Unwrap ``[{"rating": 4}]`` or ``{"choices": ["Joy", "Awe"]}``, as an object or as text."""
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        try:
            cell = json.loads(cell)
        except json.JSONDecodeError:
            return cell
    if isinstance(cell, list) and len(cell) == 1:
        return _answer(cell[0])
    if isinstance(cell, dict):
        return _answer(cell.get("choices", cell.get("rating", cell.get("number"))))
    return ";".join(map(str, cell)) if isinstance(cell, list) else cell


def _file_names(cells: pd.Series) -> pd.Series:
    """Turn the addresses under which Label Studio serves files back into the files' names."""
    names = {}
    for cell in {cell for cell in cells if isinstance(cell, str)}:
        if served := re.search(r"/data/(?:upload/(?:\d+/)?|local-files/\?d=)(.+)", cell):
            names[cell] = unquote(served[1])
    plain = {cell: UPLOAD_PREFIX.sub("", name) for cell, name in names.items()}
    uses = Counter(plain.values())
    # Two uploads of the same name may be different pictures, so they keep their prefixes.
    names |= {cell: name for cell, name in plain.items() if uses[name] == 1}
    return cells.map(lambda cell: names.get(cell, cell) if isinstance(cell, str) else cell)
