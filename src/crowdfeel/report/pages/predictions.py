"""The report of predictions: a shortlist, and a gallery that can be sorted, with curves."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from crowdfeel.errors import counted
from crowdfeel.media.picture import Status
from crowdfeel.model.histograms import MOMENTS
from crowdfeel.progress import log
from crowdfeel.report.document import Document, render_document
from crowdfeel.report.gallery import Item, Peak, model_drivers, model_facts
from crowdfeel.report.predicted import Predicted

MOST_ITEMS = 10_000
MOST_FRAMES = 20_000
MOST_FAILED = 500
"""Of the items that are shown, where not all can be."""

MOST_PICTURES_WITH_REASONS = 2000
MOST_ROWS_WITH_REASONS = 300
"""A row of features takes about a thousand predictions."""


def predictions_page(predicted: Predicted) -> Document:
    model, table, scales = predicted.model, predicted.table, predicted.scales
    means = predicted.means.dropna(axis=1, how="all")
    facts = model_facts(model) | {"scales": scales}
    facts["disagreements"] = [column for column in facts["disagreements"] if column in means]
    orders = predicted.means[[*(scale.name for scale in scales), *facts["disagreements"]]]
    kinds = _kinds(table)
    failed = kinds.index[kinds["Failed"]][:MOST_FAILED]
    items = predicted.shown_items(_first_in_some_order(orders, failed)[:MOST_ITEMS])
    left_out = kinds.drop(list(items)).sum().to_dict()
    notes = [
        *_cut_down(items, orders, left_out),
        *_add_reasons(predicted, items, orders),
        *_thin_out(items, means),
    ]
    if predicted.untimed:
        notes.append(f"The curves leave out {counted(predicted.untimed, 'row')} without a time.")
    for note in notes:
        log.warning(note)
    ranked = [
        scale for scale in scales if not model.labels or (model.points and scale.name == MOMENTS[0])
    ]
    context = {
        "model": facts,
        "counts": kinds.sum().to_dict(),
        "recording": "video" if predicted.pictures else "recording",
        "videos": int((table.index.value_counts() > 1).sum()),
        "faceless": bool((table["status"] == Status.NO_FACE).any()),
        "has_intervals": any(map(predicted.interval_columns, scales)),
        "raters": predicted.raters,
        "notes": notes,
        "shortlists": predicted.shortlists([] if model.training.within_groups else ranked),
        "goes_by": predicted.reasoner and model_drivers(model, predicted.reasoner),
        "thumbnails": _take_thumbnails(list(items.values())),
    }
    data = {
        "model": facts,
        "items": list(items.values()),
        "overview": orders.agg(["max", "mean", "min"]).dropna(how="all").to_dict("index"),
        "left_out": left_out,
    }
    return render_document(Path(__file__).with_suffix(".html"), context, data)


def _kinds(table: pd.DataFrame) -> pd.DataFrame:
    """Tell for each item which of the filters of assets/gallery.js it passes."""
    is_ok = (table["status"] == Status.OK).groupby(level=0)
    unfamiliar = table["unfamiliar"].groupby(level=0).any().astype(bool)
    familiar, failed = is_ok.any() & ~unfamiliar, ~is_ok.all()
    return pd.DataFrame(
        {"All": True, "Familiar": familiar, "Unfamiliar": unfamiliar, "Failed": failed}
    )


def _first_in_some_order(orders: pd.DataFrame, ahead: Sequence[int] = ()) -> list[int]:
    """Sort the items by their best place in any order, so that each order starts truthfully."""
    ranks = [orders.rank(method="first", ascending=rising) for rising in (True, False)]
    first_place = pd.concat(ranks, axis=1).min(axis=1).fillna(np.inf)
    first_place[list(ahead)] = 0
    return first_place.sort_values(kind="stable").index.tolist()


def _cut_down(
    items: Mapping[int, Item], orders: pd.DataFrame, left_out: Mapping[str, int]
) -> list[str]:
    """Where items are left out, say so, and give the others their ranks among all."""
    if not left_out["All"]:
        return []
    ranks = orders.rank(method="min", ascending=False).loc[list(items)]
    for source, own in ranks.to_dict("index").items():
        items[source].ranks = {column: int(rank) for column, rank in own.items() if rank > 0}
    return [
        f"The report shows {len(items):,} of the {len(orders):,} items: those at either end of "
        f"each order. Of the other {left_out['All']:,}, {left_out['Unfamiliar']:,} are unfamiliar "
        f"and {left_out['Failed']:,} failed. The table of results has them all."
    ]


def _add_reasons(
    predicted: Predicted, items: Mapping[int, Item], orders: pd.DataFrame
) -> list[str]:
    """Give reasons first to the items that a reader meets first, and say if some go without."""
    most = MOST_PICTURES_WITH_REASONS if predicted.pictures else MOST_ROWS_WITH_REASONS
    with_input_order = orders.loc[list(items)].assign(item=list(items))
    first = {source: items[source] for source in _first_in_some_order(with_input_order)}
    if not (without := predicted.add_reasons(first, most)):
        return []
    return [
        f"{without:,} items or peaks from the middle of each order go without reasons. "
        "`crowdfeel explain` writes those of any picture or row."
    ]


def _take_thumbnails(items: Sequence[Item]) -> list[str]:
    """Move the bulk out of the JSON. As attributes, a browser reads it in half the time."""
    holders: list[Item | Peak] = [*items, *(peak for item in items for peak in item.peaks)]
    taken = [holder.thumbnail or "" for holder in holders]
    for holder in holders:
        holder.thumbnail = None
    return taken


def _thin_out(items: Mapping[int, Item], means: pd.DataFrame) -> list[str]:
    """Drop frames evenly from videos that have too many in all, and say so. Peaks stay."""
    videos = {source: item for source, item in items.items() if len(item.rows) > 1}
    step = math.ceil(sum(len(video.rows) for video in videos.values()) / MOST_FRAMES)
    if step <= 1:
        return []
    for source, video in videos.items():
        statuses = Counter(row["status"] for row in video.rows)
        video.summary = {
            "mean": means.loc[source].dropna().to_dict() if statuses.pop(Status.OK, 0) else None,
            "unfamiliar": sum(bool(row["unfamiliar"]) for row in video.rows),
            "failures": statuses,
        }
        times = {video.rows[-1]["time"], *(peak.time for peak in video.peaks)}
        video.rows = [r for k, r in enumerate(video.rows) if k % step == 0 or r["time"] in times]
    return [f"The report's curves show the peaks and one in {step} of the other sampled frames."]
