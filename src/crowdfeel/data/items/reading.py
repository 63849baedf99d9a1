"""Which rows of a table are about the same item, and where its picture or features are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints, Names
from crowdfeel.data.dataset import Columns, Dataset
from crowdfeel.data.items.embeddings import EmbeddingFile, is_embedding_file
from crowdfeel.data.items.features import feature_columns, feature_frame
from crowdfeel.data.items.grouping import evident_group, share_rows
from crowdfeel.data.items.locating import locate, locate_among, media_folders
from crowdfeel.data.items.naming import image_column, item_column, row_names
from crowdfeel.data.items.stored import stored_pictures
from crowdfeel.data.tables.clocks import read_seconds
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Picture
from crowdfeel.names import listed
from crowdfeel.progress import log

_RATED_ALONGSIDE = ("arousal", "valence", "dominance")


@dataclass(frozen=True, kw_only=True)
class ItemOptions:
    """The readers' options that describe the items rather than what people thought of them."""

    media: Path | str | None = None
    item: str | None = None
    features: Sequence[str] | None = None
    privileged: Sequence[str] | None = None
    time: str | None = None
    group: str | None = None
    within_groups: bool = False
    guesses_group: bool = True
    answers: Collection[str] = ()
    """Words that mark further columns as judgements, such as the name of what was rated."""
    giveaways: Collection[str] = ()
    """Further columns that hold judgements."""

    def features_in(self, table: Table) -> list[str]:
        """Return the features' names and patterns. A MATLAB file has its own."""
        return listed(self.features) or (["feature_*"] if table.is_mat else [])

    def to_repeat(self) -> dict[str, Any]:
        """Return the options that say the same of any table of this kind."""
        return {"item": self.item, "group": self.group, "time": self.time}


def read_items(
    table: Table, options: ItemOptions, *, taken: Collection[str] = (), merge: bool | None = None
) -> tuple[Dataset, Ints]:
    """Return a table's items as they first appear, and the item that each row is about.

    Rows are about one item if file, time and features all agree and, within groups, their group.

    Args:
        taken: The columns that hold the judgements. They never become features.
        merge: Whether rows may be about one item. By default they may if a column names them.
    """
    item, group, time = (c and table.column(c) for c in (options.item, options.group, options.time))
    taken = [table.column(name) for name in taken]
    features, media = options.features_in(table), options.media
    images = None if features else image_column(table)
    exact = [column for name in features if (column := table.find(name))]
    if not item:
        others = {*taken, *exact, *([time] if time else [])}
        item = item_column(table, others, needs_files=not features)

    names = row_names(table, item)
    groups = table.names(group) if group else None
    times = read_seconds(table, time)[0] if time else None
    columns, frame, pictures, stored, likely_group = [], None, None, None, None
    keys: list[Names | list[Any] | None]
    if features:
        if options.guesses_group and not group:
            likely_group = evident_group(table, {*taken, *exact})
        columns = _features(table, options, taken, aside=[item, group, likely_group])
        frame = feature_frame(table, columns)
        keys = [names if item else None, groups]
    elif images:
        pictures = stored_pictures(table, images, names)
        keys = [names, [picture.source for picture in pictures]]
    else:
        assert item is not None
        stored = EmbeddingFile(media) if media and is_embedding_file(media) else None
        pictures, files = _pictures_in_files(table, item, stored or media)
        keys = [files]

    if merge if merge is not None else item is not None:
        of_row = _number_distinct([*keys, times, groups if options.within_groups else None], frame)
    else:
        of_row = np.arange(len(table))
    first_rows = np.unique(of_row, return_index=True)[1]
    if likely_group and frame is not None:
        likely = table.names(likely_group)
        if (likely == likely[first_rows][of_row]).all() and not share_rows(likely, frame):
            group, groups = likely_group, likely
            log.info(f"Rows of one {group!r} stay together in every split. --group names another.")
    elif group and groups is not None:
        table.refuse(
            groups != groups[first_rows][of_row],
            group,
            "an earlier row puts the same item in another group. Each item needs one --group",
        )

    is_guessed = bool(group and group == likely_group)
    used = {*taken, *columns, images, item, group, time}
    dataset = Dataset(
        items=names,
        pictures=pictures,
        features=frame,
        groups=groups,
        times=times,
        columns=Columns(item=item, group=group, time=time, is_group_guessed=is_guessed),
        left_out=tuple(column for column in table.columns if column not in used),
    )
    if len(first_rows) < len(table):
        dataset = dataset.take(first_rows)
    dataset = dataset.at_their_times()
    if stored and dataset.pictures:
        dataset = replace(dataset, embeddings=stored.embeddings(dataset.pictures))
    return dataset, of_row


def _features(
    table: Table, options: ItemOptions, taken: list[str], aside: list[str | None]
) -> list[str]:
    answers = {*_RATED_ALONGSIDE, *options.answers}
    passed_over = {*taken, *options.giveaways, *filter(None, aside)}
    columns = feature_columns(table, options.features_in(table), passed_over, answers)
    if judgements := [column for column in columns if column in taken]:
        raise InputError(
            f"{judgements[0]!r} cannot be a feature: it holds judgements or is known at training "
            "time only. Take it out of --features."
        )
    return columns


def _pictures_in_files(
    table: Table, column: str, media: EmbeddingFile | Path | str | None
) -> tuple[list[Picture], Ints]:
    """Return each row's picture, and a number that is the same for rows that name one file."""
    table.refuse(table.is_blank(column), column, "the name of a file is needed")
    of_row, names = pd.factorize(table.text(column))
    if isinstance(media, EmbeddingFile):
        paths = locate_among(list(names), media.paths)
    else:
        paths = locate(list(names), media_folders(table.folder, media))
    pictures = [Picture(name, path) for name, path in zip(names, paths, strict=True)]
    files = pd.factorize(np.array(list(map(str, paths)), dtype=object))[0]
    return [pictures[code] for code in of_row], files[of_row]


def _number_distinct(
    keys: Sequence[Names | list[Any] | None], features: pd.DataFrame | None
) -> Ints:
    """Number the rows so that those which agree in every key and feature share a number."""
    frame = pd.DataFrame({k: key for k, key in enumerate(keys) if key is not None})
    if features is not None and (frame.empty or frame.duplicated().any()):
        frame["features"] = pd.util.hash_pandas_object(features, index=False).to_numpy()
    return frame.groupby(list(frame.columns), sort=False).ngroup().to_numpy()
