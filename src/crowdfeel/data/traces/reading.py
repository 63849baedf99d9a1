"""From the files that a user names to traces, and the recordings that they go with."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from crowdfeel.data.dataset import Inspection, Rankings
from crowdfeel.data.exports.export import Export
from crowdfeel.data.exports.registry import as_one, exports_in, is_media
from crowdfeel.data.inference.checks import check_scale
from crowdfeel.data.inference.columns import joined
from crowdfeel.data.inference.matching import Matched, match, on_one_clock
from crowdfeel.data.inference.traces import recording_layout, trace_layout
from crowdfeel.data.judgements import counting_rows
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import Options, is_off
from crowdfeel.data.tables.reading import Source, as_folder
from crowdfeel.data.tables.table import Table
from crowdfeel.data.traces.joining import join, side_by_side, stretched
from crowdfeel.data.traces.recordings import Recording, recordings_in, videos_at
from crowdfeel.data.traces.trace import Trace, trace_table, traces_in
from crowdfeel.errors import AmbiguousError, InputError, first_few
from crowdfeel.names import folded


def inspect_traces(source: Source | Export, options: Options) -> Inspection:
    """Read the traces of the recordings in ``source``, or else those that it holds itself."""
    if len(options.score) > 1:
        each = {name: replace(options, score=[name]) for name in options.score}
        return _of_several(source, each)
    files = options.traces or [source]
    exports = [export for file in files for export in exports_in(file, options)]
    layouts = [trace_layout(export, options) for export in exports]
    traces: list[Trace] = []
    for export, layout in zip(exports, layouts, strict=True):
        traces += _checked(export, layout, options)
    traces = [trace for trace in traces if trace.quality in [*map(folded, options.score)]] or traces
    qualities = sorted({trace.quality for trace in traces if trace.quality})
    if len(qualities) > 1:
        column = layouts[0].question
        is_asked = options.question or layouts[0].tool == "crowdfeel"
        if column and is_asked and all(layout.question for layout in layouts):
            return _of_several(source, _by_question(exports, column, qualities, options))
        option, start = ("where", f"{column}=") if column else ("score", "")
        readings = {f"For {quality!r}": {option: start + quality} for quality in qualities}
        readings["For a score each"] = (
            {"question": column} if column else {"score": ",".join(qualities)}
        )
        raise AmbiguousError(f"The traces rate different things: {first_few(qualities)}.", readings)
    quality = next(iter([*qualities, *options.score]), None)
    tables = [export.table for export in exports]

    def matched() -> Matched:
        if options.traces and not is_media(source, options):
            recordings = _described(source, options, traces, tables, quality)
        else:
            _check_columns(tables, options, layouts[0])
            path = source if options.traces else options.media or tables[0].folder
            recordings = videos_at(Path(str(path)).expanduser(), options)
        mapping = {name: str(file) for name, file in (options.recordings or {}).items()}
        return on_one_clock(match(traces, recordings, mapping, needs_all=not options.traces))

    if not options.traces:  # The videos are looked for only when they are needed.
        return Inspection(
            layouts[0], _tidy(traces), lambda: _scored(matched(), layouts[0], quality, options)
        )
    found = matched()
    traces = [replace(trace, quality=quality) for own in found.values() for trace in own]
    return Inspection(
        layouts[0], _tidy(traces), partial(_scored, found, layouts[0], quality, options)
    )


def _by_question(
    exports: list[Export], column: str, qualities: list[str], options: Options
) -> dict[str, Options]:
    """Return the options that keep each of these qualities alone, in the order of the tables."""
    tables = [export.table for export in exports]
    asked = pd.unique(np.concatenate([t.names(t.column(column), blank_ok=True) for t in tables]))
    others = [own for own in options.where if not folded(own).startswith(f"{folded(column)}=")]
    kept = [name for name in asked if name in qualities]
    return {name: replace(options, where=[*others, f"{column}={name}"]) for name in kept}


def _of_several(source: Source | Export, each: Mapping[str, Options]) -> Inspection:
    """Read each quality's traces by its own options, and put their scores side by side."""
    parts = {name: inspect_traces(source, options) for name, options in each.items()}
    first = next(iter(parts.values()))
    rated = [part.judgements.drop(columns="question") for part in parts.values()]
    if any(one.equals(other) for one, other in combinations(rated, 2)):
        raise InputError(
            f"The traces do not tell {first_few(list(parts))} apart. Name each quality in a "
            "column's heading or a file's name, or give its column with --question."
        )
    answers = [c for part in parts.values() for c in part.layout.answers]
    layout = replace(
        first.layout,
        answers=list(dict.fromkeys(answers)),
        left_out=[column for column in first.layout.left_out if column not in answers],
        keep={c: own for c, own in first.layout.keep.items() if c != first.layout.question},
    )
    tables = [part.judgements.assign(question=name) for name, part in parts.items()]

    def assemble() -> Rankings:
        rankings = side_by_side({q: cast(Rankings, part.assemble()) for q, part in parts.items()})
        own = replace(rankings.layout, answers=layout.answers, keep=layout.keep)
        return replace(rankings, layout=own)

    return Inspection(layout, pd.concat(tables), assemble)


