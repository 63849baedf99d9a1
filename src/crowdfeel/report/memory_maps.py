"""Explanations as figures: a large map with its reasons, and Figs. 5 to 7 of the SAMNet paper."""

import math
import textwrap
from collections.abc import Sequence
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageColor, ImageFilter, ImageOps

from crowdfeel.analysis.explain import Appraisal, Explanation
from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError
from crowdfeel.media.images import shrunk
from crowdfeel.palette import colours
from crowdfeel.report.plots.axes import in_percent, legend_above, literal
from crowdfeel.report.plots.reasons import LOWERS, RAISES, draw_effects, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, SubFigure

__all__ = ["LOWERS", "RAISES", "VOTERS_KEY", "map_reading", "overlay"]

VOTERS_KEY = (
    "The model's answer is the mean of these simulated voters. They are parts of the model, and no "
    "real people. Each map shows what raises or lowers that voter's choice."
)

PANEL_INCHES = 2.2
MOST_COLUMNS = 6
VOTER_SIDE = 224
OPACITY = 0.7
GREYS = ("#303030", "#f0f0f0")
"""What a picture's black and white become, so that a tint shows on both."""


def memory_maps_figure(explanation: Explanation, note: str | None = None) -> "Figure":
    """Draw the map with its key, the picture, the answer and its reasons, and then any voters.

    Args:
        note: What the reader must know of the reasons.
    """
    image, overall, branches = explanation.image, explanation.overall, explanation.branches
    if image is None or overall is None:
        raise InputError(f"{explanation.name} has no maps to draw.")
    rows = math.ceil(len(branches) / MOST_COLUMNS)
    heights = [7, *([1.9 * rows + 0.6] if rows else [])]
    figure = new_figure(12, sum(heights))
    bands = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    left, right = bands[0].subfigures(1, 2, width_ratios=[3, 2])
    _draw_main_map(left, explanation, image, overall)
    has_shares, is_share = bool(explanation.labels), overall.output in explanation.labels
    panels = right.subplots(2 + has_shares, height_ratios=[3, *[2] * has_shares, 2])
    _draw_picture(panels[0], image, _short_name(explanation))
    if has_shares:
        _draw_shares(panels[1], explanation, overall.values)
    reasons = [each for each in explanation.reasons if each.output == overall.output]
    draw_effects(panels[-1], reasons, is_share, note or "No phrase has a clear effect.")
    panels[-1].set_title(f"What it shows, and the effect on {literal(overall.output)}", size=10)
    if branches:
        bands[1].suptitle(textwrap.fill(VOTERS_KEY, 120), size=10)
        grid, small = bands[1].add_gridspec(rows, MOST_COLUMNS), shrunk(image, VOTER_SIDE)
        for place, branch in enumerate(branches):
            column = explanation.outputs.index(branch.output)
            title = f"Voter {place + 1}: {_answer(explanation, branch)}"
            axes = bands[1].add_subplot(grid[place])
            _draw_picture(axes, overlay(small, branch.effects[column]), title)
    return figure


def distributions_figure(explanations: Sequence[Explanation]) -> "Figure":
    """Draw each picture beside its predicted shares, and the true ones if known (Fig. 7)."""
    across = min(len(explanations), 2)
    rows = math.ceil(len(explanations) / across)
    figure = new_figure(3 * across * PANEL_INCHES, rows * PANEL_INCHES)
    grid = figure.add_gridspec(rows, 2 * across, width_ratios=[1, 2] * across)
    for place, explanation in enumerate(explanations):
        image, overall = explanation.image, explanation.overall
        if image is not None and overall is not None:
            _draw_picture(figure.add_subplot(grid[2 * place]), image, _short_name(explanation))
            _draw_shares(figure.add_subplot(grid[2 * place + 1]), explanation, overall.values)
    return figure


