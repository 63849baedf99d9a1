"""From the files that a user names to traces and the recordings that they go with."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from crowdfeel.data.dataset import Rankings
from crowdfeel.data.items.reading import ItemOptions
from crowdfeel.data.tables.reading import Source, as_folder, is_video_file, tables_in
from crowdfeel.data.tables.table import Table
from crowdfeel.data.traces.joining import TraceOptions, join
from crowdfeel.data.traces.pagan import is_pagan, read_pagan
from crowdfeel.data.traces.plain import read_plain, recording_column
from crowdfeel.data.traces.recordings import Recording, Video, find_videos, recordings_in
from crowdfeel.data.traces.trace import Trace
from crowdfeel.errors import InputError, first_few


def read_traced(
    source: Source,
    files: Sequence[Source] | None,
    items: ItemOptions,
    options: TraceOptions,
    *,
    score: str | None,
    rater: str | None,
) -> Rankings:
    """Read the recordings in ``source`` and the traces in ``files``, and join them.

    Without ``files``, ``source`` holds the traces and the videos are in ``items.media``.
    """
    tables = [table for file in files or [source] for table in tables_in(file)]
    traces = [trace for table in tables for trace in _traces_in(table, items, score, rater)]
    qualities = sorted({trace.quality for trace in traces if trace.quality})
    if len(qualities) > 1:
        raise InputError(
            f"The traces rate different things: {first_few(qualities)}. Choose one with --score."
        )

    recordings: Sequence[Recording]
    if not files or is_video_file(source) or (as_folder(source) and not items.features):
        _check_needs_no_table(items, tables[0])
        recordings = _videos(
            Path(str(source) if files else items.media or tables[0].folder), options
        )
    else:
        traced = {name for trace in traces for name in trace.names}
        traced |= set(map(str, options.recordings.values()))
        trace_files = {table.name for table in tables} if as_folder(source) else set()
        logs = [table for table in tables_in(source) if table.name not in trace_files]
        if items.time and not any(table.find(items.time) for table in [*logs, *tables]):
            raise logs[0].lacks(items.time)
        aware = replace(items, answers=qualities, guesses_group=False)
        recordings = [found for table in logs for found in recordings_in(table, aware, traced)]
        _check_distinct(recordings)

    rankings = join(traces, recordings, options, needs_all=not files)
    return replace(
        rankings,
        quality=qualities[0] if qualities else score,
        within_groups=rankings.within_groups or items.within_groups,
    )


def _traces_in(
    table: Table, items: ItemOptions, score: str | None, rater: str | None
) -> list[Trace]:
    if is_pagan(table):
        return read_pagan(table)
    if traces := read_plain(table, items, score=score, rater=rater):
        return traces
    raise InputError(f"{table.name} has times but no ratings.")


def _check_needs_no_table(items: ItemOptions, traces: Table) -> None:
    own = (
        ("OriginalName", "DatabaseName") if is_pagan(traces) else [recording_column(traces, items)]
    )
    groups_by_recording = not items.group or (traces.find(items.group) or "") in own
    if items.features or items.privileged or not groups_by_recording:
        raise InputError(
            "--features, --privileged and --group name columns, which videos do not have. "
            "Give the table that has them as LABELS, and the traces with --traces."
        )


def _videos(path: Path, options: TraceOptions) -> list[Video]:
    """Return the videos at ``path``, and those elsewhere that the user maps a trace to."""
    videos = {video.path.resolve(): video for video in find_videos(path.expanduser())}
    for file in map(Path, options.recordings.values()):
        if file.is_file():
            videos.setdefault(file.resolve(), Video(str(file), file))
    if not videos:
        raise InputError(
            f"There are no videos in {path.resolve()}. Give a video or a folder of them, "
            "as --media beside the traces or as LABELS with --traces."
        )
    return list(videos.values())


def _check_distinct(recordings: Sequence[Recording]) -> None:
    seen: set[str] = set()
    for recording in recordings:
        if recording.name in seen:
            raise InputError(f"Two tables describe the recording {recording.name!r}. Keep one.")
        seen.add(recording.name)
