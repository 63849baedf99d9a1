"""What traces are joined to: a video, or the rows of a table that describe one."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Rankings
from crowdfeel.data.exports.registry import FILE
from crowdfeel.data.files import stem
from crowdfeel.data.items import read_items
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import Options
from crowdfeel.data.tables.clocks import TIME_DECIMALS, read_seconds, starts_over, window_numbers
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError
from crowdfeel.media.finding import find_media, is_video
from crowdfeel.media.picture import Picture
from crowdfeel.media.sources import UnreadableError
from crowdfeel.media.video import duration

MOST_WINDOWS = 2_000_000


@dataclass(frozen=True, eq=False)
class Video:
    """A video file, whose items are the frames in the middle of its windows.

    Attributes:
        row: What a table that lists the video says of it.
    """

    name: str
    path: Path
    row: Rankings | None = None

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
        frames = (self.row or Rankings(items=np.array([self.name], object))).take(
            np.zeros(count, int)
        )
        return replace(
            frames,
            pictures=[Picture(self.name, self.path, time) for time in times.tolist()],
            groups=frames.items if frames.groups is None else frames.groups,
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


def videos_at(path: Path, options: Options) -> list[Recording]:
    """Return the videos at or under ``path``, and those elsewhere that the user maps a trace to."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    files = [p.source for p in find_media([path]) if is_video(p) and isinstance(p.source, Path)]
    root = path if path.is_dir() else path.parent
    videos = {file.resolve(): Video(file.relative_to(root).as_posix(), file) for file in files}
    for file in filter(Path.is_file, map(Path, (options.recordings or {}).values())):
        videos.setdefault(file.resolve(), Video(str(file), file))
    if not videos:
        raise InputError(
            f"There are no videos in {path.resolve()}. Give a video or a folder of them, "
            "as --media beside the traces or as LABELS with --traces."
        )
    return list(videos.values())


def recordings_in(table: Table, layout: Layout, options: Options) -> list[Recording]:
    """Cut a table of moments into its recordings, or read a table that lists videos."""
    rows, _ = read_items(table, replace(layout, time=None), options, merge=layout.time is None)
    if layout.time is None:
        return [_listed_video(table, rows.take(np.array([row]))) for row in range(len(rows))]
    column, (seconds, has_unit) = layout.recording, read_seconds(table, layout.time)
    names = table.names(column) if column else np.full(len(table), stem(table.name), dtype=object)
    layout = replace(layout, group=layout.group or column)
    rows = replace(
        rows, groups=names if rows.groups is None else rows.groups, times=seconds, layout=layout
    )
    files = table.codes(FILE)[0] if table.find(FILE) else np.zeros(len(table))
    logs: list[Recording] = []
    for name, own in pd.Series(names).groupby(names, sort=False).indices.items():
        if np.ptp(files[own]):
            raise InputError(f"Two tables describe the recording {name!r}. Keep one.")
        if column in (None, FILE) and (row := starts_over(seconds[own])) is not None:
            raise InputError(
                f"{table.place(own[row], layout.time)} comes back to an earlier time. If the file "
                "holds several recordings, name the column that tells them apart with --item."
            )
        logs.append(Log(name, rows.take(own[np.argsort(seconds[own], kind="stable")]), has_unit))
    return logs


def _listed_video(table: Table, row: Rankings) -> Video:
    assert row.pictures is not None
    (picture,) = row.pictures
    if not (is_video(picture) and isinstance(picture.source, Path)):
        raise InputError(
            f"{table.name} lists {picture.name!r}, which is no video. To join traces to its "
            "rows, name their time with --time, and any columns to learn from with --features."
        )
    return Video(picture.name, picture.source, row)
