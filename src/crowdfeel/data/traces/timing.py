"""Checking that traces and their recordings keep the same time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from crowdfeel.data.tables.clocks import TIME_DECIMALS
from crowdfeel.data.traces.matching import Matched
from crowdfeel.data.traces.recordings import Log, Video
from crowdfeel.data.traces.trace import Trace
from crowdfeel.errors import InputError, first_few
from crowdfeel.progress import log


def on_one_clock(matched: Matched) -> Matched:
    """Turn milliseconds that were not marked as such into seconds, and refuse other misfits."""
    unmarked = {
        trace
        for recording, traces in matched.items()
        for trace in traces
        if not trace.has_unit and _is_thousandfold(trace.last_time, recording.span[1])
    }
    if unmarked:
        files = first_few(sorted({trace.file for trace in unmarked}))
        log.warning("Took the times in %s as milliseconds, since they then fit.", files)
        matched = {
            r: [_in_seconds(t) if t in unmarked else t for t in own] for r, own in matched.items()
        }
    for recording, traces in matched.items():
        if isinstance(recording, Video):
            _check_inside(traces, recording)
    logs = {r: traces for r, traces in matched.items() if isinstance(r, Log)}
    if not (lasting := [r for r in logs if r.span[1] > 0]):
        return matched

    # One abandoned trace must not decide for a whole table, so the typical recording does.
    ends = {r: max(trace.last_time for trace in traces) for r, traces in logs.items()}
    typical = sorted(lasting, key=lambda r: ends[r] / r.span[1])[len(lasting) // 2]
    if not typical.has_unit and _is_thousandfold(typical.span[1], ends[typical]):
        log.warning("Took the times of the rows as milliseconds, since they then fit the traces.")
        return {_rows_in_seconds(recording): traces for recording, traces in logs.items()}
    has_units = all(trace.has_unit for trace in logs[typical])
    if (not typical.has_unit and typical.span[1] > 10 * ends[typical]) or (
        not has_units and ends[typical] > 10 * typical.span[1]
    ):
        raise InputError(
            f"The rows of {typical.name!r} run to {typical.span[1]:g} and its traces to "
            f"{ends[typical]:g}, so they do not seem to count the same thing. Times must count "
            "from the start of the recording, and not in frames. If they do, end the names of "
            "the time columns in _s or _ms."
        )
    return matched


def _is_thousandfold(longer: float, shorter: float) -> bool:
    """Allow for one clock stopping early, but not so far as to take in a count of frames."""
    return 200 * shorter < longer < 5000 * shorter


def _in_seconds(trace: Trace) -> Trace:
    return replace(trace, edges=(trace.edges / 1000).round(TIME_DECIMALS), has_unit=True)


def _rows_in_seconds(recording: Log) -> Log:
    times = np.round(recording.times / 1000, TIME_DECIMALS)
    columns = replace(recording.rows.columns, in_milliseconds=True)
    rows = replace(recording.rows, times=times, columns=columns)
    return replace(recording, rows=rows, has_unit=True)


def _check_inside(traces: Sequence[Trace], video: Video) -> None:
    length = video.span[1]
    # Players and containers disagree a little on where a video ends.
    limit = length + max(1.0, 0.02 * length)
    for trace in traces:
        if trace.last_time > limit:
            raise InputError(
                f"{trace.file}: the trace by {trace.annotator!r} runs to {trace.last_time:g} s, "
                f"outside the video {video.name}, which ends at {length:g} s. Check that it is "
                "the right video, and that the times count seconds from its start."
            )
