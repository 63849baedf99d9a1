"""Predictions as the data that assets/gallery.js draws, in a report and on the local page alike."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.media.finding import is_video
from crowdfeel.media.picture import Picture, Status
from crowdfeel.palette import output_colours
from crowdfeel.report.card import describe_model
from crowdfeel.report.thumbnails import thumbnails

if TYPE_CHECKING:
    from crowdfeel.model.model import Model

PEAKS_OF_A_SCORE = 4
PEAKS_APART = 0.1
"""As a share of the video's length."""


@dataclass
class Peak:
    """A moment at which one of a video's curves is at its height."""

    output: str
    time: float
    value: float
    thumbnail: str | None = None


@dataclass
class Item:
    """An image, a video or a row of features.

    Attributes:
        rows: Its rows of the table of `Model.predict`. A video has one for each sampled frame.
        problem: Why it cannot be read, or not to its end.
    """

    name: str
    rows: list[dict[str, Any]]
    problem: str | None = None
    thumbnail: str | None = None
    peaks: list[Peak] = field(default_factory=list)


def model_facts(model: "Model") -> dict[str, Any]:
    """Return what a page must know to draw this model's predictions."""
    return {
        "kind": "votes" if model.labels else "score",
        "outputs": model.outputs,
        "colours": output_colours(model.labels),
        "quality": model.training.quality,
        "within_groups": model.training.within_groups,
        "range": model.prior.range,
        "has_disagreement": bool(model.labels or (model.intervals and model.intervals.spread)),
        "description": describe_model(model).splitlines(),
    }


def sources_of_rows(table: pd.DataFrame, pictures: Sequence[Picture]) -> Ints:
    """Return the place among ``pictures`` that each row of their predictions came from.

    Names cannot tell, as two pictures may share one. Moments that were asked for one by one all
    count toward the first of their video.
    """
    if "time" not in table:
        return np.arange(len(table))
    places: list[int] = []
    first_moments: dict[object, int] = {}
    place, is_sampled = -1, False
    for name, time in zip(table["item"], table["time"], strict=True):
        if not (is_sampled and time > 0 and name == pictures[place].name):
            place += 1
            picture = pictures[place]
            is_sampled = is_video(picture) and picture.time is None
        is_moment = is_video(picture) and not is_sampled
        places.append(first_moments.setdefault(picture.source, place) if is_moment else place)
    return np.array(places)


def gather_items(
    table: pd.DataFrame, sources: Ints, outputs: Sequence[str], decimals: int = 15
) -> dict[int, Item]:
    """Return the rows of each source as one item, with the peaks of those that have several."""
    rows = defaultdict(list)
    records = json.loads(table.to_json(orient="records", double_precision=decimals))
    for source, record in zip(sources.tolist(), records, strict=True):
        rows[source].append(record)
    return {source: _item(own, outputs) for source, own in rows.items()}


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


def peak_places(values: Floats, count: int) -> Ints:
    """Return where a curve has its highest summits, in order of time. Its ends count too."""
    from scipy.signal import find_peaks

    padded = np.pad(np.where(np.isnan(values), -np.inf, values), 1, constant_values=-np.inf)
    summits = find_peaks(padded, distance=max(1, PEAKS_APART * len(values)))[0] - 1
    return np.sort(summits[np.argsort(-values[summits], kind="stable")[:count]])


def _item(rows: list[dict[str, Any]], outputs: Sequence[str]) -> Item:
    item = Item(rows[0]["item"], rows)
    if len(rows) > 1:
        rows.sort(key=lambda row: row["time"] or 0.0)
        for output in outputs:
            values = np.array([row[output] for row in rows], dtype=float)
            places = peak_places(values, PEAKS_OF_A_SCORE if len(outputs) == 1 else 1)
            item.peaks += [Peak(output, rows[k]["time"], rows[k][output]) for k in places]
    return item
