"""Joining traces to recordings by time, to give one score for each moment."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd

from crowdfeel.data.dataset import Judgements, Rankings
from crowdfeel.data.traces.annotators import (
    Normalisation,
    normalised,
    ratings_at,
    share_a_scale,
    usual_normalisation,
)
from crowdfeel.data.traces.matching import match
from crowdfeel.data.traces.recordings import Recording, Video
from crowdfeel.data.traces.timing import on_one_clock
from crowdfeel.data.traces.trace import Trace
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.progress import log

VIDEO_WINDOW = 1.0


@dataclass(frozen=True, kw_only=True)
class TraceOptions:
    """The options of `read_rankings` that say how traces become scores."""

    recordings: Mapping[str, Path | str] = field(default_factory=dict)
    window: float | None = None
    lag: float = 0.0
    normalise: Normalisation | None = None

    def __post_init__(self) -> None:
        if self.window is not None and not 0 < self.window < math.inf:
            raise InputError(f"--window must be a positive number of seconds, not {self.window}.")
        if not math.isfinite(self.lag):
            raise InputError(f"--lag must be a number of seconds, not {self.lag}.")
        if self.normalise not in (None, *get_args(Normalisation)):
            choices = first_few(get_args(Normalisation))
            raise InputError(f"--normalise must be one of {choices}, not {self.normalise!r}.")


def join(
    traces: Sequence[Trace],
    recordings: Sequence[Recording],
    options: TraceOptions,
    needs_all: bool = False,
) -> Rankings:
    """Score each moment of the recordings by the mean of its annotators' normalised ratings.

    Args:
        needs_all: As for `match`.
    """
    mapping = {name: str(file) for name, file in options.recordings.items()}
    matched = match(traces, recordings, mapping, needs_all)
    how = options.normalise or usual_normalisation(traces)
    usable = normalised([trace for own in matched.values() for trace in own], how)
    by_name: dict[str, list[Trace]] = {}
    for trace in usable:
        by_name.setdefault(trace.recording, []).append(trace)
    timed = on_one_clock({r: by_name[r.name] for r in matched if r.name in by_name})

    parts, moments = [], 0
    for recording, own in timed.items():
        part, size = _scored(recording, own, options)
        parts.append(part)
        moments += size
    rankings = _concatenated(parts, [recording.name for recording in timed])
    annotators = list(dict.fromkeys(trace.annotator for trace in usable))
    log.info(
        f"Used {counted(len(usable), 'trace')} of {first_few(list(by_name), 3)} "
        f"by {first_few(annotators, 3)}, with --normalise {how}."
    )
    if len(rankings) < moments:
        log.warning(
            "Left out %d of %d moments that no trace covers.", moments - len(rankings), moments
        )
    is_relative = how == "trace" or (len(parts) > 1 and not share_a_scale(usable, how))
    if is_relative and how == "annotator":
        log.info("Nothing links these traces' scales. If they share one, add --normalise none.")
    return replace(rankings, within_groups=is_relative)


def _scored(
    recording: Recording, traces: Sequence[Trace], options: TraceOptions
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


def _concatenated(parts: Sequence[Rankings], names: Sequence[str]) -> Rankings:
    def joined(attribute: str, of: Sequence[Any] = parts) -> Any:
        values = [getattr(part, attribute) for part in of]
        if values[0] is None:
            return None
        if isinstance(values[0], list):
            return [value for part in values for value in part]
        if not isinstance(values[0], pd.DataFrame):
            return np.concatenate(values)
        for name, frame in zip(names, values, strict=True):
            if len(odd := frame.columns.symmetric_difference(values[0].columns)):
                raise InputError(
                    f"Only one of {names[0]!r} and {name!r} has {first_few(list(odd))}. "
                    "Choose columns that every table has."
                )
        return pd.concat(values, ignore_index=True)

    judged = [part.raters for part in parts if part.raters]
    starts = np.cumsum([0, *map(len, parts[:-1])])
    rows = np.concatenate([own.rows + start for own, start in zip(judged, starts, strict=True)])
    raters = Judgements(rows, joined("raters", judged), joined("values", judged))
    fields = ("items", "pictures", "features", "groups", "times", "scores", "privileged")
    return Rankings(
        **{name: joined(name) for name in fields},
        raters=raters if len(set(raters.raters)) > 1 else None,
        columns=parts[0].columns,
        left_out=parts[0].left_out,
    )
