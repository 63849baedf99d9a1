"""Which rows of a table of predictions belong together, as one video or one recording."""

from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.tables.clocks import WALL_CLOCK
from crowdfeel.media.finding import is_video
from crowdfeel.media.picture import Picture

NO_SOURCE = -1


def sources_of_rows(table: pd.DataFrame, pictures: Sequence[Picture]) -> Ints:
    """Return the place among ``pictures`` that each row of their predictions came from.

    Names cannot tell, as two pictures may share one. Moments that were asked for one by one all
    count toward the first of their video.
    """
    if "time" not in table:
        return np.arange(len(table))
    places: list[int] = []
    first_moments: dict[object, int] = {}
    place, is_sampled = -1, False
    for name, time in zip(table["item"], table["time"], strict=True):
        if not (is_sampled and time > 0 and name == pictures[place].name):
            place += 1
            picture = pictures[place]
            is_sampled = is_video(picture) and picture.time is None
        is_moment = is_video(picture) and not is_sampled
        places.append(first_moments.setdefault(picture.source, place) if is_moment else place)
    return np.array(places)


def as_recordings(
    table: pd.DataFrame, files: Ints, names: Sequence[str]
) -> tuple[pd.DataFrame, Ints]:
    """Return rows of features, with a recording's name as their ``item``, and their sources.

    A recording is a group's rows in one file, until its clock starts over. One of its rows that
    has no time has no place on its curve, and gets `NO_SOURCE`. Any other row stands alone.

    Args:
        files: For each row, the place of its file among the ``names``.
    """
    sources = np.arange(len(table))
    if "time" not in table:
        return table, sources
    items, times = table["item"].to_numpy(object, copy=True), table["time"].to_numpy(copy=True)
    groups = table.groupby([table["group"], files], sort=False).indices
    files_of_group = pd.Series(files).groupby(table["group"].to_numpy()).nunique()
    for (group, file), rows in groups.items():
        if not len(timed := rows[~np.isnan(times[rows])]):
            continue
        title = group
        if files_of_group[group] > 1:
            title = (
                names[file] if PurePath(names[file]).stem == group else f"{group} ({names[file]})"
            )
        sources[rows] = NO_SOURCE
        runs = np.split(timed, _restarts(times[timed]))
        for number, run in enumerate(runs, 1):
            sources[run], items[run] = run[0], f"{title}, part {number}" if runs[1:] else title
            if (start := times[run].min()) > WALL_CLOCK:
                times[run] -= start
    return table.assign(item=items, time=times), sources


def _restarts(times: Floats) -> list[int]:
    """Return the rows at which the clock starts over, and runs through mostly the same times again.

    Rows that are merely out of order do not. Shuffled ones step back about every second time.
    """
    steps_back = np.flatnonzero(np.diff(times) < 0) + 1
    if 3 * len(steps_back) >= len(times):
        return []
    first, *runs = np.split(times, steps_back)
    starts, earliest, latest = [0], first[0], first[-1]
    for row, run in zip(steps_back.tolist(), runs, strict=True):
        again = ((earliest <= run) & (run <= latest)).sum()
        if again > 1 and 2 * again >= min(row - starts[-1], len(run)):
            starts.append(row)
            earliest, latest = run[0], run[-1]
        earliest, latest = min(earliest, run[0]), max(latest, run[-1])
    return starts[1:]
