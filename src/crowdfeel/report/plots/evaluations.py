"""Plots of what `evaluate` returns."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crowdfeel.data.dataset import Votes
from crowdfeel.errors import InputError
from crowdfeel.metrics.glossary import METRIC_NAMES
from crowdfeel.palette import GREY, INK, SCORE_COLOUR, colours
from crowdfeel.report.diagnostics import calibration, comparable_predictions, label_errors
from crowdfeel.report.plots.axes import in_percent, legend_above, metric_title, named_rows, styled
from crowdfeel.report.plots.predictions import plot_distribution

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from crowdfeel.analysis.evaluate import Evaluation

MOST_DOTS = 1500


def plot_metrics(evaluation: "Evaluation", *, ax: "Axes | None" = None) -> "Axes":
    """Draw each metric and its 95% interval between the baselines and the ceiling."""
    metrics, estimates = evaluation.metrics, evaluation.estimates
    ax = styled(ax, "x")
    places = named_rows(ax, map(METRIC_NAMES.get, metrics))
    for name, figures in evaluation.baselines.items():
        values, colour = [figures[metric] for metric in metrics], GREY if name == "mean" else INK
        ax.plot(values, places, "s", color=colour, markersize=9, label=name)
    margins = [estimates.margin(metric) for metric in metrics]
    ax.errorbar(list(metrics.values()), places, None, margins, "o", c=SCORE_COLOUR, label="model")
    if evaluation.ceiling:
        best = [evaluation.ceiling.get(metric, np.nan) for metric in metrics]
        ax.plot(best, places, "|", color=INK, markersize=14, markeredgewidth=2, label="ceiling")
    legend_above(ax)
    return ax


def plot_subgroups(evaluation: "Evaluation", *, ax: "Axes | None" = None) -> "Axes":
    """Draw the leading metric of each subgroup, with its 95% interval, beside that of all."""
    if not (parts := evaluation.subgroups):
        raise InputError("This evaluation has no subgroups. Give evaluate a column as by.")
    metric, ax = evaluation.verdict.metric, styled(ax, "x")
    places = named_rows(ax, (f"{name} ({own.items:,})" for name, own in parts.items()))
    values = [own.estimates.values[metric] for own in parts.values()]
    margins = [own.estimates.margin(metric) for own in parts.values()]
    ax.errorbar(values, places, None, margins, "o", c=SCORE_COLOUR)
    ax.axvline(evaluation.metrics[metric], color=INK, linestyle=":", label="all")
    left, right = ax.get_xlim()  # A few items' interval may pass all that the metric can be.
    least, most = {"kl": (0, right), "kendall": (-1, 1)}.get(metric, (0, 1))
    ax.set_xlim(max(left, least - 0.02), min(right, most + 0.02))
    ax.set_xlabel(metric_title(metric))
    legend_above(ax)
    return ax


def plot_calibration(evaluation: "Evaluation", *, ax: "Axes | None" = None) -> "Axes":
    """Draw what people said against what was predicted. With pairs alone: how often it is right."""
    dataset, bins = evaluation.dataset, calibration(evaluation)
    ax = styled(ax, "both")
    ax.plot(bins["predicted"], bins["true"], "o-", color=SCORE_COLOUR, zorder=3, label="average")
    if isinstance(dataset, Votes):
        ax.set(xlabel="Predicted share", ylabel="Share of the votes")
        in_percent(ax.xaxis)
        in_percent(ax.yaxis)
    elif dataset.scores is not None:
        rows = np.random.default_rng(0).permutation(len(dataset))[:MOST_DOTS]
        predicted = comparable_predictions(evaluation)[rows]
        ax.plot(predicted, dataset.scores[rows], ".", color=GREY, alpha=0.4, markeredgewidth=0)
        ax.set(xlabel="Predicted score", ylabel="True score")
    else:
        ax.axhline(0.5, color=INK, linestyle=":", label="chance")
        ax.set(xlabel="Gap between two scores", ylabel="Pairs in the right order", ylim=(0, 1.05))
        in_percent(ax.yaxis)
        legend_above(ax)
        return ax
    start = bins["predicted"].iloc[0]
    ax.axline((start, start), slope=1, color=INK, linestyle=":", label="perfect")
    legend_above(ax)
    return ax


def plot_label_errors(evaluation: "Evaluation", *, ax: "Axes | None" = None) -> "Axes":
    """Draw by how much each label's share is missed on average, beside the baselines."""
    errors = label_errors(evaluation)
    ax = styled(ax, "x")
    places = named_rows(ax, errors.index)
    ax.barh(places, errors["error"], 0.7, color=colours(list(errors.index)))
    ax.plot(errors["baseline_error"], places, "s", color=GREY, mec="white", label="mean")
    ax.plot(errors["constant_error"], places, "s", color=INK, mec="white", label="constant")
    in_percent(ax.xaxis)
    ax.set_xlabel("Average miss of the share")
    legend_above(ax)
    return ax


def plot_label_shares(evaluation: "Evaluation", *, ax: "Axes | None" = None) -> "Axes":
    """Draw each label's average share, predicted beside true, which shows any bias."""
    means = label_errors(evaluation)
    return plot_distribution(means["predicted"], means["true"].to_numpy(), ax=ax)


def plot_item(evaluation: "Evaluation", row: int, *, ax: "Axes | None" = None) -> "Axes":
    """Draw one item, predicted beside true. `item_errors` lists the rows, best first."""
    dataset = evaluation.dataset
    truth = dataset.shares if isinstance(dataset, Votes) else dataset.scores
    if truth is None:
        raise InputError("These items were judged in pairs, so they have no true value to draw.")
    predicted = pd.Series(comparable_predictions(evaluation)[row], evaluation.model.outputs)
    return plot_distribution(predicted, np.atleast_1d(truth[row]), ax=ax)
