"""Small recordings and traces."""

import numpy as np
import pandas as pd

from tests.media.fakes import write_video

PAGAN = [
    "OriginalName",
    "DatabaseName",
    "Participant",
    "SessionID",
    "Timestamp",
    "VideoTime",
    "Value",
]


def video(path, seconds=4):
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_video(path, np.arange(10 * seconds) / 10)


def session(events, name="doom.mp4", who="ann", entry="P_1", visit="s", end=4020):
    """Log ``(milliseconds, value)`` events as PAGAN does, between its two rows of zero."""
    rows = [(0, 0), *events, *([(end, 0)] if end else [])]
    return pd.DataFrame(
        [
            [f"{name} - {'4.02' if k else '4'}", entry, who, visit, 1682006337460 + k, time, value]
            for k, (time, value) in enumerate(rows)
        ],
        columns=PAGAN,
    )


def telemetry(times, **columns):
    return pd.DataFrame({"timestamp": times, "speed": np.array(times, dtype=float), **columns})
