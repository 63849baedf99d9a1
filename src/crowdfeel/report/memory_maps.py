"""Explanations as pictures, after Figs. 5 to 7 of the SAMNet paper, and as a table of votes."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from PIL import Image

from crowdfeel.analysis.explain import Appraisal, Explanation
from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError
from crowdfeel.files import check_output, written_output
from crowdfeel.media.picture import Status
from crowdfeel.palette import colours
from crowdfeel.report.plots.axes import legend_above, missing_glyphs_ignored
from crowdfeel.results import check_destination, write_results

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

TABLE = "votes.csv"
SUFFIX = ".explained.png"
OVERVIEW = f"distributions{SUFFIX}"

PANEL_INCHES = 2.2
MOST_COLUMNS = 6
MOST_IN_OVERVIEW = 12
OPACITY = 0.6
WIDE_FONTS = {
    *("Arial Unicode MS", "Malgun Gothic", "Microsoft YaHei", "Yu Gothic"),
    *("Noto Sans CJK JP", "Noto Sans CJK SC"),
}
"""Where installed, they draw the Chinese, Japanese and Korean that Matplotlib's own font lacks."""


def write_explanations(
    explanations: Iterable[Explanation], folder: Path, overwrite: bool = False
) -> Counter[Status]:
    """Write a figure for each picture and ``votes.csv``, and return how many had each status.

    Where true shares are known, one more figure sets the first few against their predictions.
    """
    check_destination(folder / TABLE, overwrite)
    for earlier in folder.glob(f"*{SUFFIX}"):
        check_output(earlier, [".png"], overwrite)
    statuses: Counter[Status] = Counter()
    with_truth: list[Explanation] = []

    def tables() -> Iterator[pd.DataFrame]:
        for number, explanation in enumerate(explanations, start=1):
            statuses[explanation.status] += 1
            file = None
            if explanation.status is Status.OK:
                stem = re.sub(r"[^\w-]+", "_", PurePath(explanation.name).stem)[:50]
                file = f"{number:03}-{stem}{SUFFIX}"
                _save(memory_maps_figure(explanation), folder / file, overwrite)
                if explanation.truth is not None and len(with_truth) < MOST_IN_OVERVIEW:
                    with_truth.append(explanation)
            yield votes_table(explanation, file)

    write_results(tables(), folder / TABLE, overwrite)
    if with_truth:
        _save(distributions_figure(with_truth), folder / OVERVIEW, overwrite)
    return statuses


def votes_table(explanation: Explanation, figure: str | None = None) -> pd.DataFrame:
    """Return a row for the whole model, as the branch ``all``, and one for each branch."""
    nothing = Appraisal(np.full(len(explanation.outputs), np.nan), None, np.empty((0, 0)))
    appraisals = [explanation.overall or nothing, *explanation.branches]
    own = {
        "item": explanation.name,
        "status": explanation.status.value,
        "time": np.nan if explanation.time is None else explanation.time,
        "figure": figure,
        "branch": ["all", *map(str, range(1, len(appraisals)))],
        "vote": [appraisal.vote for appraisal in appraisals],
    }
    # Labels keep their names, so a column of ours gives way to one.
    table = pd.DataFrame({k + "_" * (k in explanation.outputs): v for k, v in own.items()})
    table[list(explanation.outputs)] = np.array([appraisal.values for appraisal in appraisals])
    return table


def memory_maps_figure(explanation: Explanation) -> "Figure":
    """Draw the picture, the model's map and shares, and each branch's map (Figs. 5 and 6)."""
    image, overall, branches = explanation.image, explanation.overall, explanation.branches
    if image is None or overall is None:
        raise InputError(f"{explanation.name} is {explanation.status}, so it has no maps to draw.")
    rows = math.ceil(len(branches) / MOST_COLUMNS)
    columns = 2 if overall.vote is None else max(4, math.ceil(len(branches) / max(rows, 1)))
    figure = _figure(1 + rows, columns)
    grid = figure.add_gridspec(1 + rows, columns)
    _draw_picture(figure.add_subplot(grid[0, 0]), image, _short_name(explanation))
    _draw_map(figure.add_subplot(grid[0, 1]), image, overall, "All" if branches else "")
    if overall.vote is not None:
        _draw_shares(figure.add_subplot(grid[0, 2:]), explanation, overall.values)
    for place, branch in enumerate(branches):
        _draw_map(figure.add_subplot(grid[columns + place]), image, branch, str(place + 1))
    return figure


