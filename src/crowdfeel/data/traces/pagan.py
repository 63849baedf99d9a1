"""The export of PAGAN, for its RankTrace, GTrace and BTrace tools.

A row is written when the annotator moves, and one with the value 0 at each end of the video.
"""

import html
import re

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints, Names
from crowdfeel.data.items.matching import stem
from crowdfeel.data.tables.clocks import TIME_DECIMALS
from crowdfeel.data.tables.headings import find_by_words
from crowdfeel.data.tables.table import Table
from crowdfeel.data.traces.trace import Trace
from crowdfeel.names import words

# PAGAN adds the video's length as the browser saw it, which changes while the video loads.
_LENGTH = re.compile(r"\s+-\s+(\d+([.,]\d+)?|NaN|Infinity)$")
_REWIND_SECONDS = 1.0


def is_pagan(table: Table) -> bool:
    """Tell a PAGAN export by its columns."""
    return bool(_find(table, "VideoTime") and _find(table, "Value"))


def read_pagan(table: Table) -> list[Trace]:
    """Return a trace for each session, including those that were abandoned at once."""
    file = stem(table.name)
    names, logged = _find(table, "OriginalName"), _find(table, "Timestamp")
    events = pd.DataFrame(
        {
            "video": _videos(table.names(names)) if names else file,
            "entry": _text(table, "DatabaseName", ""),
            "annotator": _text(table, "Participant", file),
            "session": _text(table, "SessionID", ""),
            "time": _seconds(table),
            "value": table.numbers("Value"),
            "logged": table.numbers(logged) if logged else 0,
        }
    )
    events["video"] = _told_apart(events)
    # Rows reach the server out of order, so the file's own order means little.
    events = events.sort_values(["logged", "time"], kind="stable")
    by_session = events.groupby(["video", "entry", "annotator", "session"])
    sessions = {key: rows.iloc[_last_pass(rows["time"].to_numpy())] for key, rows in by_session}
    values = {key: rows["value"].to_numpy() for key, rows in sessions.items()}
    if all(map(_is_binary, values.values())):
        values = {key: np.cumsum(steps) for key, steps in values.items()}

    sole = (file,) if events["video"].nunique() == 1 else ()
    traces = []
    for key, rows in sessions.items():
        video, entry, annotator, _ = key
        times = rows["time"].to_numpy()
        # The last row only marks the end: its 0 is no rating.
        lasts = np.diff(times) > 0
        traces.append(
            Trace(
                file=table.name,
                names=tuple(filter(None, (video, entry, *sole))),
                annotator=annotator,
                edges=np.append(times[:-1][lasts], times[-1]),
                values=values[key][:-1][lasts],
                is_relative=True,
                is_named=bool(names),
            )
        )
    return traces


def _find(table: Table, name: str) -> str | None:
    return table.find(name) or find_by_words(table.columns, [" ".join(words(name))])


def _text(table: Table, name: str, default: str) -> Names | str:
    return table.text(column) if (column := _find(table, name)) else default


def _seconds(table: Table) -> Floats:
    column = str(_find(table, "VideoTime"))
    milliseconds = table.numbers(column)
    if milliseconds.max() < 1000:
        table.refuse(milliseconds % 1 != 0, column, "PAGAN counts whole milliseconds")
    return (milliseconds / 1000).round(TIME_DECIMALS)


def _videos(original_names: Names) -> Names:
    codes, names = pd.factorize(original_names)
    return np.array([html.unescape(_LENGTH.sub("", name)) for name in names], dtype=object)[codes]


def _told_apart(events: pd.DataFrame) -> pd.Series:
    """Add the entry to a name that one project gives to several videos."""
    project = events["entry"].str.rpartition("_")[0]
    is_shared = events.groupby([events["video"], project])["entry"].transform("nunique") > 1
    is_shared &= project != ""
    return events["video"].mask(is_shared, events["video"] + " (" + events["entry"] + ")")


def _last_pass(times: Floats) -> Ints:
    """Put the rows in order of time. Where the video was rewound, the later pass counts."""
    kept = np.empty(0, dtype=int)
    rewinds = np.flatnonzero(np.diff(times) < -_REWIND_SECONDS) + 1
    for rows in np.split(np.arange(len(times)), rewinds):
        is_redone = (times[kept] >= times[rows].min()) & (times[kept] <= times[rows].max())
        kept = np.concatenate([kept[~is_redone], rows])
    return kept[np.argsort(times[kept], kind="stable")]


def _is_binary(values: Floats) -> bool:
    """Tell BTrace, which logs each step up or down, where the others log the level reached."""
    return bool(values[0] == 0 and (np.abs(values[1:-1]) == 1).all())
