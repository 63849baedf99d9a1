"""What traces are joined to: a video, or the rows of a table that describe one."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Rankings
from crowdfeel.data.items.grouping import evident_group
from crowdfeel.data.items.matching import NameIndex, stem
from crowdfeel.data.items.reading import ItemOptions
from crowdfeel.data.items.unranked import read_unranked
from crowdfeel.data.tables.clocks import (
    TIME_DECIMALS,
    find_time,
    read_seconds,
    starts_over,
    time_column,
    window_numbers,
)
from crowdfeel.data.tables.headings import find_by_words
from crowdfeel.data.tables.table import Table
from crowdfeel.data.traces.plain import RECORDING_NAMES
from crowdfeel.errors import InputError
from crowdfeel.media.finding import find_media, is_video
from crowdfeel.media.picture import Picture
from crowdfeel.media.sources import UnreadableError
from crowdfeel.media.video import duration
from crowdfeel.progress import log

MOST_WINDOWS = 2_000_000


@dataclass(frozen=True, eq=False)
class Video:
    """A video file, whose items are the frames in the middle of its windows."""

    name: str
    path: Path
    group: str | None = None

    @cached_property
    def span(self) -> tuple[float, float]:
        """The first and the last time, in seconds."""
        try:
            return 0.0, duration(self.path)
        except UnreadableError as error:
            raise InputError(f"Cannot read the video {self.path}: {error}.") from error

    def moments(self, window: float) -> Rankings:
        """Return an item for each window that has its middle in the video."""
        if (count := math.ceil(self.span[1] / window - 0.5)) > MOST_WINDOWS:
            raise InputError(
                f"--window {window:g} cuts {self.name} into more than {MOST_WINDOWS:,} windows. "
                "Give a longer one, in seconds."
            )
        times = _middles(np.arange(count), window)
        return Rankings(
            items=np.full(count, self.name, dtype=object),
            pictures=[Picture(self.name, self.path, time) for time in times.tolist()],
            groups=np.full(count, self.group or self.name, dtype=object),
            times=times,
        )


@dataclass(frozen=True, eq=False)
class Log:
    """The rows of a table that belong to one recording, in order of time.

    Attributes:
        has_unit: Whether the table says what its times count. If not, they are taken as seconds.
    """

    name: str
    rows: Rankings
    has_unit: bool

    @property
    def times(self) -> Floats:
        assert self.rows.times is not None
        return self.rows.times

    @property
    def span(self) -> tuple[float, float]:
        """The first and the last time, in seconds."""
        return float(self.times[0]), float(self.times[-1])

    def moments(self, window: float | None) -> Rankings:
        """Return the rows, or an item for each window with the mean features of its rows."""
        rows = self.rows.at_their_times()
        if window is None:
            return rows
        of_row = window_numbers(self.times, window)
        windows, firsts, sizes = np.unique(of_row, return_index=True, return_counts=True)
        features, privileged = (
            None if frame is None else frame.groupby(of_row).mean()
            for frame in (rows.features, rows.privileged)
        )
        return replace(
            rows.take(firsts + sizes // 2),
            features=features,
            privileged=privileged,
            times=_middles(windows, window),
        )


Recording: TypeAlias = Video | Log


def _middles(windows: Ints | Floats, window: float) -> Floats:
    return ((windows + 0.5) * window).round(TIME_DECIMALS)


def find_videos(path: Path) -> list[Video]:
    """Return the video at ``path``, or the videos under it, named from there."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    files = [p.source for p in find_media([path]) if is_video(p) and isinstance(p.source, Path)]
    root = path if path.is_dir() else path.parent
    return [Video(file.relative_to(root).as_posix(), file) for file in files]


def recordings_in(table: Table, options: ItemOptions, traced: Collection[str]) -> list[Recording]:
    """Cut a table of moments into its recordings, or read a table that lists videos.

    Args:
        traced: The names that the traces give to their recordings.
    """
    is_timed = table.find(options.time or "") or find_time(table)
    if not (options.features or is_timed):
        return _listed_videos(table, options)
    time = time_column(table, options.time)
    seconds, has_unit = read_seconds(table, time)
    column = _recording_column(table, options, traced, seconds)
    names = table.names(column) if column else np.full(len(table), stem(table.name), dtype=object)

    is_spare = column and options.features and not options.item
    options = replace(options, time=None, item=column if is_spare else options.item)
    rows, _ = read_unranked(table, options, merge=False)
    group = table.column(options.group) if options.group else column
    if not options.group and (wider := evident_group(table, [column])):
        log.info(f"Each recording is a group. To keep each {wider!r} together, give it as --group.")
    rows = replace(
        rows,
        groups=names if rows.groups is None else rows.groups,
        times=seconds,
        columns=replace(rows.columns, group=group, time=time, recording=column),
        left_out=tuple(name for name in rows.left_out if name not in (time, column)),
    )
    logs: list[Recording] = []
    for name, own in pd.Series(names).groupby(names, sort=False).indices.items():
        if not column and (row := starts_over(seconds)) is not None:
            raise InputError(
                f"{table.place(row, time)} comes back to an earlier time. If the file holds "
                "several recordings, name the column that tells them apart with --item."
            )
        logs.append(Log(name, rows.take(own[np.argsort(seconds[own], kind="stable")]), has_unit))
    return logs


def _listed_videos(table: Table, options: ItemOptions) -> list[Recording]:
    listed, _ = read_unranked(table, replace(options, time=None))
    assert listed.pictures is not None
    groups: Sequence[str | None] = (
        [None] * len(listed) if listed.groups is None else list(listed.groups)
    )
    videos: list[Recording] = []
    for picture, group in zip(listed.pictures, groups, strict=True):
        if not (is_video(picture) and isinstance(picture.source, Path)):
            raise InputError(
                f"{table.name} lists {picture.name!r}, which is no video. To join traces to its "
                "rows, name their time with --time, and any columns to learn from with --features."
            )
        videos.append(Video(picture.name, picture.source, group))
    return videos


def _recording_column(
    table: Table, options: ItemOptions, traced: Collection[str], seconds: Floats
) -> str | None:
    """Return the column that holds the traces' names, or else one whose values overlap in time."""
    named = [table.column(name) for name in (options.item, options.group) if name]
    likely = [*named, *filter(None, [find_by_words(table.columns, RECORDING_NAMES)])]
    texts = [c for c in table.columns if table.holds(c) is str and not table.is_numeric(c)]
    for column in dict.fromkeys([*likely, *texts]):
        index = NameIndex((name, 0) for name in pd.unique(table.text(column)))
        if any(index.find_any_format(name) for name in traced):
            return column
    for column in likely:
        spans = (
            pd.Series(seconds).groupby(table.text(column)).agg(["min", "max"]).sort_values("min")
        )
        if (spans["min"] < spans["max"].shift()).any():
            return column
    return None
