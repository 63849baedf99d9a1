"""The report of an evaluation: how good a model is, and where it errs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.analysis.evaluate import Evaluation
from crowdfeel.data.dataset import Votes
from crowdfeel.metrics.glossary import MEANINGS
from crowdfeel.metrics.scoring import LOWER_IS_BETTER, as_loss
from crowdfeel.report import plots
from crowdfeel.report.diagnostics import comparable_predictions, item_errors
from crowdfeel.report.document import Document, render_document
from crowdfeel.report.gallery import gather_items, model_facts
from crowdfeel.report.names import public_names
from crowdfeel.report.pages.parts import Chart, chart, command_line, curve_chart
from crowdfeel.report.sheets import evaluation_sheet
from crowdfeel.report.thumbnails import thumbnails

ITEMS_AT_EACH_END = 6


@dataclass(frozen=True)
class Gauge:
    """Places along a line, in percent from the worse end. None is for what is not known."""

    baselines: dict[str, float | None]
    model: float | None
    low: float | None
    high: float | None
    ceiling: float | None


def evaluation_page(evaluation: Evaluation, command: Sequence[str] = ()) -> Document:
    facts, sheet = model_facts(evaluation.model), evaluation_sheet(evaluation)
    metrics = [
        {"cells": cells, "meaning": MEANINGS[metric], "gauge": _gauge(evaluation, metric)}
        for metric, cells in zip(evaluation.metrics, sheet.rows, strict=True)
    ]
    errors = item_errors(evaluation)
    count = min(ITEMS_AT_EACH_END, (len(errors) + 1) // 2)
    best, worst = errors[:count], errors[count:][::-1][:count]
    context = {
        "model": facts,
        "evaluation": evaluation,
        "sheet": sheet,
        "metrics": metrics,
        "charts": _charts(evaluation) if len(errors) else [],
        "has_truth": "pairs" not in errors,
        "levelled": comparable_predictions(evaluation) is not evaluation.predictions,
        "facts": evaluation.dataset.facts,
        "command": command_line(command),
    }
    data = {"model": facts, "best": _items(evaluation, best), "worst": _items(evaluation, worst)}
    return render_document(Path(__file__).with_suffix(".html"), context, data)


def _gauge(evaluation: Evaluation, metric: str) -> Gauge:
    value, margin = evaluation.metrics[metric], evaluation.estimates.margin(metric)
    best = (evaluation.ceiling or {}).get(metric, np.nan)
    # Where a correlation is undefined, knowing nothing still stands at zero.
    rivals = [np.nan_to_num(figures[metric]) for figures in evaluation.baselines.values()]
    model, ceiling, *baselines = (-as_loss(metric, figure) for figure in (value, best, *rivals))
    points = np.array([model, model - margin, model + margin, ceiling, *baselines])
    perfect = 0 if metric in LOWER_IS_BETTER else 1
    left, right = np.nanmin(points), np.nanmax([*points, perfect if np.isnan(best) else ceiling])
    shares = 100 * (points - left) / (right - left or 1)
    places = [None if np.isnan(share) else round(float(share), 1) for share in shares]
    return Gauge(dict(zip(evaluation.baselines, places[4:], strict=True)), *places[:4])


def _charts(evaluation: Evaluation) -> list[Chart]:
    dataset = evaluation.dataset
    if isinstance(dataset, Votes):
        reading = "Where the model says 30%, do 30% of people agree? On the dotted line they do."
    elif dataset.scores is not None:
        reading = "Each dot is an item. On the dotted line, the prediction is right on average."
    else:
        reading = "A wider gap between two scores should mean a safer bet on their order."
    charts = [chart("Calibration", reading, plots.plot_calibration, evaluation)]
    if isinstance(dataset, Votes):
        rows = len(dataset.labels)
        misses = "A bar that stops short of both squares beats giving every item the average."
        biases = "A bar that passes its diamond is a label that the model expects too often."
        charts += [
            chart("Errors by label", misses, plots.plot_label_errors, evaluation, rows),
            chart("Bias by label", biases, plots.plot_label_shares, evaluation, rows),
        ]
    if curve := evaluation.learning_curve:
        charts.append(curve_chart(curve, "In training"))
    return charts


def _items(evaluation: Evaluation, errors: pd.DataFrame) -> list[dict[str, Any]]:
    """Return these rows of `item_errors` for the gallery, each with its truth and its error."""
    rows, outputs = errors.index.to_numpy(), evaluation.model.outputs
    dataset = evaluation.dataset.take(rows)
    table = pd.DataFrame(comparable_predictions(evaluation)[rows], columns=outputs)
    is_telemetry = dataset.features is not None and dataset.times is not None
    names = dataset.groups if is_telemetry and dataset.groups is not None else dataset.items
    table = table.assign(item=public_names(names), status="ok", time=dataset.times)
    items = list(gather_items(table, np.arange(len(rows)), outputs).values())
    for item, copy in zip(items, thumbnails(dataset.pictures or []), strict=False):
        item.thumbnail = copy.uri
    if isinstance(dataset, Votes):
        truths, notes = dataset.shares.tolist(), [f"KL {kl:.3f}" for kl in errors["error"]]
    elif dataset.scores is not None:
        truths = dataset.scores[:, None].tolist()
        notes = [f"Off by {gap:.3g}" for gap in errors["error"]]
    else:
        truths = [None] * len(rows)
        notes = [
            f"{(1 - error) * pairs:g} of its {pairs} pairs in the right order"
            for error, pairs in zip(errors["error"], errors["pairs"], strict=True)
        ]
    return [
        vars(item) | {"truth": truth, "note": note}
        for item, truth, note in zip(items, truths, notes, strict=True)
    ]
