"""Joining traces to recordings by time, to give one score for each moment."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.data.dataset import Judgements, Rankings
from crowdfeel.data.inference.matching import Matched
from crowdfeel.data.options import Options
from crowdfeel.data.traces.annotators import (
    normalised,
    ratings_at,
    share_a_scale,
    usual_normalisation,
)
from crowdfeel.data.traces.recordings import Recording, Video
from crowdfeel.data.traces.trace import Trace
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.progress import note

VIDEO_WINDOW = 1.0


def join(matched: Matched, options: Options) -> Rankings:
    """Score each moment of the recordings by the mean of its annotators' normalised ratings."""
    traces = [trace for own in matched.values() for trace in own]
    how = options.normalise or usual_normalisation(traces)
    usable = normalised(traces, how)
    by_name: dict[str, list[Trace]] = {}
    for trace in usable:
        by_name.setdefault(trace.recording, []).append(trace)
    scored = [_scored(r, by_name[r.name], options) for r in matched if r.name in by_name]
    rankings, moments = _concatenated([part for part, _ in scored]), sum(size for _, size in scored)
    annotators = list(dict.fromkeys(trace.annotator for trace in usable))
    note(
        f"Used {counted(len(usable), 'trace')} of {first_few(list(by_name), 3)} "
        f"by {first_few(annotators, 3)}, with --normalise {how}."
    )
    if len(rankings) < moments:
        note(f"Left out {moments - len(rankings):,} of {moments:,} moments that no trace covers.")
    is_relative = how == "trace" or (len(scored) > 1 and not share_a_scale(usable, how))
    if is_relative and how == "annotator":
        note("Nothing links these traces' scales. If they share one, add --normalise none.")
    return replace(rankings, within_groups=is_relative or options.within_groups)


def _scored(
    recording: Recording, traces: Sequence[Trace], options: Options
) -> tuple[Rankings, int]:
    """Return the moments that a trace covers, and how many the recording has in all."""
    window = options.window
    if isinstance(recording, Video):
        moments = recording.moments(window := window or VIDEO_WINDOW)
    else:
        moments = recording.moments(window)
    assert moments.times is not None
    # Annotators react late, so what they say of a moment is found further along the trace.
    ratings = ratings_at(traces, moments.times + options.lag, window)
    rows, columns = np.nonzero(ratings.notna().to_numpy())
    if len(rows) == 0:
        start, end = min(t.edges[0] for t in traces), max(t.last_time for t in traces)
        raise InputError(
            f"{traces[0].file}: the traces of {recording.name!r} run from {start:g} to {end:g} s, "
            f"and cover no moment of the recording, from {recording.span[0]:g} to "
            f"{recording.span[1]:g} s. Check --lag and --window, and that both count time from "
            "the start of the recording."
        )
    annotators = ratings.columns.to_numpy(dtype=object)
    raters = Judgements(rows, annotators[columns], ratings.to_numpy()[rows, columns])
    scored = replace(moments, scores=ratings.mean(axis=1).to_numpy(), raters=raters)
    return scored.take(np.unique(rows)), len(moments)


def _concatenated(parts: Sequence[Rankings]) -> Rankings:
    def joined(attribute: str, of: Sequence[Any] = parts) -> Any:
        values = [getattr(part, attribute) for part in of]
        if values[0] is None:
            return None
        if isinstance(values[0], list):
            return [value for part in values for value in part]
        if not isinstance(values[0], pd.DataFrame):
            return np.concatenate(values)
        return pd.concat(values, ignore_index=True)

    judged = [part.raters for part in parts if part.raters]
    starts = np.cumsum([0, *map(len, parts[:-1])])
    rows = np.concatenate([own.rows + start for own, start in zip(judged, starts, strict=True)])
    raters = Judgements(rows, joined("raters", judged), joined("values", judged))
    fields = ("items", "pictures", "features", "groups", "possible_groups", "times")
    return Rankings(
        **{name: joined(name) for name in (*fields, "scores", "privileged")},
        raters=raters if len(set(raters.raters)) > 1 else None,
        layout=parts[0].layout,
    )