def _scored(matched: Matched, of_traces: Layout, quality: str | None, options: Options) -> Rankings:
    """Score the moments, and give them the layout of their own table and of the traces."""
    rankings = join(matched, options)
    if rankings.layout.kind is None:  # Videos have no table.
        return replace(rankings, quality=quality, layout=replace(of_traces, time=None))
    roles = ("tool", "answers", "across", "rater", "question", "missing")
    layout = replace(rankings.layout, **{role: getattr(of_traces, role) for role in roles})
    return replace(rankings, quality=quality, layout=layout)


def _checked(export: Export, layout: Layout, options: Options) -> list[Trace]:
    traces = [trace for trace in traces_in(export, layout) if export.traces or len(trace.ratings)]
    if not traces:
        raise InputError(f"{export.table.name} has times but no ratings.")
    if export.traces is None:
        check_scale(export.table, layout, options, np.concatenate([t.ratings for t in traces]))
    return traces


def _tidy(traces: list[Trace]) -> pd.DataFrame:
    """Stretch relative traces from 0 to 1, by which a tidy table shows that they are such."""
    return trace_table([stretched(t) if t.is_relative and not t.is_flat else t for t in traces])


def _described(
    source: Source | Export,
    options: Options,
    traces: list[Trace],
    tables: list[Table],
    quality: str | None,
) -> list[Recording]:
    """Read the recordings in a table, or in a folder of them that may hold the traces too."""
    exports = exports_in(source, options)
    if folder := as_folder(source):
        exports = [e for e in exports if e.table.name not in {table.name for table in tables}]
        if not exports:
            raise InputError(f"The folder {folder} holds traces, but no tables of features.")
    export = as_one(exports, folder) if folder else exports[0]
    traced = {name for trace in traces for name in trace.names}
    traced |= set(map(str, (options.recordings or {}).values()))
    if options.join is not None:
        bare = recording_layout(
            export, replace(options, group=None, privileged=()), traced, quality
        )
        export = replace(export, table=joined(export.table, bare.recording or bare.item, options))
    _check_columns([export.table, *tables], options)
    layout = recording_layout(export, options, traced, quality)
    return recordings_in(export.table.take(counting_rows(export.table, layout)), layout, options)


def _check_columns(tables: list[Table], options: Options, of_videos: Layout | None = None) -> None:
    """Refuse options that name a column which no table has, or which videos cannot have."""
    unknown = [each for each in options.where if not any(t.condition(each) for t in tables)]
    unknown += [time for time in [options.time] if time and not any(t.find(time) for t in tables)]
    if unknown:
        raise tables[0].lacks(unknown[0])
    if of_videos is None:
        return
    is_recording = (
        not options.group
        or is_off(options.group)
        or tables[0].find(options.group) in (of_videos.item, "DatabaseName")
    )
    if options.features or options.privileged or options.join is not None or not is_recording:
        raise InputError(
            "--features, --privileged, --join and --group name columns, which videos do not have. "
            "Give the table that has them as LABELS, and the traces with --traces."
        )
