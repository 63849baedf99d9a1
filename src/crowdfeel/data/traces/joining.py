"""One score for each moment: the annotators' traces on one scale, joined to recordings by time."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Judgements, Quality, Rankings
from crowdfeel.data.inference.matching import Matched
from crowdfeel.data.options import Normalisation, Options
from crowdfeel.data.traces.recordings import Recording, Video
from crowdfeel.data.traces.trace import Trace
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.progress import note

VIDEO_WINDOW = 1.0


def join(matched: Matched, options: Options) -> Rankings:
    """Score each moment of the recordings by the mean of its annotators' normalised ratings."""
    traces = [trace for own in matched.values() for trace in own]
    how = options.normalise or _usual_normalisation(traces)
    usable = _normalised(traces, how)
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
    is_relative = how == "trace" or (len(scored) > 1 and not _share_a_scale(usable, how))
    if is_relative and how == "annotator":
        note("Nothing links these traces' scales. If they share one, add --normalise none.")
    return replace(rankings, within_groups=is_relative or options.within_groups)


def side_by_side(parts: Mapping[str, Rankings]) -> Rankings:
    """Join the moments of several qualities, of which each may cover other recordings and times."""
    every = _concatenated([replace(part, raters=None) for part in parts.values()])
    quality = np.repeat(list(parts), list(map(len, parts.values())))
    keys = pd.DataFrame({"group": every.groups, "time": every.times, "item": every.items})
    keys["group"] = pd.factorize(keys["group"])[0]
    keys["repeat"] = keys.groupby([*keys, quality]).cumcount()
    moments = keys.groupby([*keys]).ngroup().to_numpy()
    firsts, qualities = np.unique(moments, return_index=True)[1], {}
    for name, part in parts.items():
        rows, scores = moments[quality == name], np.full(len(firsts), np.nan)
        scores[rows] = part.scores
        raters = part.raters and replace(part.raters, rows=rows[part.raters.rows])
        qualities[name] = Quality(scores, raters=raters)
    is_relative = any(part.within_groups for part in parts.values())
    return replace(every.take(firsts), within_groups=is_relative).with_qualities(qualities)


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
    ratings = _ratings_at(traces, moments.times + options.lag, window)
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
    if not options.group:
        agreed = {
            c: v for c, v in traces[0].about.items() if all(t.about.get(c) == v for t in traces)
        }
        own = (
            pd.DataFrame(index=range(len(moments)))
            if moments.possible_groups is None
            else moments.possible_groups
        )
        scored = replace(
            scored, possible_groups=own.assign(**{c: v for c, v in agreed.items() if c not in own})
        )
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

    raters = None
    if judged := [part.raters for part in parts if part.raters]:
        starts = np.cumsum([0, *map(len, parts[:-1])])
        rows = np.concatenate([own.rows + start for own, start in zip(judged, starts, strict=True)])
        raters = Judgements(rows, joined("raters", judged), joined("values", judged))
    fields = ("items", "pictures", "features", "groups", "possible_groups", "times")
    rest = parts[0].other_columns  # All the recordings are rows of one table, or none is.
    return Rankings(
        other_columns=rest
        and replace(rest, items=joined("items", [p.other_columns for p in parts])),
        **{name: joined(name) for name in (*fields, "scores", "privileged")},
        raters=raters if raters and len(set(raters.raters)) > 1 else None,
        layout=parts[0].layout,
    )


def _usual_normalisation(traces: Sequence[Trace]) -> Normalisation:
    """Return the default. Traces that are all level say nothing but by their levels."""
    if any(trace.is_relative for trace in traces):
        return "trace"
    return "none" if all(trace.is_flat for trace in traces) else "annotator"


def _normalised(traces: Sequence[Trace], how: Normalisation) -> list[Trace]:
    """Put the annotators on one scale, and leave out the flat traces, saying how many.

    Args:
        how: ``trace`` stretches each trace to run from 0 to 1. ``annotator`` gives each
            annotator, over all their traces, the mean and the spread of the average annotator.
    """
    moving = {trace.recording for trace in traces if not trace.is_flat}

    def is_informative(trace: Trace) -> bool:
        # On a scale that all recordings share, one that is level throughout still has a score.
        is_level = how != "trace" and trace.recording not in moving and len(trace.ratings) > 0
        return is_level or not trace.is_flat

    kept = list(filter(is_informative, traces))
    if not kept or np.ptp(np.concatenate([trace.ratings for trace in kept])) == 0:
        raise InputError(
            f"Every trace in {first_few(list(dict.fromkeys(trace.file for trace in traces)))} is "
            "flat, so there is no order to learn. Give traces whose values change."
        )
    if len(kept) < len(traces):
        flat = [f"{t.annotator} on {t.recording}" for t in traces if not is_informative(t)]
        note(
            f"Left out {len(flat)} of {len(traces)} traces, which are flat and so order nothing: "
            f"{first_few(flat, 3)}."
        )
    if how == "trace":
        return list(map(stretched, kept))
    return _equalised(kept) if how == "annotator" else kept


def stretched(trace: Trace) -> Trace:
    """Make a trace run from 0 to 1."""
    return _rescaled(trace, trace.ratings.min(), float(np.ptp(trace.ratings)))


def _equalised(traces: Sequence[Trace]) -> list[Trace]:
    own = defaultdict(list)
    for trace in traces:
        own[trace.annotator].append(trace)
    if len(own) == 1:
        return list(traces)
    moments = {annotator: _mean_and_spread(theirs) for annotator, theirs in own.items()}
    mean, spread = np.mean(list(moments.values()), axis=0)
    equalised = []
    for trace in traces:
        own_mean, own_spread = moments[trace.annotator]
        if np.isclose(own_spread, 0):  # One level is all that is known of this annotator.
            equalised.append(trace)
        else:
            unit = own_spread / spread
            equalised.append(_rescaled(trace, own_mean - mean * unit, unit))
    return equalised


def _mean_and_spread(traces: Sequence[Trace]) -> tuple[float, float]:
    """Weigh each rating by how long it was held, since a burst of events is still one moment."""
    values = np.concatenate([trace.values for trace in traces])
    seconds = np.concatenate([np.diff(trace.edges) for trace in traces])
    values, seconds = values[~np.isnan(values)], seconds[~np.isnan(values)]
    mean = np.average(values, weights=seconds)
    return mean, np.sqrt(np.average((values - mean) ** 2, weights=seconds))


def _rescaled(trace: Trace, zero: float, unit: float) -> Trace:
    return replace(trace, values=(trace.values - zero) / unit)


def _share_a_scale(traces: Sequence[Trace], how: Normalisation) -> bool:
    """Say whether scores of different recordings can be compared after normalising."""
    if how != "annotator":
        return how == "none"
    # Someone who traced one recording alone has had its level taken for their own.
    traced = defaultdict(set)
    for trace in traces:
        traced[trace.annotator].add(trace.recording)
    linked = {trace.recording for trace in traces if len(traced[trace.annotator]) > 1}
    return linked == {trace.recording for trace in traces}


def _ratings_at(traces: Sequence[Trace], times: Floats, window: float | None) -> pd.DataFrame:
    """Return a row for each time and a column for each annotator of one recording.

    Someone who traced it twice still counts once.
    """
    samples = [trace.sample(times, window) for trace in traces]
    annotators = [trace.annotator for trace in traces]
    return pd.DataFrame(np.array(samples), index=annotators).groupby(level=0).mean().T
