"""Bringing several annotators' traces to one scale."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.data.options import Normalisation
from crowdfeel.data.traces.trace import Trace
from crowdfeel.errors import InputError, first_few
from crowdfeel.progress import note


def usual_normalisation(traces: Sequence[Trace]) -> Normalisation:
    """Return the default. Traces that are all level say nothing but by their levels."""
    if any(trace.is_relative for trace in traces):
        return "trace"
    return "none" if all(trace.is_flat for trace in traces) else "annotator"


def normalised(traces: Sequence[Trace], how: Normalisation) -> list[Trace]:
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


def share_a_scale(traces: Sequence[Trace], how: Normalisation) -> bool:
    """Say whether scores of different recordings can be compared after normalising."""
    if how != "annotator":
        return how == "none"
    # Someone who traced one recording alone has had its level taken for their own.
    traced = defaultdict(set)
    for trace in traces:
        traced[trace.annotator].add(trace.recording)
    linked = {trace.recording for trace in traces if len(traced[trace.annotator]) > 1}
    return linked == {trace.recording for trace in traces}


def ratings_at(traces: Sequence[Trace], times: Floats, window: float | None) -> pd.DataFrame:
    """Return a row for each time and a column for each annotator of one recording.

    Someone who traced it twice still counts once.
    """
    samples = [trace.sample(times, window) for trace in traces]
    annotators = [trace.annotator for trace in traces]
    return pd.DataFrame(np.array(samples), index=annotators).groupby(level=0).mean().T
