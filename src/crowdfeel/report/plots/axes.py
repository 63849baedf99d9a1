"""The look that all plots share."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from crowdfeel.arrays import Ints
from crowdfeel.metrics.glossary import METRIC_NAMES
from crowdfeel.metrics.scoring import LOWER_IS_BETTER
from crowdfeel.palette import GREY

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

LONGEST_NAME = 28


def styled(ax: "Axes | None", grid: Literal["x", "y", "both"]) -> "Axes":
    """Return the given axes or new ones, without a box and with a faint grid."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(color=GREY)
    ax.grid(axis=grid, color=GREY, alpha=0.2)
    ax.set_axisbelow(True)
    return ax


def named_rows(ax: "Axes", names: Iterable[object]) -> Ints:
    """Write the names down the left side, and return the height of each."""
    labels = [literal(name) for name in names]
    ax.set_yticks(places := np.arange(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return places


def literal(name: object) -> str:
    """Shorten a user's name, and keep Matplotlib from taking it for mathematics."""
    text = str(name)
    if len(text) > LONGEST_NAME:
        text = f"{text[:9]}…{text[10 - LONGEST_NAME :]}"
    return text.replace("$", r"\$")


def in_percent(axis: "Axis") -> None:
    axis.get_major_locator().set_params(nbins=6, steps=[1, 2, 5, 10])  # type: ignore[call-arg]
    axis.set_major_formatter(lambda share, _: f"{100 * share:z.3g}%")


def legend_above(ax: "Axes", **more: Any) -> None:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, borderpad=0, **more)


@contextmanager
def missing_glyphs_ignored() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def metric_title(metric: str) -> str:
    direction = "lower" if metric in LOWER_IS_BETTER else "higher"
    return f"{METRIC_NAMES[metric]} ({direction} is better)"
