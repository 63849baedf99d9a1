"""The responses to a Qualtrics survey.

Below the export tags there is a row of wordings and, in a text file, a row of import ids. The
legacy format tags its own columns V1 to V10, and names them in the row of wordings.
"""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np

from crowdfeel.data.exports.export import Export, ticked
from crowdfeel.data.files import is_file_name
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import EmptyTableError

_UNANSWERED = "-99"
_NO_RESPONSE = {
    "Status": (
        *("Survey Preview", "Survey Test", "Spam", "Survey Preview Spam", "Imported Spam"),
        *("Offline Survey Preview", "EX Spam", 1, 2, 8, 9, 12, 17, 40),
    ),
    "DistributionChannel": ("preview", "test"),
}
_BOOKKEEPING = re.compile(
    r"(Start|End|Recorded)Date|Status|IPAddress|Progress|Duration \(in seconds\)|Finished"
    r"|Response(I[dD]|Set)|Recipient\w+|External(Data)?Reference|Name|EmailAddress|UserLanguage"
    r"|Location(Latitude|Longitude|Accuracy)|DistributionChannel|Q_[A-Z]\w{2,}|SC\d+(_\d+)?"
)
# Timers, the order of display, the browser, uploads and what was typed beside "Other".
_BESIDE_A_QUESTION = re.compile(
    r"(?i:[-_] ?((first|last)[ _]click|page[ _]submit|click[ _]count))\b|_DO(\b|_)|^DO-"
    r"|QID\d+_(BROWSER|VERSION|OS|RESOLUTION|FILE_|TEXT_)|[^\W_]_\d+_TEXT\b"
)
# A comma in a choice's own text has a space after it, or parts its thousands.
_BETWEEN_CHOICES = re.compile(r",(?! |\d{3}\b)")
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")


def adapt(table: Table) -> Export | None:
    table = _with_legacy_names(table)
    head, rater = table.take(np.arange(min(2, len(table)))), table.find("ResponseId")
    has_ids = bool(_IMPORT_ID.match(str(head.frame.iloc[-1, 0])))
    if not (has_ids or (rater and table.find("RecordedDate", "ResponseSet"))):
        return None
    date = table.find("RecordedDate", "StartDate", rater) or table.columns[0]
    rows = len(head) if has_ids else int(not re.search(r"\d", head.text(date)[0]))
    # Where exports were joined, the rows of wordings and ids come again.
    table = table.take(~table.frame[date].isin(head.frame[date].iloc[:rows]).to_numpy())
    if len(table) == 0:
        raise EmptyTableError(f"{table.name} has no responses.")
    is_legacy = bool(table.find("ResponseSet"))
    texts = {c: head.text(c)[0] if rows > has_ids else c for c in table.columns}
    ids = {c: head.text(c)[-1] if has_ids else "" for c in table.columns}
    bookkeeping = [
        c
        for c in table.columns
        if (_BOOKKEEPING.fullmatch(c) and "QID" not in ids[c])
        or _BESIDE_A_QUESTION.search(ids[c] if has_ids and not is_legacy else f"{c} {texts[c]}")
    ]
    # Embedded data is worded as it is tagged. It may name the picture that a person was shown.
    asked = [c for c in texts if ("QID" in ids[c] if has_ids else texts[c] != c or is_file_name(c))]
    wordings = {c: _wording(c, texts[c], is_legacy) for c in asked if c not in bookkeeping}
    table, wordings = _with_choices(table, wordings, ids)
    marks = [(c, value) for c in filter(table.find, _NO_RESPONSE) for value in _NO_RESPONSE[c]]
    return Export(
        table=table,
        tool="Qualtrics",
        defaults=Options(rater=rater, where=[f"{c}!={v}" for c, v in marks], missing=[_UNANSWERED]),
        bookkeeping=[*bookkeeping, *(column for column in asked if column not in wordings)],
        answers=list(wordings) if rows else None,
        wordings=wordings,
    )


def _with_legacy_names(table: Table) -> Table:
    """Call the columns V1 to V10 as the row of wordings does, where such a name is free."""
    if list(map(str, table.frame.iloc[0, :2])) != ["ResponseID", "ResponseSet"]:
        return table
    tags = {str(table.frame[tag].iloc[0]): tag for tag in table.matches("V[0-9]*")[:10]}
    names = {tag: name for name, tag in tags.items() if not table.find(name)}
    return replace(table, frame=table.frame.rename(columns=names))


def _wording(tag: str, text: str, is_legacy: bool) -> str:
    """Set a file's name apart from the question, also where a tag such as ``a.jpg_1`` holds it."""
    if is_legacy:
        text = re.sub(r"([?.:!]|\.\w{3,4})-", r"\1 - ", text)
    return f"{file} - {text}" if is_file_name(file := re.sub(r"(_\d+)+$", "", tag)) else text


def _with_choices(
    table: Table, wordings: dict[str, str], ids: dict[str, str]
) -> tuple[Table, dict[str, str]]:
    """List several choices in one cell, whether commas part them or each has a column."""
    boxes: dict[str, dict[str, str]] = defaultdict(dict)
    cells, nothing = {}, {"", "0", _UNANSWERED}
    has_decimal_commas = table.delimiter == ";" or table.decimal_mark == ","
    for column, wording in wordings.items():
        question, _, choice = wording.rpartition(" - ")
        given = set(table.distinct(column)) - nothing
        if question and ("choiceId" in ids[column] or given == {choice}):
            boxes[question][choice] = column
        elif "_TEXT" not in ids[column] and not has_decimal_commas and "," in "".join(given):
            cells[column] = table.mapped(column, lambda c: _BETWEEN_CHOICES.sub(";", c), str)
    for question, columns in boxes.items():
        first, *others = columns.values()
        cells[first] = ticked({k: ~table.is_among(c, nothing) for k, c in columns.items()})
        wordings = {c: w for c, w in wordings.items() if c not in others} | {first: question}
    return table.with_columns(cells), wordings
