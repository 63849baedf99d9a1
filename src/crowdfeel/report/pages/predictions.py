"""The report of predictions: a gallery that can be sorted, with curves for videos."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints
from crowdfeel.media.picture import Picture, Status
from crowdfeel.model.model import Model
from crowdfeel.progress import log
from crowdfeel.report.document import Document, render_document
from crowdfeel.report.gallery import (
    Item,
    Peak,
    gather_items,
    illustrate,
    model_facts,
    sources_of_rows,
)
from crowdfeel.report.names import public_names

MOST_ITEMS = 10_000
MOST_FRAMES = 20_000
MOST_FAILED = 500
"""Of the items that are shown, where not all can be."""


def predictions_page(
    model: Model,
    table: pd.DataFrame,
    pictures: Sequence[Picture] | None,
    raters: Sequence[str] | None = None,
) -> Document:
    """Show the ``table`` that the model gave for these pictures, or for rows of features."""
    if pictures:
        sources = sources_of_rows(table, pictures)
    elif "time" in table and table["time"].notna().all():
        table, sources = table.assign(item=table["group"]), pd.factorize(table["group"])[0]
    else:
        sources = np.arange(len(table))
    sortable = [*model.outputs, *(["disagreement"] if "disagreement" in table else [])]
    means = table[sortable].groupby(sources).mean()
    failed = means[model.outputs[0]].isna()
    kept = np.isin(sources, _extremes(means, failed))
    shown = table[kept].assign(item=public_names(table["item"][kept]))
    items = gather_items(shown, sources[kept], model.outputs, 4 if model.labels else 15)
    if pictures:
        illustrate(list(items.values()), [pictures[source] for source in items])
    limits = _thin_out(list(items.values()))
    if len(items) < len(means):
        limits.append(
            f"The report shows {len(items):,} of the {len(means):,} items: those at either end "
            "of each order. The table of results has them all."
        )
    for limit in limits:
        log.warning(limit)
    facts = model_facts(model)
    overview = table[sortable].agg(["max", "mean", "min"]).dropna(how="all")
    if len(overview):
        overview.loc["mean"] = means.mean()  # A long video counts no more than a picture.
    context = {
        "model": facts,
        "items": len(means),
        "recording": "video" if pictures else "recording",
        "videos": int((np.bincount(sources) > 1).sum()),
        "unfamiliar": int(table["unfamiliar"].groupby(sources).any().sum()),
        "failed": int(failed.sum()),
        "faceless": int((table["status"] == Status.NO_FACE).sum()),
        "has_intervals": f"{model.outputs[0]}_low" in table.columns.difference(model.outputs),
        "raters": [raters] if isinstance(raters, str) else raters,
        "limits": limits,
        "thumbnails": _take_thumbnails(list(items.values())),
    }
    data = {"model": facts, "items": list(items.values()), "overview": overview.to_dict("index")}
    return render_document(Path(__file__).with_suffix(".html"), context, data)


def _extremes(means: pd.DataFrame, failed: pd.Series) -> Ints:
    """Choose the items that some order puts first, so that each order starts truthfully."""
    ranks = [means.rank(method="first", ascending=rising) for rising in (True, False)]
    first_place = pd.concat(ranks, axis=1).min(axis=1).fillna(np.inf)
    first_place[means.index[failed][:MOST_FAILED]] = 0
    return first_place.nsmallest(MOST_ITEMS).index.to_numpy()


def _take_thumbnails(items: Sequence[Item]) -> list[str]:
    """Move the bulk out of the JSON. As attributes, a browser reads it in half the time."""
    holders: list[Item | Peak] = [*items, *(peak for item in items for peak in item.peaks)]
    taken = [holder.thumbnail or "" for holder in holders]
    for holder in holders:
        holder.thumbnail = None
    return taken


def _thin_out(items: Sequence[Item]) -> list[str]:
    """Drop frames evenly from videos that have too many in all, and say so. Peaks stay."""
    videos = [item for item in items if len(item.rows) > 1]
    step = math.ceil(sum(len(video.rows) for video in videos) / MOST_FRAMES)
    if step <= 1:
        return []
    for video in videos:
        times = {video.rows[-1]["time"], *(peak.time for peak in video.peaks)}
        video.rows = [r for k, r in enumerate(video.rows) if k % step == 0 or r["time"] in times]
    return [f"The report's curves show the peaks and one in {step} of the other sampled frames."]