def distributions_figure(explanations: Sequence[Explanation]) -> "Figure":
    """Draw each picture beside its predicted shares, and the true ones if known (Fig. 7)."""
    across = min(len(explanations), 2)
    rows = math.ceil(len(explanations) / across)
    figure = _figure(rows, 3 * across)
    grid = figure.add_gridspec(rows, 2 * across, width_ratios=[1, 2] * across)
    for place, explanation in enumerate(explanations):
        image, overall = explanation.image, explanation.overall
        if image is not None and overall is not None:
            _draw_picture(figure.add_subplot(grid[2 * place]), image, _short_name(explanation))
            _draw_shares(figure.add_subplot(grid[2 * place + 1]), explanation, overall.values)
    return figure


def overlay(image: Image.Image, heat: Floats) -> Image.Image:
    """Return the picture under its map, from dark for nothing to yellow for the strongest place."""
    from matplotlib import colormaps

    smooth = Image.fromarray(heat.astype(np.float32)).resize(image.size, Image.Resampling.BICUBIC)
    painted = colormaps["inferno"](np.asarray(smooth).clip(0, 1), bytes=True)[..., :3]
    return Image.blend(image.convert("L").convert("RGB"), Image.fromarray(painted), OPACITY)


def _figure(rows: int, columns: int) -> "Figure":
    from matplotlib.figure import Figure

    return Figure((columns * PANEL_INCHES, rows * PANEL_INCHES), layout="constrained")


def _text(size: int = 9) -> dict[str, Any]:
    """Users' names are text, even between dollar signs."""
    return {"fontsize": size, "fontfamily": _fonts(), "parse_math": False}


@cache
def _fonts() -> list[str]:
    from matplotlib.font_manager import get_font_names

    return ["sans-serif", *sorted(WIDE_FONTS.intersection(get_font_names()))]


def _short_name(explanation: Explanation) -> str:
    name = PurePath(explanation.name).name
    name = name if len(name) <= 28 else f"…{name[-27:]}"
    return f"{name}\n(unfamiliar to the model)" if explanation.is_unfamiliar else name


def _short(label: str) -> str:
    return label if len(label) <= 20 else f"{label[:19]}…"


def _draw_picture(axes: "Axes", image: Image.Image, title: str) -> None:
    axes.imshow(image)
    axes.set_title(title, **_text())
    axes.set_axis_off()


def _draw_map(axes: "Axes", image: Image.Image, appraisal: Appraisal, who: str) -> None:
    best = appraisal.values.max()
    verdict = (
        f"score {best:.3g}" if appraisal.vote is None else f"{_short(appraisal.vote)} {best:.0%}"
    )
    title = f"{who}: {verdict}" if who else verdict
    if not appraisal.map.any():
        title += "\n(no place speaks for it)"
    _draw_picture(axes, overlay(image, appraisal.map), title)


def _draw_shares(axes: "Axes", explanation: Explanation, predicted: Floats) -> None:
    labels, places = explanation.outputs, np.arange(len(predicted))
    bars = axes.bar(places, predicted, 0.8, color=colours(labels), label="predicted")
    if explanation.truth is not None:
        outlines = axes.bar(places, explanation.truth, 0.45, fill=False, label="true")
        legend_above(axes, handles=[bars, outlines], fontsize=8)
    names = list(map(_short, labels))
    axes.set_xticks(places, names, rotation=35, ha="right", rotation_mode="anchor", **_text(8))
    axes.tick_params(axis="y", labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def _save(figure: "Figure", path: Path, overwrite: bool) -> None:
    with written_output(path, overwrite) as draft, missing_glyphs_ignored():
        figure.savefig(draft, dpi=110)
