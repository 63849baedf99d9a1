"""The trials of a jsPsych experiment, from version 6 on."""

import html
import re
from functools import partial
from typing import Any

import numpy as np

from crowdfeel.data.exports.export import Export, leaves, numbered, unpacked
from crowdfeel.data.files import is_file_name
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table

_SESSION = "jsPsych session"
_BOOKKEEPING = re.compile(
    r"trial_(type|index)|time_elapsed|internal_node_id|plugin_version|rt(_.*)?|success|timeout"
    r"|failed_(images|audio|video)|view_history|question_order|slider_start|start|stimulus_\d+"
)
_SOURCE = re.compile(r"""<(?:img|video|source)\b[^<>]*?\ssrc\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)""")
# Before version 6.3 a key is its code, by which the rating 1 would be 49.
_KEYS = (
    {str(ord(key.upper())): key for key in " 0123456789abcdefghijklmnopqrstuvwxyz"}
    | {str(96 + digit): str(digit) for digit in range(10)}
    | {"13": "enter", "37": "arrowleft", "38": "arrowup", "39": "arrowright", "40": "arrowdown"}
)


def adapt(table: Table) -> Export | None:
    if not {"trial_type", "trial_index", "time_elapsed"} <= set(table.columns):
        return None
    answers: dict[str, Any] = {}
    for column in filter(table.frame.__contains__, ("response", "responses", "button_pressed")):
        answers |= unpacked(table, column, partial(leaves, name=column))
    if "key_press" in table.columns:
        answers["key_press"] = table.mapped("key_press", lambda code: _KEYS.get(code, code), str)
    shown = unpacked(table, "stimulus", _shown) if "stimulus" in table.columns else {}
    # Rows that were sorted or mixed no longer show where a session starts.
    trials = table.numbers("trial_index", missing_ok=True)
    starts = np.diff(trials, prepend=np.inf) < 0
    rater = _SESSION if (trials[starts] == trials[0]).all() else None
    table = table.with_columns(answers | shown | {_SESSION: numbered(table, starts.cumsum())})
    plugins = _plugins(table) if shown and "response" in answers else []
    return Export(
        table=table,
        tool="jsPsych",
        defaults=Options(
            rater=rater,
            # A button under a page of instructions with a picture is no rating of that picture.
            question="trial_type" if plugins[1:] else None,
            score=["response"] if plugins and all("slider" in name for name in plugins) else (),
        ),
        bookkeeping=[*filter(_BOOKKEEPING.fullmatch, table.columns), _SESSION],
        answers=list(answers) or None,
        has_other_trials=True,
    )


def _shown(stimulus: Any) -> dict[str, Any]:
    """Return the file in a page or a list, or ``stimulus_1`` and on if there are several."""
    parts = list(map(str, stimulus)) if isinstance(stimulus, list) else [str(stimulus)]
    tagged = [html.unescape(src.strip("\"'")) for part in parts for src in _SOURCE.findall(part)]
    files: dict[str, str] = {}
    for file in filter(is_file_name, tagged or parts):
        files.setdefault(file.rpartition(".")[0], file)  # A video may come in several formats.
    if len(files) > 1:
        return {"stimulus": ""} | {f"stimulus_{k}": f for k, f in enumerate(files.values(), 1)}
    return {"stimulus": next(iter(files.values()), stimulus)}


def _plugins(table: Table) -> list[str]:
    """Return the kinds of trial in which pictures got a response."""
    is_picture = table.mapped("stimulus", is_file_name, bool)
    is_answered = ~table.is_among("response", ["", "null"])
    return list(table.take(is_picture & is_answered).distinct("trial_type"))
