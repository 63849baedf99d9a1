"""One way in for whatever puts items in order: scores, pairs, traces or a folder of clips."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from crowdfeel.data.afew_va import find_clips, read_afew_va
from crowdfeel.data.dataset import Rankings
from crowdfeel.data.items.reading import ItemOptions
from crowdfeel.data.pairs.neighbours import with_neighbour_pairs
from crowdfeel.data.pairs.reading import read_pairs
from crowdfeel.data.scores import read_scores
from crowdfeel.data.tables.reading import Source, as_folder, is_video_file, read_table, table_files
from crowdfeel.data.tables.table import Table
from crowdfeel.data.traces.annotators import Normalisation
from crowdfeel.data.traces.joining import TraceOptions
from crowdfeel.data.traces.pagan import is_pagan
from crowdfeel.data.traces.reading import read_traced
from crowdfeel.errors import InputError, first_few


def read_rankings(
    source: Source,
    *,
    score: str | None = None,
    pairs: Source | None = None,
    traces: Source | Sequence[Source] | None = None,
    media: Path | str | None = None,
    item: str | None = None,
    features: Sequence[str] | None = None,
    privileged: Sequence[str] | None = None,
    time: str | None = None,
    group: str | None = None,
    within_groups: bool = False,
    rater: str | None = None,
    recordings: Mapping[str, Path | str] | None = None,
    window: float | None = None,
    lag: float = 0.0,
    normalise: Normalisation | None = None,
    neighbours: int | None = None,
    margin: float = 0.0,
) -> Rankings:
    """Read items and what is known of their order.

    Args:
        source: A table of items, a PAGAN export or a folder of AFEW-VA clips. With ``traces``,
            also a video, or a folder of videos or of feature tables.
        score: The column of ratings, or names or a pattern for one column a rater. With
            traces it is looked for in them.
        pairs: A table of ``preferred,other`` rows, or of two items and an outcome.
        traces: PAGAN exports or plain time tables, or a folder of them.
        media: The folder of the files that ``source`` names, or the one video that it traces.
        item: The column that names the items, or with traces the recordings.
        features: Names or patterns of the columns to learn from instead of pictures.
        privileged: Names or patterns of the columns that are known at training time only.
        time: The column of each row's time in its recording.
        group: The column whose values never straddle a split. With traces, the recording.
        within_groups: Compare items only inside their group. Relative traces imply it.
        rater: The column that says who gave each rating.
        recordings: The video or recording that each of the traces' names stands for.
        window: The seconds over which traces and features are averaged. By default 1 for video,
            while each row of a table stays an item.
        lag: How many seconds late the annotators react.
        normalise: ``trace`` stretches each trace from 0 to 1, and is the default for PAGAN.
            ``annotator`` evens out the annotators' means and spreads. ``none`` does nothing.
        neighbours: Learn only from pairs of items that are at most this far apart.
        margin: With ``neighbours``, the difference in score that a pair must exceed.
    """
    items = ItemOptions(
        media=media,
        item=item,
        features=features,
        privileged=privileged,
        time=time,
        group=group,
        within_groups=within_groups,
    )
    joining = TraceOptions(recordings=recordings or {}, window=window, lag=lag, normalise=normalise)
    files = list(traces) if isinstance(traces, list | tuple) else [] if traces is None else [traces]
    _check_pair_options(pairs is not None, bool(files), neighbours, margin)

    source = opened(source)
    if files or (pairs is None and holds_traces(source, media)):
        rankings = read_traced(source, files, items, joining, score=score, rater=rater)
    elif joining != TraceOptions():
        raise InputError("--recording, --window, --lag and --normalise apply to --traces only.")
    else:
        rankings = _read_untraced(source, items, score=score, pairs=pairs, rater=rater)
    repeated = {"score": score, "window": window, "lag": lag, "normalise": normalise}
    rankings = replace(rankings, options=items.to_repeat() | repeated)
    return with_neighbour_pairs(rankings, neighbours, margin) if neighbours else rankings


def opened(source: Source) -> Source:
    """Read a table, so that this is done once. A folder or a video stays a path."""
    return source if is_video_file(source) or as_folder(source) else read_table(source)


def holds_rankings(source: Source, media: Path | str | None = None) -> bool:
    """Tell whether ``source`` is for `read_rankings` even without a score, pairs or traces."""
    source = opened(source)
    return not isinstance(source, Table) or holds_traces(source, media)


def holds_traces(source: Source, media: Path | str | None) -> bool:
    """Tell whether an `opened` source is itself a table of traces."""
    return isinstance(source, Table) and (is_pagan(source) or is_video_file(media))


def _read_untraced(
    source: Source,
    items: ItemOptions,
    *,
    score: str | None,
    pairs: Source | None,
    rater: str | None,
) -> Rankings:
    folder = as_folder(source)
    if folder and pairs is None and (clips := find_clips(folder)):
        return read_afew_va(folder, clips, score, items)
    if folder or is_video_file(source):
        tables = first_few(table_files(folder)) if folder else ""
        raise InputError(
            f"{source} is no table. Give one as LABELS{tables and f', such as {tables}'}, "
            "or give annotations along time with --traces."
        )
    table = read_table(source)
    if items.within_groups and not items.group:
        raise InputError("--within-groups needs --group, the column that holds the groups.")
    if pairs is not None:
        return read_pairs(table, pairs, items, score=score)
    if score is None:
        raise InputError(
            f"Say what orders the items of {table.name}: --score, --pairs or --traces. "
            f"Its columns are {first_few(table.columns, 20)}."
        )
    return read_scores(table, items, score, rater)


def _check_pair_options(
    has_pairs: bool, has_traces: bool, neighbours: int | None, margin: float
) -> None:
    if has_pairs and (has_traces or neighbours is not None):
        raise InputError("--pairs gives the pairs already. Leave out --traces and --neighbours.")
    if neighbours is not None and neighbours < 1:
        raise InputError(f"--neighbours must be 1 or more, not {neighbours}.")
    if not 0 <= margin < math.inf:
        raise InputError(f"--margin must be 0 or more, not {margin}.")
    if margin and neighbours is None:
        raise InputError(
            "--margin goes with --neighbours. Over all pairs, the method applies the margin "
            f"itself, without listing them: use --set margin={margin:g}."
        )
