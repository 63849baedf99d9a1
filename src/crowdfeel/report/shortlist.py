"""The best few items, and which of their leads are more than noise, for assets/shortlist.html."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from crowdfeel.arrays import Floats
from crowdfeel.model.grounds import Reason
from crowdfeel.report.scales import ERRORS_IN_A_MARGIN, Scale

LENGTH = 8
"""As many as fit on one printed page."""

SURE = 0.95
"""The chance of being the right way round, from which a gap counts as more than noise."""


@dataclass
class Entry:
    """An item on the list. Whoever made the list may add the last four.

    Attributes:
        row: Its place in the table that the list was made from.
        rank: Equal scores share one.
        chance: That the crowd would put it above the next item. None for the last of all, and where
            the errors are unknown.
        clear_leads: How many items it is ahead of by more than noise.
        shows_peak: Whether the thumbnail and the reasons are those of a video's highest moment.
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
    shows_peak: bool = False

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


def shortlist(scale: Scale, table: pd.DataFrame) -> Shortlist:
    """Rank a table of ``name``, ``score`` and perhaps ``low`` and ``high``, a 90% interval."""
    scores = table["score"].to_numpy(float)
    ends = table[["low", "high"]].to_numpy(float) if "low" in table else None
    order, entries = np.argsort(-scores, kind="stable").tolist(), []
    for row, follower in zip(order[:LENGTH], [*order[1:], None], strict=False):
        chances = chances_ahead(scale, table, row)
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


def chances_ahead(scale: Scale, table: pd.DataFrame, row: int) -> Floats:
    """Return the chance that the crowd would put one row above each, or NaN if that is unknown.

    The items are taken to err independently. `difference` in assets/charts.js has the same rule.
    """
    scores = table["score"].to_numpy(float)
    ends = table.reindex(columns=["low", "high"]).to_numpy(float)
    # An interval stops at the end of the scale, so only its longer side shows the error.
    margins = np.fmax(np.abs(ends - scores[:, None]).max(axis=1), scale.margin or np.nan)
    errors = np.hypot(margins[row], margins) / ERRORS_IN_A_MARGIN
    return ndtr((scores[row] - scores) / np.maximum(errors, 1e-12))
