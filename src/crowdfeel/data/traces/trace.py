"""One annotator's ratings along one recording."""

from dataclasses import dataclass

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.data.tables.clocks import TIME_DECIMALS


@dataclass(frozen=True, kw_only=True, eq=False)
class Trace:
    """One annotator's ratings of one recording, each of which holds until the next.

    Attributes:
        file: What the trace was read from.
        names: What the recording may be called, the best name first.
        edges: The rising times at which the values begin, and at which the last one ends.
        values: One fewer than the edges. NaN stands for a stretch without a rating.
        quality: What was rated, where the file says so.
        is_relative: Whether only the ups and downs mean anything, and not the level.
        is_named: Whether the file says what was traced. If not, its own name stands in.
        has_unit: Whether the file says what its times count. If not, they are taken as seconds.
    """

    file: str
    names: tuple[str, ...]
    annotator: str
    edges: Floats
    values: Floats
    quality: str | None = None
    is_relative: bool = False
    is_named: bool = True
    has_unit: bool = True

    @property
    def recording(self) -> str:
        return self.names[0]

    @property
    def ratings(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @property
    def is_flat(self) -> bool:
        return len(self.ratings) == 0 or np.ptp(self.ratings) == 0

    @property
    def last_time(self) -> float:
        """The time in the file's last row, which for a relative trace only marks its end."""
        return float(self.edges[-1 if self.is_relative else -2])

    def sample(self, times: Floats, window: float | None = None) -> Floats:
        """Return the rating at each time, or its mean over a window centred there.

        A time outside the trace gives NaN.
        """
        steps = np.searchsorted(self.edges, times.round(TIME_DECIMALS), side="right")
        held = np.concatenate([[np.nan], self.values, [np.nan]])[steps]
        if window is None:
            return held
        inside = (steps > 0) & (steps < len(self.edges))
        rated = self._integral(np.isfinite(self.values).astype(float), times, window)
        total = self._integral(np.nan_to_num(self.values), times, window)
        usable = inside & (rated > 10**-TIME_DECIMALS)
        means = np.divide(total, rated, out=np.full(len(times), np.nan), where=usable)
        # Rounding in the running sums must not put an order on a level stretch.
        return np.where(np.isclose(means, held, rtol=1e-7, atol=1e-9), held, means)

    def _integral(self, heights: Floats, times: Floats, window: float) -> Floats:
        running = np.concatenate([[0], np.cumsum(heights * np.diff(self.edges))])
        starts, ends = np.interp([times - window / 2, times + window / 2], self.edges, running)
        return ends - starts
