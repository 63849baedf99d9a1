"""Label Studio's exports of choices, ratings and pairwise comparisons.

The CSV and JSON-MIN exports have one row for each annotation, with a column for each control.
The full JSON export nests the annotations in their tasks, and is first brought to that form.
"""

import re
from collections import Counter
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

import pandas as pd

from crowdfeel.data.exports.export import Export, unpacked, varying
from crowdfeel.data.files import UPLOAD_PREFIX, is_file_name
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError
from crowdfeel.names import words

_SIGNATURE = ("annotation_id", "annotator", "lead_time")
_BOOKKEEPING = (*_SIGNATURE, "id", "created_at", "updated_at", "agreement", "was_cancelled")
_KINDS = ("choices", "rating", "number", "selected")
_SIDE = re.compile(r"\b(left|right|first|second|a|b)\b|\d$")
_SERVED = re.compile(r"/data/(?:upload/(?:\d+/)?|local-files/\?d=)(.+)")


def adapt(table: Table) -> Export | None:
    nested = table.find("annotations", "completions")
    controls = None
    if nested and "data" in table.columns and isinstance(table.frame["data"].iloc[0], dict):
        table, controls = _flattened(table, nested)
    elif not set(_SIGNATURE) <= set(table.columns):
        return None
    fields = [c for c in table.columns if c not in _BOOKKEEPING and table.holds(c) is not bytes]
    found = {column: unpacked(table, column, _answer) for column in fields}
    wrapped = [column for column in fields if found[column].keys() & _KINDS]
    table = table.with_columns({column: found[column]["text"] for column in wrapped})
    files = [c for c in fields if any(map(_is_file, table.distinct(c)[:50]))]
    table = table.with_columns({column: _file_names(table, column) for column in files})
    if controls is None:
        # These exports mix the controls with the imported fields, and do not say which is which.
        rest = [column for column in fields if column not in files]
        proven = [*wrapped, *(varying(table, rest, "id") if table.find("id") else ())]
        controls = [column for column in rest if column in proven or len(rest) == 1]
    pairwise = [column for column in wrapped if "selected" in found[column]]
    if not all(_SIDE.search(" ".join(words(column))) for column in files):
        # The columns' order is not the screen's, so only the user knows which field was left.
        sides = {c: table.mapped(c, lambda side: side and f"{side} side", str) for c in pairwise}
        table = table.with_columns(sides)
    where = ["annotation_id!=", *["was_cancelled!=true"] * ("was_cancelled" in table.columns)]
    return Export(
        table=table,
        tool="Label Studio",
        defaults=Options(
            rater="annotator", where=where, winner=pairwise[0] if len(pairwise) == 1 else None
        ),
        bookkeeping=[column for column in table.columns if column in _BOOKKEEPING],
        answers=controls,
    )


def _flattened(table: Table, nested: str) -> tuple[Table, list[str]]:
    """Return a row for each annotation of a full JSON export, and the controls."""
    imported, answered, own, places = [], [], [], []
    for place, (data, notes) in enumerate(table.frame[["data", nested]].to_numpy()):
        try:
            for note in list(notes) or [{}]:
                person, results = note.get("completed_by"), note.get("result") or []
                if isinstance(person, dict):
                    person = person.get("email") or person.get("id")
                is_cancelled = bool(note.get("was_cancelled") or note.get("skipped"))
                own.append((note.get("id", 0) if note else None, person, is_cancelled))
                answers = (r for r in results if _answer(r.get("value")).keys() & _KINDS)
                answered.append({str(result["from_name"]): result["value"] for result in answers})
                imported.append({str(name): cell for name, cell in data.items()})
                places.append(place)
        except (TypeError, KeyError, AttributeError) as error:
            raise InputError(f"{table.place(place)} is no task of Label Studio.") from error
    marks = pd.DataFrame(own, columns=["annotation_id", "annotator", "was_cancelled"])
    controls = pd.DataFrame(answered).rename(columns={c: f"result.{c}" for c in _BOOKKEEPING})
    fields = pd.DataFrame(imported).rename(columns={c: f"data.{c}" for c in (*controls, *marks)})
    frame = pd.concat([fields, controls, marks], axis="columns")
    frame = frame.loc[:, ~frame.columns.duplicated("last")].set_axis(table.frame.index[places])
    return replace(table, frame=frame), list(controls)


def _answer(cell: Any) -> dict[str, Any]:
    """Unwrap ``[{"rating": 4}]`` as its text and its kind. A region's answer is not the item's."""
    value = cell[0] if isinstance(cell, list) and len(cell) == 1 else cell
    if isinstance(value, dict) and len(value) == 1 and value.keys() & _KINDS:
        return {"text": next(iter(value.values()))} | dict.fromkeys(value, "")
    return {"text": cell if isinstance(cell, str) else None}


def _is_file(cell: str) -> bool:
    return bool(_SERVED.search(cell)) or is_file_name(cell)


def _file_names(table: Table, column: str) -> Any:
    """Turn the addresses under which Label Studio serves files back into the files' names."""
    names = {c: unquote(served[1]) for c in table.distinct(column) if (served := _SERVED.search(c))}
    plain = {cell: UPLOAD_PREFIX.sub("", name) for cell, name in names.items()}
    uses = Counter(plain.values())
    # Two uploads of the same name may be different pictures, so they keep their prefixes.
    names |= {cell: name for cell, name in plain.items() if uses[name] == 1}
    return table.mapped(column, lambda cell: names.get(cell, cell), str)
