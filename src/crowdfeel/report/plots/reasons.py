"""Reasons as plots: one item's, the ends of a model of pictures, and a table's columns."""

import math
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.model.grounds import Reason
from crowdfeel.model.model import Model
from crowdfeel.palette import GREY, INK, SCORE_COLOUR
from crowdfeel.report.plots.axes import literal, named_rows, styled

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

RAISES, LOWERS = "#F56600", "#1A6FE0"
LOW_TO_HIGH = ("#44AA99", "#DDDDDD", "#882255")

MOST_AT_AN_END = 5
MOST_COLUMNS = 12
MOST_OUTPUTS = 16
ROW_INCHES = 0.27


def new_figure(width: float, height: float) -> "Figure":
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def draw_effects(ax: "Axes", reasons: Sequence[Reason], in_points: bool, otherwise: str) -> None:
    """Draw a bar for each reason, from those that raise the answer to those that lower it.

    Args:
        in_points: Whether the effects are on a share.
        otherwise: What to say if there are none.
    """
    if not reasons:
        _say(ax, otherwise)
        return
    reasons = sorted(reasons, key=lambda each: -each.effect)
    effects = np.array([each.effect for each in reasons]) * (100 if in_points else 1)
    places = named_rows(styled(ax, "x"), [each.reason for each in reasons])
    ax.set_ylim(max(len(places), 3) - 0.4, -0.6)
    ax.barh(places, effects, 0.6, color=np.where(effects > 0, RAISES, LOWERS))
    ax.axvline(0, color=GREY, linewidth=1)
    ax.set_xlabel("Percentage points" if in_points else "Change in the score", size=9)


def ends_figure(model: Model, drivers: Sequence[Reason], note: str | None = None) -> "Figure":
    """Draw the phrases that each output's high and low ends have in common."""
    outputs = list(dict.fromkeys(each.output for each in drivers))[:MOST_OUTPUTS]
    across = int(np.clip(len(outputs), 1, 3))
    rows = max(math.ceil(len(outputs) / across), 1)
    figure = new_figure(max(4.6 * across, 7), 0.7 + rows * (1 + 2 * MOST_AT_AN_END * ROW_INCHES))
    title = "How far from the average answer the training pictures lie that show each phrase"
    if not outputs:
        _say(figure.add_subplot(), note or "No phrase is known to mark either end.")
        return figure
    figure.suptitle("\n".join([title, *textwrap.wrap(note or "", 80)]), size=11)
    for place, output in enumerate(outputs, start=1):
        own = [each for each in drivers if each.output == output]
        ends = ([each for each in own if side * each.effect > 0] for side in (1, -1))
        ax, is_share = figure.add_subplot(rows, across, place), output in (model.labels or ())
        draw_effects(ax, [r for end in ends for r in end[:MOST_AT_AN_END]], is_share, "")
        ax.set_title(literal(output))
    return figure


def columns_figure(
    model: Model, drivers: Sequence[Reason], X: Floats, effects: Floats, note: str | None = None
) -> "Figure":
    """Draw the chief columns' importance on held-out rows, beside their effects on the rows ``X``.

    Args:
        effects: Shape (rows, columns, outputs).
    """
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap

    outputs = np.flatnonzero(effects.any(axis=(0, 1)))[:MOST_OUTPUTS]
    height = 1.2 + min(X.shape[1], MOST_COLUMNS) * ROW_INCHES
    figure = new_figure(11, 0.6 + max(len(outputs), 1) * height)
    if not len(outputs):
        _say(figure.add_subplot(), note or "No column changes the answer for these rows.")
        return figure
    if note:
        figure.suptitle(textwrap.fill(note, 120), size=10)
    names = list(model.features or ())
    tints = LinearSegmentedColormap.from_list("values", LOW_TO_HIGH).with_extremes(bad=INK)
    ranks = pd.DataFrame(X).rank(method="dense") - 1  # So that a rare flag's 0 is low.
    shades = (ranks / ranks.max().clip(lower=1)).to_numpy()
    panels = figure.subplots(len(outputs), 2, squeeze=False, sharey="row", width_ratios=[2, 3])
    for output, (left, right) in zip(outputs, panels, strict=True):
        is_share = (name := model.columns[output]) in (model.labels or ())
        own = effects[:, :, output] * (100 if is_share else 1)
        tested = [each for each in drivers if each.output == name][:MOST_COLUMNS]
        sizes = np.abs(own).mean(axis=0)
        chief = [names.index(r.reason) for r in tested] or [*np.argsort(-sizes)[:MOST_COLUMNS]]
        places = named_rows(styled(left, "x"), [names[column] for column in chief])
        if tested:
            falls, margins = np.array([(r.effect, r.margin) for r in tested]).T
            left.barh(places, falls, 0.6, xerr=margins, color=SCORE_COLOUR, ecolor=INK)
            left.set_title("Importance on held-out rows", size=10)
            left.set_xlabel("Correlation lost without it, with its 95% interval", size=9)
        else:
            left.barh(places, sizes[chief], 0.6, color=SCORE_COLOUR)
            left.set_title("Mean size of the effect on these rows", size=10)
        heights = places + np.random.default_rng(0).uniform(-0.3, 0.3, (len(X), 1))
        dots = tints(shades[:, chief].ravel())
        styled(right, "x").scatter(own[:, chief], heights, 10, dots, linewidths=0)
        right.axvline(0, color=GREY, linewidth=1)
        right.tick_params(axis="y", length=0)
        right.set_title(f"Effect on {literal(name)}, with a dot for each row", size=10)
        right.set_xlabel("Percentage points" if is_share else "Change in the score", size=9)
    key = figure.colorbar(ScalarMappable(cmap=tints), ax=panels[0, 1], aspect=30)
    key.set_ticks([0, 1], labels=["low", "high"])
    key.set_label("The column's value" + " (black if missing)" * bool(np.isnan(X).any()), size=9)
    return figure


def _say(ax: "Axes", text: str) -> None:
    ax.text(0.5, 0.6, textwrap.fill(text, 55), ha="center", va="center", parse_math=False)
    ax.set_axis_off()