def overlay(image: Image.Image, effects: Floats) -> Image.Image:
    """Return the picture in grey, tinted `RAISES` or `LOWERS` as strongly as each place does so."""
    grey = ImageOps.colorize(image.convert("L"), *GREYS)
    blur = ImageFilter.GaussianBlur([side / len(effects) / 2 for side in image.size])
    smooth = np.zeros(image.size[::-1])
    for sign in (1, -1):
        part = (255 * sign * effects / (np.abs(effects).max() or 1)).clip(0).astype(np.uint8)
        large = Image.fromarray(part).resize(image.size, Image.Resampling.BILINEAR)
        smooth += sign * np.asarray(large.filter(blur), float)
    tint = np.where(smooth[..., None] > 0, ImageColor.getrgb(RAISES), ImageColor.getrgb(LOWERS))
    opacity = 255 * OPACITY * np.abs(smooth) / (np.abs(smooth).max() or 1)
    painted, mask = (Image.fromarray(each.astype(np.uint8)) for each in (tint, opacity))
    return Image.composite(painted, grey, mask)


def map_reading(explanation: Explanation, output: str, title: str) -> str:
    """Say how to read an output's map and, if it was put to the test, how that went."""
    overall, column = explanation.overall, explanation.outputs.index(output)
    if not (overall and overall.effects[column].any()):
        return f"No place makes a difference to {title}."
    key = (
        f"Orange places raise {title} and blue places lower it. "
        "The strongest get the full colour, however small their effect."
    )
    if output != overall.output or overall.when_covered is None:
        return key
    ends = overall.values[column], overall.when_covered
    before, after = (_value(explanation, output, end) for end in ends)
    colour, verb = ("orange", "lower") if overall.is_raised else ("blue", "raise")
    covering = f"{key} Covering the {colour} places"
    if before != after and (ends[1] < ends[0]) == overall.is_raised:
        return f"{covering} {verb}s it from {before} to {after}."
    return f"{covering} does not {verb} it ({before} to {after}), so do not rely on this map."


def _draw_main_map(
    figure: "SubFigure", explanation: Explanation, image: Image.Image, overall: Appraisal
) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap

    column, axes = explanation.outputs.index(overall.output), figure.add_subplot()
    _draw_picture(axes, overlay(image, overall.effects[column]), _answer(explanation, overall), 16)
    tints = LinearSegmentedColormap.from_list("key", [LOWERS, GREYS[1], RAISES])
    key = figure.colorbar(
        ScalarMappable(cmap=tints), ax=axes, location="bottom", shrink=0.6, aspect=30, pad=0.02
    )
    key.set_ticks([0, 0.5, 1], labels=["lowers it", "no effect", "raises it"])
    reading = map_reading(explanation, overall.output, literal(overall.output))
    key.set_label(textwrap.fill(reading, 90), size=10)


def _answer(explanation: Explanation, appraisal: Appraisal) -> str:
    value = appraisal.values[explanation.outputs.index(appraisal.output)]
    return f"{literal(appraisal.output)} {_value(explanation, appraisal.output, value)}"


def _value(explanation: Explanation, output: str, value: float) -> str:
    if output in explanation.labels:
        return f"{value:.0%}"
    return f"{value:z.3g}" if abs(value) < 1000 else f"{value:,.0f}"


def _short_name(explanation: Explanation) -> str:
    name = literal(textwrap.fill(PurePath(explanation.name).name, 40, max_lines=2, placeholder="…"))
    return f"{name}\n(unfamiliar to the model)" if explanation.is_unfamiliar else name


def _draw_picture(axes: "Axes", image: Image.Image, title: str, size: int = 9) -> None:
    axes.imshow(image)
    axes.set_title(title, size=size)
    axes.set_axis_off()


def _draw_shares(axes: "Axes", explanation: Explanation, predicted: Floats) -> None:
    labels, places = explanation.labels, np.arange(len(explanation.labels))
    bars = axes.bar(places, predicted[places], 0.8, color=colours(labels), label="predicted")
    if explanation.truth is not None:
        outlines = axes.bar(places, explanation.truth, 0.45, fill=False, label="true")
        legend_above(axes, handles=[bars, outlines], fontsize=8)
    names = list(map(literal, labels))
    axes.set_xticks(places, names, rotation=35, ha="right", rotation_mode="anchor", size=8)
    in_percent(axes.yaxis)
    axes.tick_params(axis="y", labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
