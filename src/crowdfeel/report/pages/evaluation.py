"""The report of an evaluation: how good a model is, and where it errs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.analysis.evaluate import Evaluation
from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Rankings, Votes
from crowdfeel.metrics.glossary import MEANINGS
from crowdfeel.metrics.scoring import LOWER_IS_BETTER, as_loss
from crowdfeel.report import plots
from crowdfeel.report.diagnostics import comparable_predictions, item_errors
from crowdfeel.report.document import Document, render_document
from crowdfeel.report.gallery import gather_items, model_facts
from crowdfeel.report.names import public_names
from crowdfeel.report.pages.parts import Chart, chart, command_line, curve_chart
from crowdfeel.report.plots.evaluations import plot_subgroups
from crowdfeel.report.sheets import MOST_CHART_ROWS, evaluation_breakdown, evaluation_sheet
from crowdfeel.report.thumbnails import thumbnails

ITEMS_AT_EACH_END = 6
MOST_CALIBRATIONS = 24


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
    facts["description"] = facts["description"][:1]  # The rest is a verdict on other items.
    metrics = [
        {"cells": cells, "meaning": MEANINGS[metric], "gauge": _gauge(evaluation, metric)}
        for metric, cells in zip(evaluation.metrics, sheet.rows, strict=True)
    ]
    errors, parts = _errors(evaluation), list(evaluation.qualities.values()) or [evaluation]
    count = min(ITEMS_AT_EACH_END, (len(errors) + 1) // 2)
    best, worst = errors[:count], errors[count:][::-1][:count]
    context = {
        "model": facts,
        "evaluation": evaluation,
        "sheet": sheet,
        "metrics": metrics,
        "charts": _charts(evaluation) if len(errors) else [],
        "breakdown": evaluation_breakdown(evaluation),
        "has_truth": _truth(parts[0]) is not None,
        "levelled": comparable_predictions(parts[0]) is not parts[0].predictions,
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
    charts = []
    if 0 < (rows := len(evaluation.subgroups)) <= MOST_CHART_ROWS:
        counts = "Lines are 95% intervals, and the numbers of items stand in brackets."
        charts.append(chart(f"By {evaluation.by}", counts, plot_subgroups, evaluation, rows))
    parts = [*(evaluation.qualities or {"Calibration": evaluation}).items()][:MOST_CALIBRATIONS]
    charts += [
        chart(title, reading, plots.plot_calibration, own)
        for title, own in parts
        if len(item_errors(own))
    ]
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


def _errors(evaluation: Evaluation) -> pd.DataFrame:
    """Return `item_errors` with a ``note`` on each. Several scores' ranks are averaged."""
    if not evaluation.qualities:
        return (errors := item_errors(evaluation)).assign(note=_notes(evaluation, errors))
    dataset, each = evaluation.dataset, []
    assert isinstance(dataset, Rankings)
    for name, own in evaluation.qualities.items():
        errors = _errors(own)
        errors = errors.set_axis(dataset.rows_of(name)[errors.index])
        notes = [f"Worst at {name}. {note}" for note in errors["note"]]
        each.append(errors.assign(error=errors["error"].rank(pct=True), note=notes))
    by_item = pd.concat(each).sort_values("error", kind="stable").groupby(level=0)
    return by_item.agg({"error": "mean", "note": "last"}).sort_values("error", kind="stable")


def _notes(evaluation: Evaluation, errors: pd.DataFrame) -> list[str]:
    if isinstance(evaluation.dataset, Votes):
        return [f"KL {kl:.3f}" for kl in errors["error"]]
    if "pairs" not in errors:
        form = "Off by {:.0%}" if evaluation.model.layout.ticks else "Off by {:.3g}"
        return list(map(form.format, errors["error"]))
    return [
        f"{(1 - error) * pairs:g} of its {pairs} pairs in the right order"
        for error, pairs in zip(errors["error"], errors["pairs"], strict=True)
    ]


def _truth(evaluation: Evaluation) -> Floats | None:
    dataset = evaluation.dataset
    return dataset.shares if isinstance(dataset, Votes) else dataset.scores


def _by_output(evaluation: Evaluation, of: Callable[[Evaluation], Floats | None]) -> Floats:
    """Return a column for each of the model's outputs, with NaN where an item was not judged."""
    dataset, outputs = evaluation.dataset, evaluation.model.outputs
    values = np.full((len(dataset), len(outputs)), np.nan)
    if isinstance(dataset, Rankings) and dataset.qualities:
        for name, own in evaluation.qualities.items():
            values[dataset.rows_of(name), outputs.index(name)] = _by_output(own, of)[:, 0]
    elif (given := of(evaluation)) is not None:
        values[:] = given.reshape(values.shape)
    return values


def _items(evaluation: Evaluation, errors: pd.DataFrame) -> list[dict[str, Any]]:
    """Return these rows of `_errors` for the gallery, each with its truth and its error."""
    rows, outputs = errors.index.to_numpy(), evaluation.model.outputs
    dataset = evaluation.dataset.take(rows)
    table = pd.DataFrame(_by_output(evaluation, comparable_predictions)[rows], columns=outputs)
    is_telemetry = dataset.features is not None and dataset.times is not None
    names = dataset.groups if is_telemetry and dataset.groups is not None else dataset.items
    table = table.assign(item=public_names(names), status="ok", time=dataset.times)
    items = list(gather_items(table, np.arange(len(rows))).values())
    for item, copy in zip(items, thumbnails(dataset.pictures or []), strict=False):
        item.thumbnail = copy.uri
    truths = [
        None if np.isnan(own).all() else [None if np.isnan(v) else v for v in own.tolist()]
        for own in _by_output(evaluation, _truth)[rows]
    ]
    return [
        vars(item) | {"truth": truth, "note": note}
        for item, truth, note in zip(items, truths, errors["note"], strict=True)
    ]
