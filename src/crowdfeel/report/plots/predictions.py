"""Plots of the table that `Model.predict` returns. They show intervals where it has them."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.picture import Status
from crowdfeel.palette import INK, output_colours
from crowdfeel.report.gallery import peak_places
from crowdfeel.report.plots.axes import in_percent, legend_above, literal, named_rows, styled
from crowdfeel.results import RESERVED_COLUMNS

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_distribution(
    row: pd.Series | pd.DataFrame, truth: Floats | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw one row's shares as bars, and the ``truth``, as votes or shares, as diamonds."""
    table = row.to_frame().T if isinstance(row, pd.Series) else row
    if len(table) != 1:
        raise InputError(f"Expected one row, such as predictions.iloc[0], but got {len(table):,}.")
    if (status := table.iloc[0].get("status", Status.OK)) != Status.OK:
        raise InputError(f"This row has the status {status}, so it has no values to draw.")
    colours = _colours(table)
    ax = styled(ax, "x")
    places = named_rows(ax, colours)
    ax.barh(places, _values(table, list(colours))[0], 0.7, color=list(colours.values()))
    _draw_intervals(ax, places, table, list(colours))
    if truth is not None:
        truth = np.asarray(truth[list(colours)] if isinstance(truth, pd.Series) else truth, float)
        truth = truth / truth.sum() if len(truth) > 1 else truth
        ax.plot(truth, places, "D", color=INK, markerfacecolor="white", label="true", clip_on=False)
        legend_above(ax)
    if len(colours) > 1:
        ax.set_xlabel("Share of the crowd")
        in_percent(ax.xaxis)
    return ax


def plot_ranking(
    predictions: pd.DataFrame, by: str = "score", most: int = 20, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw the items that are highest on the score, or on one label."""
    colours = _colours(predictions, [by])
    top = predictions.dropna(subset=by).nlargest(most, by)
    ax = styled(ax, "x")
    places = named_rows(ax, top["item"])
    _draw_intervals(ax, places, top, [by])
    ax.plot(top[by], places, "o", color=colours[by], markersize=8)
    ax.set_xlabel(literal(by))
    return ax


def plot_timeline(
    predictions: pd.DataFrame, labels: Sequence[str] | None = None, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw one video's curves, or those of some ``labels``, with a dot at the peak of each."""
    if "time" not in predictions:
        raise InputError("These predictions have no column time, so they are not of a video.")
    if len(items := predictions.get("group", predictions["item"]).unique()) > 1:
        raise InputError(f"Expected the rows of one video, but got those of {first_few(items)}.")
    colours = _colours(predictions, labels)
    table = predictions.sort_values("time")
    times = table["time"].to_numpy(float)
    ax = styled(ax, "y")
    # Dashes tell the curves apart where colour cannot.
    for (label, colour), dashes in zip(colours.items(), cycle(["-", "--", "-.", ":"])):
        values = table[label].to_numpy(float)
        peaks = peak_places(values, 1).tolist()
        ax.plot(times, values, f"{dashes}o", color=colour, markevery=peaks, label=literal(label))
        if _has_intervals(table) and len(colours) <= 3:
            low, high = _values(table, [f"{label}_low", f"{label}_high"]).T
            ax.fill_between(times, low, high, color=colour, alpha=0.15, linewidth=0)
    ax.set_xlabel("Seconds")
    if len(_colours(predictions)) > 1:
        in_percent(ax.yaxis)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _colours(table: pd.DataFrame, wanted: Sequence[str] | None = None) -> dict[str, str]:
    """Find the columns that hold the prediction, and give the ``wanted`` ones' colours."""
    outputs = _outputs(table)
    palette = output_colours(outputs if len(outputs) > 1 else None)
    colours = dict(zip(outputs, palette, strict=False))
    if unknown := [name for name in wanted or () if name not in colours]:
        raise InputError(f"{first_few(unknown)} is not among {first_few(outputs, 12)}.")
    return {name: colours[name] for name in wanted or outputs}


def _outputs(table: pd.DataFrame) -> list[str]:
    """Leave out the ends of intervals. Unless every output has both, ``joy_low`` is a label."""
    values = [column for column in table if column not in RESERVED_COLUMNS]
    outputs = [name for name in values if {f"{name}_low", f"{name}_high"} <= {*values}]
    has_ends = len(values) == 3 * len(outputs) and (len(outputs) > 1 or outputs == ["score"])
    return outputs if has_ends else values


def _has_intervals(table: pd.DataFrame) -> bool:
    outputs = _outputs(table)
    return f"{outputs[0]}_low" in table.columns.difference(outputs)


def _values(table: pd.DataFrame, columns: Sequence[str]) -> Floats:
    return table[list(columns)].to_numpy(float)


def _draw_intervals(ax: "Axes", places: Ints, table: pd.DataFrame, outputs: list[str]) -> None:
    if _has_intervals(table):
        low, high = (_values(table, [f"{o}_{end}" for o in outputs]) for end in ("low", "high"))
        ax.hlines(places, np.ravel(low), np.ravel(high), color=INK, linewidth=1)
