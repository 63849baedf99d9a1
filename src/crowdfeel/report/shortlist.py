"""The best few items, and which of their leads are more than noise, for assets/shortlist.html."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from crowdfeel.arrays import Floats
from crowdfeel.learning.record import Outcome
from crowdfeel.model.grounds import Reason
from crowdfeel.report.scales import Scale

GapErrors: TypeAlias = Callable[[int], Floats | float]

LENGTH = 8
"""As many as fit on one printed page."""

SURE = 0.95
"""The chance of being the right way round, from which a gap counts as more than noise."""

ERRORS_IN_A_MARGIN = float(ndtri(0.95))
"""From the middle of a 90% interval to its end, in standard errors."""


@dataclass
class Entry:
    """An item on the list. Whoever made the list may add the last three.

    Attributes:
        row: Its place in the table that the list was made from.
        rank: Equal scores share one.
        chance: That people would put it above the next item. None for the last of all, and where
            the errors are unknown.
        clear_leads: How many items it is ahead of by more than noise.
    """

    row: int
    rank: int
    name: str
    score: float
    interval: tuple[float, float] | None
    chance: float | None
    clear_leads: int
    thumbnail: str | None = None
    reasons: Sequence[Reason] = ()
    is_unfamiliar: bool = False

    @property
    def leads_clearly(self) -> bool:
        return self.chance is not None and self.chance >= SURE


@dataclass(frozen=True)
class Shortlist:
    """The best ``entries`` of ``items`` in all."""

    scale: Scale
    entries: list[Entry]
    items: int

    @property
    def verdict(self) -> str:
        first = self.entries[0]
        if first.chance is None:
            return "Nothing is known of the errors, so any of these gaps may be noise."
        if rivals := self.items - 1 - first.clear_leads:
            others = f"{rivals:,} others" if rivals > 1 else "one other"
            return f"There is no sure winner: the first is too close to call against {others}."
        return "The first is clearly ahead of all the others."


def shortlist(scale: Scale, table: pd.DataFrame, gap_errors: GapErrors | None = None) -> Shortlist:
    """Rank a table of ``name``, ``score`` and perhaps ``low`` and ``high``, a 90% interval.

    Args:
        gap_errors: Gives the standard error of the gap from the row at this place to every row.
            By default the items err independently, as far as their intervals say.
    """
    scores = table["score"].to_numpy(float)
    ends = table[["low", "high"]].to_numpy(float) if "low" in table else None
    order, entries = np.argsort(-scores, kind="stable").tolist(), []
    for row, follower in zip(order[:LENGTH], [*order[1:], None], strict=False):
        chances = chances_ahead(table, row, gap_errors)
        is_known = follower is not None and not np.isnan(chances[follower])
        entries.append(
            Entry(
                row=row,
                rank=1 + int((scores > scores[row]).sum()),
                name=table["name"].iloc[row],
                score=scores[row],
                interval=None if ends is None else (ends[row, 0], ends[row, 1]),
                chance=float(chances[follower]) if is_known else None,
                clear_leads=int((chances >= SURE).sum()),
            )
        )
    return Shortlist(scale, entries, len(table))


def chances_ahead(table: pd.DataFrame, row: int, gap_errors: GapErrors | None = None) -> Floats:
    """Return the chance that people would put one row above each, or NaN if that is unknown."""
    scores = table["score"].to_numpy(float)
    if gap_errors:
        errors = gap_errors(row)
    else:
        # An interval stops at the end of the scale, so only its longer side shows the error.
        ends = table.reindex(columns=["low", "high"]).to_numpy(float)
        own = np.abs(ends - scores[:, None]).max(axis=1) / ERRORS_IN_A_MARGIN
        errors = np.hypot(own[row], own)
    return ndtr((scores[row] - scores) / np.maximum(errors, 1e-12))


def gap_error_of_pairs(training: Outcome, scale: Scale) -> float | None:
    """Return the standard error of a gap, for a model of pairs, which has no intervals.

    If gaps and their errors are normal, a share 1/2 + arctan(their ratio) / pi of pairs is put in
    the right order. That share was measured on held-out pairs, and the gaps' spread follows from
    the ends of the scale, which are the extremes of so many training items.
    """
    if not (training.pairs and training.held_out):
        return None
    if not (right := training.held_out.metrics["pair_accuracy"]) > 0.5:
        return np.inf
    right = min(right, 1 - 1 / (training.pairs + 2))  # No number of pairs proves it never wrong.
    deviation = (scale.high - scale.low) / 2 / ndtri(1 - 0.625 / (training.items + 0.25))
    return float(2**0.5 * deviation / np.tan(np.pi * (right - 0.5)))
