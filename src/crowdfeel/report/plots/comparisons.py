"""Plots of what `compare` returns."""

from collections.abc import Iterable
from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd

from crowdfeel.analysis.compare import TIME_ALONE
from crowdfeel.errors import InputError
from crowdfeel.learning.record import LearningCurve
from crowdfeel.palette import GREY, INK, METHOD_COLOURS, SCORE_COLOUR
from crowdfeel.report.plots.axes import (
    in_percent,
    legend_above,
    literal,
    metric_title,
    named_rows,
    styled,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from crowdfeel.analysis.comparison import Comparison

BASELINE_LOOK = ("s", GREY)


def plot_comparison(
    comparison: "Comparison", metric: str | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw the methods, best first, with 95% intervals. Of hold-outs, the largest is drawn."""
    standings, metric = comparison.standings[-1], _metric(comparison, metric)
    titles = standings.losses[metric].dropna().sort_values(kind="stable").index
    ax = styled(ax, "x")
    for place, title in zip(named_rows(ax, titles), titles, strict=True):
        estimates = standings.entries[title].estimates
        marker, colour = BASELINE_LOOK if title in ("mean", TIME_ALONE) else ("o", SCORE_COLOUR)
        ax.errorbar(
            estimates.values[metric], place, None, estimates.margin(metric), marker, c=colour
        )
    if comparison.ceiling and metric in comparison.ceiling:
        ax.axvline(comparison.ceiling[metric], color=INK, linestyle=":", label="ceiling")
        legend_above(ax)
    ax.set_xlabel(metric_title(metric))
    return ax


def plot_parts(
    comparison: "Comparison",
    metric: str | None = None,
    *,
    kind: str = "qualities",
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw each method's figure for each of the ``qualities``, or of the ``subgroups``."""
    parts, metric = getattr(comparison.standings[-1], kind), _metric(comparison, metric)
    if not parts:
        raise InputError(f"This comparison has no {kind}.")
    values = pd.DataFrame({name: own.values[metric] for name, own in parts.items()})
    ax = styled(ax, "both")
    places = named_rows(ax, values.columns)
    for (title, own), (marker, colour) in zip(values.iterrows(), _looks(values.index), strict=True):
        ax.plot(own, places, marker, c=colour, alpha=0.8, label=literal(title))
    ax.set_xlabel(metric_title(metric))
    legend_above(ax)
    return ax


def plot_training_shares(
    comparison: "Comparison", metric: str | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw each method against the share of the items that it was trained on."""
    if comparison.standings[-1].protocol.training_share is None:
        raise InputError("This comparison used folds. Give compare some training_shares.")
    metric = _metric(comparison, metric)
    ax = styled(ax, "y")
    methods = comparison.table.dropna(subset=metric).groupby("method", sort=False)
    for (title, rows), (marker, colour) in zip(
        methods, _looks(title for title, _ in methods), strict=True
    ):
        shares, values = rows["training_share"], rows[metric]
        margins = rows[f"{metric}_high"] - values
        ax.errorbar(shares, values, margins, fmt=f"{marker}-", c=colour, label=literal(title))
    ax.set(xlabel="Share of the items trained on", ylabel=metric_title(metric))
    in_percent(ax.xaxis)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def plot_learning_curve(curve: LearningCurve | None, *, ax: "Axes | None" = None) -> "Axes":
    """Draw the ``learning_curve`` of a comparison or of an evaluation, with 95% intervals."""
    if curve is None:
        raise InputError("No learning curve was measured.")
    ax = styled(ax, "y")
    ax.errorbar(curve.items, curve.values, curve.margins, fmt="o-", color=SCORE_COLOUR)
    ax.set_xticks(curve.items, [f"{count:,}" for count in curve.items])
    ax.set(xlabel="Training items", ylabel=metric_title(curve.metric))
    return ax


def _looks(methods: Iterable[object]) -> list[tuple[str, str]]:
    looks = zip(cycle("oD^vP*X"), cycle(METHOD_COLOURS))
    return [BASELINE_LOOK if title == "mean" else next(looks) for title in methods]


def _metric(comparison: "Comparison", metric: str | None) -> str:
    standings = comparison.standings[-1]
    if metric is not None and metric not in standings.values:
        raise InputError(f"The metrics are {', '.join(standings.values)}, not {metric!r}.")
    return metric or standings.metric
