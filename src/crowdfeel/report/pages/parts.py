"""What the reports of an evaluation and of a comparison have in common."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING, Any

from crowdfeel.learning.record import LearningCurve
from crowdfeel.palette import INK
from crowdfeel.report.card import describe_curve
from crowdfeel.report.names import public_value
from crowdfeel.report.plots import plot_learning_curve
from crowdfeel.report.plots.axes import missing_glyphs_ignored
from crowdfeel.report.thumbnails import data_uri

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Text stays text, so the reader's own fonts draw any script that Matplotlib's font lacks.
_LOOK = {
    "svg.fonttype": "none",
    "svg.hashsalt": "crowdfeel",
    "font.sans-serif": ["Segoe UI", "Helvetica Neue", "Roboto", "Inter", "DejaVu Sans"],
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}
_WIDTH, _HEIGHT, _ROW_HEIGHT = 4.8, 3.3, 0.26


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    uri: str
    is_wide: bool = False


def chart(title: str, caption: str, plot: Callable[..., Any], shown: Any, rows: int = 0) -> Chart:
    """Draw one of `report.plots`, with room for this many ``rows``."""
    size = (_WIDTH, max(_HEIGHT, 1 + rows * _ROW_HEIGHT))
    return Chart(title, caption, svg_uri(lambda figure: plot(shown, ax=figure.add_subplot()), size))


def curve_chart(curve: LearningCurve, opening: str) -> Chart:
    reading = f"{opening}, {describe_curve(curve)}"
    if curve.margins:
        reading += " Lines are 95% intervals. Where they overlap, the paired test decides."
    return chart("Learning curve", reading, plot_learning_curve, curve)


def svg_uri(draw: Callable[["Figure"], object], inches: tuple[float, float]) -> str:
    """Return a figure as a ``data:`` address. The user's Matplotlib settings play no part."""
    from matplotlib import style
    from matplotlib.figure import Figure

    file = BytesIO()
    with style.context(["default", _LOOK]), missing_glyphs_ignored():
        draw(figure := Figure(inches, layout="constrained"))
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(file, format="svg", metadata=no_metadata)
    return data_uri("image/svg+xml", file.getvalue())


def command_line(command: Sequence[str]) -> str | None:
    return shlex.join(["crowdfeel", *map(public_value, command)]) if command else None
