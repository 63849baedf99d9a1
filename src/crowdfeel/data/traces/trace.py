"""One annotator's ratings along one recording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Names
from crowdfeel.data.exports.export import Export
from crowdfeel.data.files import is_file_name, stem
from crowdfeel.data.inference.headings import quality_in, recording_in
from crowdfeel.data.judgements import counting_rows, ratings_in, tidy
from crowdfeel.data.layout import Layout
from crowdfeel.data.tables.clocks import TIME_DECIMALS, read_seconds, starts_over
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few


@dataclass(frozen=True, kw_only=True, eq=False)
class Trace:
    """One annotator's ratings of one recording, each of which holds until the next.

    Attributes:
        file: What the trace was read from.
        names: What the recording may be called, the best name first.
        edges: The rising times at which the values begin, and at which the last one ends.
        values: One fewer than the edges. NaN stands for a stretch without a rating.
        quality: What was rated, where the file says so.
        about: The table's other columns that say one thing of the whole trace, such as its player.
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
    about: Mapping[str, str] = field(default_factory=dict)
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
        """The time in the file's last row."""
        return float(self.edges[-2])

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


def traces_in(export: Export, layout: Layout) -> Iterator[Trace]:
    """Yield a trace for each annotator and recording, and another where one starts over."""
    table = export.table.take(counting_rows(export.table, layout))
    time, file = str(layout.time), stem(table.name)
    seconds, has_unit = read_seconds(table, time)
    ratings = {column: ratings_in(table, column, layout) for column in layout.answers}
    is_end = pd.DataFrame(ratings).isna().all(axis=1).to_numpy()
    owners = pd.DataFrame(
        {
            "recording": _recording_names(table, layout.item) if layout.item else file,
            "rater": table.names(layout.rater) if layout.rater else "",
            "question": table.names(layout.question, blank_ok=True) if layout.question else "",
        },
        index=range(len(table)),
    )
    spare = [c for c in (*layout.left_out, layout.rater) if c and table.holds(c) is str]
    others = {column: table.text(column) for column in spare if not table.has_fractions(column)}
    for (name, rater, question), own in owners.groupby(list(owners)).indices.items():
        restarts = is_end[own[:-1]] & (np.diff(seconds[own]) <= 0) & (export.traces is not None)
        for rows in np.split(own, np.flatnonzero(restarts) + 1):
            if (row := starts_over(seconds[rows])) is not None:
                raise InputError(
                    f"{table.place(rows[row], time)} comes back to an earlier time. If the file "
                    "holds several recordings or annotators, name their columns with --item and "
                    f"--rater: it has {first_few(table.columns, 10)}."
                )
            names = [name, recording_in(name), *export.aliases.get(name, ())]
            for column, values in ratings.items():
                edges, held = _steps(seconds[rows], values[rows])
                yield Trace(
                    file=table.name,
                    names=tuple(dict.fromkeys(names)),
                    annotator=rater or (column if layout.across else file),
                    quality=question
                    or quality_in(column)
                    or quality_in(file.removeprefix(recording_in(file))),
                    edges=edges,
                    values=held,
                    about={
                        c: cells[rows[0]] for c, cells in others.items() if len({*cells[rows]}) == 1
                    },
                    is_relative=export.traces == "relative",
                    is_named=bool(layout.item),
                    has_unit=has_unit or export.traces is not None,
                )


def trace_table(traces: Sequence[Trace]) -> pd.DataFrame:
    """Return traces as tidy judgements. An empty answer marks where each one ends."""
    parts = []
    for trace in traces:
        is_closed = np.isnan(trace.values[-1])
        rows = {"time": trace.edges, "answer": np.append(trace.values, np.nan), "count": 1}
        whose = {"item": trace.recording, "rater": trace.annotator, "question": trace.quality}
        parts.append(pd.DataFrame(rows | whose)[: -1 if is_closed else None])
    return tidy(pd.concat(parts))


def _recording_names(table: Table, column: str) -> Names:
    """Leave the names of files as they are, since ``a.mp4`` and ``A.mp4`` may be two videos."""
    is_file = table.mapped(column, is_file_name, bool)
    return np.where(is_file, table.text(column), table.names(column))


def _steps(times: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Average the rows of one time, and hold the last as long as the others usually are."""
    means = pd.Series(values).groupby(times).mean()
    starts = means.index.to_numpy()
    step = np.median(np.diff(starts)) if len(starts) > 1 else 1.0
    return np.append(starts, starts[-1] + step).round(TIME_DECIMALS), means.to_numpy()
