"""The report of a comparison: which method is best, how surely, and how to repeat it."""

import hashlib
from collections.abc import Sequence
from functools import partial
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np

from crowdfeel.analysis.comparison import Comparison
from crowdfeel.data.dataset import Judged
from crowdfeel.metrics.glossary import MEANINGS, METRIC_NAMES, in_plain_words
from crowdfeel.metrics.scoring import conventions
from crowdfeel.report import plots
from crowdfeel.report.document import Document, render_document
from crowdfeel.report.loss_surface import loss_surface_figure
from crowdfeel.report.names import public_names, public_value
from crowdfeel.report.pages.parts import Chart, chart, command_line, curve_chart, svg_uri
from crowdfeel.report.plots.comparisons import plot_parts
from crowdfeel.report.sheets import (
    MOST_CHART_ROWS,
    comparison_breakdown,
    comparison_sheets,
    plainest_metric,
)
from crowdfeel.report.thumbnails import data_uri
from crowdfeel.results import print_csv

MOST_FOLD_ROWS = 500_000
SIGNIFICANCE = 0.05


def comparison_page(comparison: Comparison, command: Sequence[str] = ()) -> Document:
    last = comparison.standings[-1]
    context = {
        "methods": len(last.entries),
        "items": len(comparison.dataset),
        "verdict": " ".join(filter(None, [_verdict(comparison), last.protocol.caveat])),
        "charts": _charts(comparison),
        "sheets": [*comparison_sheets(comparison), *comparison_breakdown(comparison)],
        "left_out": comparison.left_out,
        "meanings": {METRIC_NAMES[metric]: MEANINGS[metric] for metric in last.values},
        "facts": comparison.dataset.facts | _setup_facts(comparison),
        "folds": _folds_file(comparison),
        "command": command_line(command),
    }
    return render_document(Path(__file__).with_suffix(".html"), context)


def _verdict(comparison: Comparison) -> str:
    standings = comparison.standings[-1]
    best, metric = standings.best, standings.metric
    leader = standings.entries[best].estimates
    if np.isnan(leader.values[metric]):
        return f"{METRIC_NAMES[metric]} is undefined on these items, so no method is best."
    verdict = f"{best} is best on {METRIC_NAMES[metric]}, at {leader.values[metric]:.3f}"
    if several := standings.qualities:
        verdict += f" on average over {len(several)} scores"
    verdict += f". It {in_plain_words(leader.values)}."
    rivals = {
        title: entry.estimates.p_value(leader, metric)
        for title, entry in standings.entries.items()
        if title != best and not np.isnan(entry.estimates.values[metric])
    }
    if close := [title for title, p in rivals.items() if not p < SIGNIFICANCE]:
        return f"{verdict} These items cannot tell it apart from {', '.join(close)}."
    if rivals:
        return f"{verdict} Its lead over each of the others is more than chance would give."
    return verdict


def _charts(comparison: Comparison) -> list[Chart]:
    last = comparison.standings[-1]
    reading = "Lines are 95% intervals. Where they overlap, the paired test decides."
    charts = [
        chart("The methods", reading, plots.plot_comparison, comparison, rows=len(last.entries))
    ]
    for title, kind in (("Each score", "qualities"), (f"By {comparison.by}", "subgroups")):
        if 0 < (rows := len(getattr(last, kind))) <= MOST_CHART_ROWS:
            reading = "The methods on each part of the judgements. The tables give the intervals."
            plot = partial(plot_parts, metric=plainest_metric(last), kind=kind)
            charts.append(chart(title, reading, plot, comparison, rows))
    if len(comparison.standings) > 1:
        reading = "Each method, trained on more and more of the items and tested on the rest."
        charts.append(chart("With more data", reading, plots.plot_training_shares, comparison))
    if curve := comparison.learning_curve:
        charts.append(curve_chart(curve, f"For {last.best_model}"))
    if comparison.setup["preset"] == "affranknet-paper":
        reading = "The paper's Fig. 1: the loss of one pair, as RankNet and AffRankNet+ see it."
        charts.append(Chart("The loss", reading, svg_uri(loss_surface_figure, (11, 4)), True))
    return charts


def _setup_facts(comparison: Comparison) -> dict[str, str]:
    setup, dataset = comparison.setup, comparison.dataset
    facts = {
        "Checksum of the judgements": _checksum(dataset),
        "Splits": "; ".join(part.protocol.description for part in comparison.standings),
        "Seed": str(setup["seed"]),
    }
    if setup["encoder"]:
        encoders = [setup["encoder"], *setup["further_encoders"]]
        facts["Encoder"] = "; ".join(map(_described, encoders))
        facts["Encoder's revision"] = "; ".join(own["revision"] for own in encoders)
    if setup["preset"]:
        facts["Preset"] = setup["preset"]
    settings = [public_value(f"{key}={value}") for key, value in setup["settings"].items()]
    facts["Settings"] = ", ".join(settings) or "the defaults"
    return facts | {"Conventions": "; ".join(conventions(dataset, comparison.convention))}


def _described(encoder: dict[str, Any]) -> str:
    height, width = encoder["preprocessing"]["size"]
    return f"{public_value(encoder['name'])}, {encoder['precision']}, {width} by {height} pixels"


def _checksum(dataset: Judged) -> str:
    """Let two people see whether they read the same judgements in the same order."""
    digest = hashlib.sha256()
    for name in ("counts", "scores", "pairs"):
        if (values := getattr(dataset, name, None)) is not None:
            digest.update(np.asarray(values, "<f8").tobytes())
    return digest.hexdigest()[:16]


def _folds_file(comparison: Comparison) -> str | None:
    """Return the folds as a CSV file to download, unless that would make the report huge."""
    repeats = sum(len(part.protocol.repeats) for part in comparison.standings)
    if repeats * len(comparison.dataset) > MOST_FOLD_ROWS:
        return None
    folds, text = comparison.folds, StringIO()
    print_csv([folds.assign(item=public_names(folds["item"]))], text)
    return data_uri("text/csv", text.getvalue().encode())
