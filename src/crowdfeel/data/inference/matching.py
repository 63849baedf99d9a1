"""Which recording each trace belongs to, and whether the two keep the same time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from crowdfeel.data.files import NameIndex
from crowdfeel.data.tables.clocks import TIME_DECIMALS
from crowdfeel.data.traces.recordings import Log, Recording, Video
from crowdfeel.data.traces.trace import Trace
from crowdfeel.errors import InputError, first_few
from crowdfeel.progress import note

Matched: TypeAlias = dict[Recording, list[Trace]]

_MAP_IT = "Say which is which with --recording NAME=FILE"


def match(
    traces: Sequence[Trace],
    recordings: Sequence[Recording],
    mapping: Mapping[str, str],
    needs_all: bool,
) -> Matched:
    """Give each recording its traces: as ``mapping`` says, by name, or for want of any other.

    Args:
        needs_all: Whether a trace without a recording is an error rather than a note.
    """
    finder = _Finder(recordings)
    mapped = _mapped(traces, mapping, finder)
    owners = [mapped.get(k) or finder.first_of(trace.names) for k, trace in enumerate(traces)]
    if not any(owners) and len(recordings) == 1 and _of_one_recording(traces):
        note(f"Took the traces of {first_few(_names(traces))} to be of {recordings[0].name}.")
        owners = [recordings[0]] * len(traces)

    own: Matched = defaultdict(list)
    for trace, owner in zip(traces, owners, strict=True):
        if owner:
            own[owner].append(trace)
    lost = _names([trace for trace, owner in zip(traces, owners, strict=True) if not owner])
    if lost and (needs_all or not own):
        raise InputError(
            f"The traces of {first_few(lost)} match no recording among "
            f"{first_few([recording.name for recording in recordings])}. {_MAP_IT}"
            + (", or give the videos as LABELS to use only theirs." if own else ".")
        )
    if lost:
        note(f"Left out the traces of {first_few(lost)}, which match no recording.")
    if not needs_all and (untraced := [r.name for r in recordings if r not in own]):
        note(f"Left out the recordings without a trace: {first_few(untraced)}.")
    return {r: _renamed(own[r], r.name) for r in recordings if r in own}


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
        note(f"Took the times in {files} as milliseconds, since they then fit.")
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
        note("Took the times of the rows as milliseconds, since they then fit the traces.")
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


class _Finder:
    """Finds a recording by its name, whatever its extension, or a video by its path."""

    def __init__(self, recordings: Sequence[Recording]) -> None:
        self.recordings = recordings
        self.names = NameIndex((recording.name, recording) for recording in recordings)
        self.videos = {r.path.resolve(): r for r in recordings if isinstance(r, Video)}

    def first_of(self, names: Sequence[str]) -> Recording | None:
        for name in names:
            fits = self.names.find_any_format(name)
            if len(fits) > 1:
                candidates = first_few([recording.name for recording in fits])
                raise InputError(f"{name!r} could be any of {candidates}. {_MAP_IT}.")
            if fits:
                return fits[0]
        return None

    def named(self, file: str) -> Recording:
        if found := self.videos.get(Path(file).expanduser().resolve()) or self.first_of([file]):
            return found
        raise InputError(
            f"--recording names {file!r}, which is not among the recordings: "
            f"{first_few([recording.name for recording in self.recordings])}."
        )


def _mapped(
    traces: Sequence[Trace], mapping: Mapping[str, str], finder: _Finder
) -> dict[int, Recording]:
    index = NameIndex((name, k) for k, trace in enumerate(traces) for name in trace.names)
    mapped: dict[int, Recording] = {}
    for name, file in mapping.items():
        if not (places := index.find(name)):
            known = _names(traces)
            raise InputError(
                f"--recording names {name!r}, but the traces are of {first_few(known)}."
            )
        mapped |= dict.fromkeys(places, finder.named(file))
    return mapped


def _names(traces: Sequence[Trace]) -> list[str]:
    return list(dict.fromkeys(trace.recording for trace in traces))


def _of_one_recording(traces: Sequence[Trace]) -> bool:
    """Tell whether all traces give one name, or are files of one annotator each that give none."""
    is_file_each = len({trace.file for trace in traces}) == len(traces)
    is_nameless = not any(trace.is_named for trace in traces)
    return len(_names(traces)) == 1 or (is_file_each and is_nameless)


def _renamed(traces: Sequence[Trace], recording: str) -> list[Trace]:
    """Name the traces after their recording, and tell apart files with a column ``value`` each."""
    files = defaultdict(set)
    for trace in traces:
        if not trace.is_named:
            files[trace.annotator].add(trace.file)

    def annotator(trace: Trace) -> str:
        is_shared = len(files[trace.annotator]) > 1
        return f"{trace.annotator} in {trace.file}" if is_shared else trace.annotator

    return [replace(trace, names=(recording,), annotator=annotator(trace)) for trace in traces]


def _is_thousandfold(longer: float, shorter: float) -> bool:
    """Allow for one clock stopping early, but not so far as to take in a count of frames."""
    return 200 * shorter < longer < 5000 * shorter


def _in_seconds(trace: Trace) -> Trace:
    return replace(trace, edges=(trace.edges / 1000).round(TIME_DECIMALS), has_unit=True)


def _rows_in_seconds(recording: Log) -> Log:
    times = np.round(recording.times / 1000, TIME_DECIMALS)
    layout = replace(recording.rows.layout, in_milliseconds=True)
    rows = replace(recording.rows, times=times, layout=layout)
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
