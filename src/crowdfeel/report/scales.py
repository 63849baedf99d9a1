"""How the values of each output are named, placed along a bar and written."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

from crowdfeel.model.contents import Contents
from crowdfeel.model.histograms import MOMENTS
from crowdfeel.palette import GREY, SCORE_COLOUR, output_colours

MOST_DECIMALS = 12

ERRORS_IN_A_MARGIN = NormalDist().inv_cdf(0.95)
"""From the middle of a 90% interval to its end, in standard errors."""


@dataclass(frozen=True)
class Scale:
    """One output, as assets/outputs.js also reads it.

    Attributes:
        name: Its column in a table of predictions.
        title: What a reader calls it.
        low: The left end of its bar. For a score, that is the lowest in training.
        decimals: Enough to tell a hundred steps along the bar apart.
        is_share: Whether it is a share of people, and so written in percent.
        margin: Half the width of a 90% interval, for a model of pairs, whose rows have none.
    """

    name: str
    title: str
    colour: str
    low: float = 0.0
    high: float = 1.0
    decimals: int = 0
    is_share: bool = True
    margin: float | None = None

    @classmethod
    def between(cls, title: str, low: float, high: float) -> "Scale":
        """Return the scale of a score."""
        decimals = min(max(2 - math.floor(math.log10(high - low or 1)), 0), MOST_DECIMALS)
        return cls("score", title, SCORE_COLOUR, float(low), float(high), decimals, is_share=False)

    def figure(self, value: float) -> str:
        return f"{value:z.0%}" if self.is_share else f"{value:z,.{self.decimals}f}"

    def along(self, value: float) -> str:
        """Return how far along the bar a value lies."""
        return f"{min(max((value - self.low) / (self.high - self.low or 1), 0), 1):.1%}"


def scales_of(model: Contents) -> list[Scale]:
    """Return a scale for each of a model's `columns`."""
    names, colours = model.outputs, output_colours(model.outputs)
    if model.points:
        # The points of a rating scale are steps of one thing, and no things of their own.
        low, high = min(model.points), max(model.points)
        mean, spread = Scale.between(MOMENTS[0], low, high), MOMENTS[1]
        return [
            *(Scale(name, name, GREY) for name in names),
            replace(mean, name=MOMENTS[0]),
            replace(mean, name=spread, title=spread, low=0.0, high=(high - low) / 2),
        ]
    titles = names if names[1:] else [model.training.quality or names[0]]
    scales = [
        Scale(title, title, "")
        if model.labels or model.training.layout.ticks
        else Scale.between(title, *ends)
        for title, ends in zip(titles, model.prior.ends.T, strict=True)
    ]
    return [
        replace(scale, name=name, colour=colour, margin=_margin(model, name))
        for scale, name, colour in zip(scales, names, colours, strict=True)
    ]


def _margin(model: Contents, output: str) -> float | None:
    figures = model.training.qualities.get(output, model.training).held_out
    if figures and figures.beats_baseline and figures.gap_error:
        return ERRORS_IN_A_MARGIN * figures.gap_error / math.sqrt(2)
    return None
