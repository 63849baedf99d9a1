"""Plots of the table that `Model.predict` returns. They show intervals where it has them."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.labels import canonical
from crowdfeel.data.tables.clocks import starts_over
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.picture import Status
from crowdfeel.model.histograms import MEAN_ENDS, MOMENTS, scale_points
from crowdfeel.palette import INK, SCORE_COLOUR, output_colours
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
    are_shares = _are_shares(table, list(colours))
    ax = styled(ax, "x")
    places = named_rows(ax, colours)
    ax.barh(places, _values(table, list(colours))[0], 0.7, color=list(colours.values()))
    _draw_intervals(ax, places, table, list(colours))
    if truth is not None:
        truth = np.asarray(truth[list(colours)] if isinstance(truth, pd.Series) else truth, float)
        truth = truth / truth.sum() if are_shares else truth
        ax.plot(truth, places, "D", color=INK, markerfacecolor="white", label="true", clip_on=False)
        legend_above(ax)
    if are_shares:
        ax.set_xlabel("Share of the crowd")
        in_percent(ax.xaxis)
    return ax


def plot_ranking(
    predictions: pd.DataFrame, by: str = "score", most: int = 20, *, ax: "Axes | None" = None
) -> "Axes":
    """Draw the items that are highest on the score, or on one label."""
    ((by, colour),) = _colours(predictions, [by]).items()
    top = predictions.dropna(subset=by).nlargest(most, by)
    ax = styled(ax, "x")
    places = named_rows(ax, top["item"])
    _draw_intervals(ax, places, top, [by])
    ax.plot(top[by], places, "o", color=colour, markersize=8)
    ax.set_xlabel(literal(by))
    return ax


def plot_timeline(
    predictions: pd.DataFrame,
    labels: str | Sequence[str] | None = None,
    *,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw one video's curves, or those of some ``labels``, with a dot at the peak of each."""
    if "time" not in predictions:
        raise InputError("These predictions have no column time, so they are not of a video.")
    if len(items := predictions.get("group", predictions["item"]).unique()) > 1:
        raise InputError(f"Expected the rows of one video, but got those of {first_few(items)}.")
    if starts_over(predictions["time"].dropna().to_numpy(float)) is not None:
        raise InputError(
            f"The times of {first_few(items)} start over, so these are several recordings of one "
            "name. Predict for one at a time."
        )
    colours = _colours(predictions, [labels] if isinstance(labels, str) else labels)
    table = predictions.dropna(subset="time").sort_values("time")
    times = table["time"].to_numpy(float)
    ax = styled(ax, "y")
    # Dashes tell the curves apart where colour cannot.
    for (label, colour), dashes in zip(colours.items(), cycle(["-", "--", "-.", ":"])):
        values = table[label].to_numpy(float)
        peaks = peak_places(values, 1).tolist()
        ax.plot(times, values, f"{dashes}o", color=colour, markevery=peaks, label=literal(label))
        if _has_intervals(table, [label]) and len(colours) <= 3:
            low, high = _values(table, [f"{label}_low", f"{label}_high"]).T
            ax.fill_between(times, low, high, color=colour, alpha=0.15, linewidth=0)
    _as_clock(ax, times)
    if _are_shares(predictions, list(colours)):
        in_percent(ax.yaxis)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _colours(table: pd.DataFrame, wanted: Sequence[str] | None = None) -> dict[str, str]:
    """Give the colours of the outputs, or of the ``wanted`` columns, however those are spelled."""
    outputs = _outputs(table)
    colours = dict(zip(outputs, output_colours(outputs), strict=True))
    if not wanted:
        return colours
    colours = dict.fromkeys(table.columns.intersection(MOMENTS), SCORE_COLOUR) | colours
    spellings = {canonical(name): name for name in colours}
    found = {name: name if name in colours else spellings.get(canonical(name)) for name in wanted}
    if unknown := [name for name, column in found.items() if column is None]:
        raise InputError(f"{first_few(unknown)} is not among {first_few(list(colours), 12)}.")
    return {column: colours[column] for column in found.values() if column}


def _outputs(table: pd.DataFrame) -> list[str]:
    """Leave out what follows from the outputs. Unless each has both ends, ``joy_low`` is one."""
    values = [column for column in table if column not in RESERVED_COLUMNS]
    if {*MOMENTS, *MEAN_ENDS} <= {*values} and "spread_low" not in values:  # A rating scale's.
        values = [column for column in values if column not in MEAN_ENDS]
    outputs = [name for name in values if {f"{name}_low", f"{name}_high"} <= {*values}]
    derived = {name + end for name in outputs for end in ("", "_low", "_high", "_disagreement")}
    has_ends = {*values} - {*MOMENTS} <= derived and (len(outputs) > 1 or outputs == ["score"])
    outputs = outputs if has_ends else values
    is_histogram = tuple(outputs[-2:]) == MOMENTS and scale_points(outputs[:-2])
    return outputs[:-2] if is_histogram else outputs


def _are_shares(table: pd.DataFrame, shown: Sequence[str]) -> bool:
    """Several scores have several columns too, but do not add up to 1."""
    outputs = _outputs(table)
    totals = _values(table, outputs).sum(axis=1)
    add_up = np.allclose(totals[~np.isnan(totals)], 1, atol=0.05)
    return len(outputs) > 1 and add_up and {*shown} <= {*outputs}


def _has_intervals(table: pd.DataFrame, columns: Sequence[str]) -> bool:
    return {f"{name}_low" for name in columns} <= {*table} - {*_outputs(table)}


def _as_clock(ax: "Axes", times: Floats) -> None:
    """Count in seconds, or from ten minutes on as a clock does."""
    from matplotlib.ticker import MultipleLocator

    if (span := np.ptp(times) if len(times) else 0) < 600:
        ax.set_xlabel("Seconds")
        return
    minutes = next((step for step in (2, 5, 10, 15, 30) if span <= 6 * 60 * step), None)
    ax.xaxis.set_major_locator(MultipleLocator(60 * (minutes or 60 * np.ceil(span / 6 / 3600))))
    ax.xaxis.set_major_formatter(lambda time, _: f"{time // 3600:.0f}:{time // 60 % 60:02.0f}:00")
    ax.set_xlabel("Hours, minutes and seconds")


def _values(table: pd.DataFrame, columns: Sequence[str]) -> Floats:
    return table[list(columns)].to_numpy(float)


def _draw_intervals(ax: "Axes", places: Ints, table: pd.DataFrame, outputs: list[str]) -> None:
    if _has_intervals(table, outputs):
        low, high = (_values(table, [f"{o}_{end}" for o in outputs]) for end in ("low", "high"))
        ax.hlines(places, np.ravel(low), np.ravel(high), color=INK, linewidth=1)
