"""Predictions as the data that assets/gallery.js draws, in a report and on the local page alike."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from crowdfeel.analysis.reasons import Reason, Reasoner
from crowdfeel.arrays import Floats, Ints
from crowdfeel.media.picture import Picture, Status
from crowdfeel.report.card import describe_model
from crowdfeel.report.scales import Scale, scales_of
from crowdfeel.report.thumbnails import thumbnails

if TYPE_CHECKING:
    from crowdfeel.model.model import Model

DRIVERS_AT_EACH_END = 4
PEAKS_OF_A_SCORE = 4
PEAKS_APART = 0.1
"""As a share of the video's length."""
PROMINENCE = 0.2
"""How far a peak must rise, as a share of its curve's whole span."""
LEAST_RISE = 0.05
"""The same as a share of the scale, so that the ripples of a level curve are no peaks."""


@dataclass
class Peak:
    """A moment at which one of a video's curves is at its height."""

    output: str
    time: float
    value: float
    thumbnail: str | None = None
    reasons: list[Reason] = field(default_factory=list)


@dataclass
class Item:
    """An image, a video or a row of features.

    Attributes:
        rows: Its rows of the table of `Model.predict`. A video has one for each sampled frame.
        problem: Why it cannot be read, or not to its end.
        ranks: Its rank in each order among all items, where some of those are left out.
        summary: What assets/cards.js would sum up from all its rows, where some are left out.
    """

    name: str
    rows: list[dict[str, Any]]
    problem: str | None = None
    thumbnail: str | None = None
    peaks: list[Peak] = field(default_factory=list)
    reasons: list[Reason] = field(default_factory=list)
    ranks: dict[str, int] | None = None
    summary: dict[str, Any] | None = None


def model_facts(model: "Model") -> dict[str, Any]:
    """Return what a page must know to draw this model's predictions."""
    scales, intervals = scales_of(model), model.intervals
    disagreements = []
    if intervals and (model.labels or intervals.spread):
        disagreements = [f"{name}_disagreement" for name in model.qualities] or ["disagreement"]
    return {
        "kind": "votes" if model.labels else "score",
        "outputs": model.outputs,
        "colours": [scale.colour for scale in scales[: len(model.outputs)]],
        "scales": scales,
        "quality": model.training.quality,
        "within_groups": model.training.within_groups,
        "range": model.prior.range,
        "has_disagreement": bool(disagreements),
        "disagreements": disagreements,
        "description": describe_model(model).splitlines(),
    }


def model_drivers(model: "Model", reasoner: Reasoner) -> dict[str, Any]:
    """Return what assets/drivers.html says of the model as a whole."""
    titles, by_output = {scale.name: scale.title for scale in scales_of(model)}, defaultdict(list)
    for each in reasoner.drivers(DRIVERS_AT_EACH_END):
        if not (model.points and each.output in model.outputs):  # Their mean says it better.
            by_output[titles[each.output]].append(each)
    return {"note": reasoner.note, "by_output": by_output, "are_columns": model.encoder is None}


def gather_items(
    table: pd.DataFrame, sources: Ints, scales: Sequence[Scale] = ()
) -> dict[int, Item]:
    """Return the rows of each source as one item. Values are left for the page to round, once."""
    items: dict[int, Item] = {}
    records = json.loads(table.to_json(orient="records", double_precision=15))
    for source, record in zip(sources.tolist(), records, strict=True):
        items.setdefault(source, Item(record["item"], [])).rows.append(record)
    for item in items.values():
        item.rows.sort(key=lambda row: row.get("time") or 0.0)
        if len(item.rows) > 1:
            item.peaks = [peak for scale in scales for peak in _peaks(item, scale, len(scales))]
    return items


def illustrate(items: Sequence[Item], pictures: Sequence[Picture]) -> None:
    """Give each item a thumbnail of its picture or of its peaks, or else its problem."""
    wanted: dict[Picture, list[Item | Peak]] = defaultdict(list)
    for item, picture in zip(items, pictures, strict=True):
        for peak in item.peaks:
            wanted[replace(picture, time=peak.time)].append(peak)
        failed = [row for row in item.rows if row["status"] == Status.UNREADABLE]
        if failed or not item.peaks:
            wanted[replace(picture, time=(failed or item.rows)[0].get("time"))].append(item)
    for copy, holders in zip(thumbnails(list(wanted)), wanted.values(), strict=True):
        for holder in holders:
            holder.thumbnail = copy.uri
            if isinstance(holder, Item):
                holder.problem = copy.problem


def peak_places(values: Floats, count: int, least_rise: float = 0.0) -> Ints:
    """Return the highest summits that stand out, in order of time. A curve's ends count too.

    Such a summit is above the curve's mean, and rises clearly from the dips that part it from any
    higher one. A flat curve has none.
    """
    from scipy.signal import find_peaks

    places = np.flatnonzero(~np.isnan(values))
    if not len(known := values[places]):
        return places
    summits = find_peaks(
        np.pad(known, 1, constant_values=known.min()),
        height=known.mean(),
        prominence=max(least_rise, PROMINENCE * np.ptp(known)),
        distance=max(1, PEAKS_APART * len(known)),
    )[0]
    highest = summits[np.argsort(-known[summits - 1], kind="stable")[:count]]
    return np.sort(places[highest - 1])


def _peaks(item: Item, scale: Scale, curves: int) -> list[Peak]:
    values = np.array([row[scale.name] for row in item.rows], dtype=float)
    count = PEAKS_OF_A_SCORE if curves == 1 else 1
    places = peak_places(values, count, LEAST_RISE * (scale.high - scale.low))
    return [Peak(scale.name, item.rows[k]["time"], float(values[k])) for k in places]
