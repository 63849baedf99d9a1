"""The report of an evaluation: how good a model is, and where it errs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.analysis.evaluate import Evaluation
from crowdfeel.data.dataset import Votes
from crowdfeel.metrics.glossary import MEANINGS, METRIC_NAMES
from crowdfeel.metrics.scoring import LOWER_IS_BETTER, as_loss, leading_metric
from crowdfeel.model.learning_curve import describe_curve
from crowdfeel.report import plots
from crowdfeel.report.diagnostics import comparable_predictions, item_errors
from crowdfeel.report.document import Document, render_document
from crowdfeel.report.gallery import gather_items, model_facts
from crowdfeel.report.names import public_names
from crowdfeel.report.pages.parts import Chart, chart, command_line
from crowdfeel.report.sheets import evaluation_sheet
from crowdfeel.report.thumbnails import thumbnails

ITEMS_AT_EACH_END = 6


@dataclass(frozen=True)
class Gauge:
    """Places along a line, in percent from the worse end. None is for what is not known."""

    baseline: float | None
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
        "verdict": _verdict(evaluation),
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


def _baseline(evaluation: Evaluation, metric: str) -> float:
    """Where a correlation is undefined, knowing nothing still stands at zero."""
    return float(np.nan_to_num(evaluation.baseline[metric]))


def _verdict(evaluation: Evaluation) -> str:
    metric = leading_metric(evaluation.dataset)
    name, value = METRIC_NAMES[metric], evaluation.metrics[metric]
    if np.isnan(value):
        return f"{name} is undefined on these items, so they cannot tell how good the model is."
    baseline, margin = _baseline(evaluation, metric), evaluation.estimates.margin(metric)
    gain = as_loss(metric, baseline - value)
    opening, rival = f"With {name} at {value:.3f}, the model", "giving every item the same answer"
    if not abs(gain) > margin:
        return f"{opening} cannot be told apart from {rival}."
    if gain < 0:
        return f"{opening} does worse than {rival}."
    room = as_loss(metric, baseline - (evaluation.ceiling or {}).get(metric, np.nan))
    if not room > gain:
        return f"{opening} does clearly better than {rival}."
    return (
        f"{opening} goes {gain / room:.0%} of the way from {rival} to the best that these "
        "judgements allow."
    )


def _gauge(evaluation: Evaluation, metric: str) -> Gauge:
    value, margin = evaluation.metrics[metric], evaluation.estimates.margin(metric)
    best = (evaluation.ceiling or {}).get(metric, np.nan)
    baseline, model, ceiling = (
        -as_loss(metric, figure) for figure in (_baseline(evaluation, metric), value, best)
    )
    points = np.array([baseline, model, model - margin, model + margin, ceiling])
    perfect = 0 if metric in LOWER_IS_BETTER else 1
    left, right = np.nanmin(points), np.nanmax([*points, perfect if np.isnan(best) else ceiling])
    places = 100 * (points - left) / (right - left or 1)
    return Gauge(*(None if np.isnan(place) else round(float(place), 1) for place in places))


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
        misses = "A bar that stops short of its square beats always answering with the mean."
        biases = "A bar that passes its diamond is a label that the model expects too often."
        charts += [
            chart("Errors by label", misses, plots.plot_label_errors, evaluation, rows),
            chart("Bias by label", biases, plots.plot_label_shares, evaluation, rows),
        ]
    if curve := evaluation.learning_curve:
        reading = f"In training, {describe_curve(curve)}"
        charts.append(chart("Learning curve", reading, plots.plot_learning_curve, curve))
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
