"""The export of PAGAN, for its RankTrace, GTrace and BTrace tools.

A row is written when the annotator moves, and one with the value 0 at each end of the video.
"""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints, Names
from crowdfeel.data.exports.export import Export
from crowdfeel.data.files import stem
from crowdfeel.data.options import Options
from crowdfeel.data.tables.clocks import TIME_DECIMALS
from crowdfeel.data.tables.table import Table
from crowdfeel.names import words

# PAGAN adds the video's length as the browser saw it, which changes while the video loads.
_LENGTH = re.compile(r"\s+-\s+(\d+([.,]\d+)?|NaN|Infinity)$")
_REWIND_SECONDS = 1.0


def adapt(table: Table) -> Export | None:
    """Return each session as a plain trace, which an empty value ends."""
    names, logged = _find(table, "OriginalName"), _find(table, "Timestamp")
    # A user's own table could have video_time and value.
    is_signed = "VideoTime" in table.columns or (names and _find(table, "VideoTime"))
    if not (is_signed and _find(table, "Value")):
        return None
    file = stem(table.name)
    events = pd.DataFrame(
        {
            "OriginalName": _videos(table, names) if names else file,
            "DatabaseName": _text(table, "DatabaseName", ""),
            "Participant": _text(table, "Participant", file),
            "SessionID": _text(table, "SessionID", ""),
            "VideoTime (s)": _seconds(table),
            "Value": table.numbers("Value"),
            "Timestamp": table.numbers(logged) if logged else 0,
        },
        index=table.frame.index,
    )
    video, entry, annotator, _, time, value, _ = events.columns
    events[video] = _told_apart(events[video], events[entry])
    # Rows reach the server out of order, so the file's own order means little.
    events = events.sort_values(["Timestamp", time], kind="stable")
    times, values = events[time].to_numpy(), events[value].to_numpy(copy=True)
    by_session = events.groupby([*events][:4]).indices.values()
    sessions = [rows[_last_pass(times[rows])] for rows in by_session]
    are_steps = all(_is_binary(values[rows]) for rows in sessions)
    for rows in sessions:
        values[rows] = values[rows].cumsum() if are_steps else values[rows]
        values[rows[-1]] = np.nan  # The last row only marks the end: its 0 is no rating.
    lasts = np.concatenate([rows[np.diff(times[rows], append=np.inf) > 0] for rows in sessions])
    sole = [file] if events[video].nunique() == 1 else []
    entries = events.groupby(video)[entry].unique()
    return Export(
        table=replace(table, frame=events.assign(Value=values).iloc[lasts]),
        tool="PAGAN",
        defaults=Options(item=video if names else None, rater=annotator, time=time, score=[value]),
        bookkeeping=list(events),
        traces="relative",
        aliases={name: [*filter(None, own), *sole] for name, own in entries.items()},
    )


def _find(table: Table, name: str) -> str | None:
    """Allow for the spellings that R and spreadsheets give a heading."""
    return table.find(name, *(sign.join(words(name)) for sign in " _."))


def _text(table: Table, name: str, default: str) -> Names | str:
    return table.text(column) if (column := _find(table, name)) else default


def _seconds(table: Table) -> Floats:
    column = str(_find(table, "VideoTime"))
    milliseconds = table.numbers(column)
    if milliseconds.max() < 1000:
        table.refuse(milliseconds % 1 != 0, column, "PAGAN counts whole milliseconds")
    return (milliseconds / 1000).round(TIME_DECIMALS)


def _videos(table: Table, column: str) -> Names:
    spelled = table.with_columns({column: table.names(column)})
    return spelled.mapped(column, lambda name: html.unescape(_LENGTH.sub("", name)))


def _told_apart(videos: pd.Series, entries: pd.Series) -> pd.Series:
    """Add the entry to a name that one project gives to several videos."""
    project = entries.str.replace("_?[^_]*$", "", regex=True)
    is_shared = entries.groupby([videos, project]).transform("nunique") > 1
    is_shared &= project != ""
    return videos.mask(is_shared, videos + " (" + entries + ")")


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
