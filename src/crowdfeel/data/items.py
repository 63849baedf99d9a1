"""Which rows of a table are about the same item, and where its picture or features are."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints, Names
from crowdfeel.data.dataset import OtherColumns, Rankings
from crowdfeel.data.embeddings import EmbeddingFile, is_embedding_file
from crowdfeel.data.files import locate, locate_among, media_folders
from crowdfeel.data.inference.groups import possible_groups
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import Options
from crowdfeel.data.tables.clocks import read_seconds
from crowdfeel.data.tables.table import Table
from crowdfeel.media.picture import Picture
from crowdfeel.media.thumbnails import from_column
from crowdfeel.names import folded


def read_items(
    table: Table, layout: Layout, options: Options, merge: bool, names: Names | None = None
) -> tuple[Rankings, Ints]:
    """Return a table's items as they first appear, with no order yet, and each row's item.

    Args:
        merge: Whether rows are about one item if their file or name, time and features agree and,
            within groups, their group.
        names: What to call the rows, if not as `row_names` does.
    """
    names = row_names(table, layout.item) if names is None else names
    groups = table.names(layout.group) if layout.group else None
    times = read_seconds(table, layout.time)[0] if layout.time else None
    features, pictures, stored = None, None, None
    of_picture: Ints = np.arange(len(table))
    keys: list[Any] = [times, groups if options.within_groups else None]
    if layout.features:
        features = feature_frame(table, layout.features, layout.categories)
        keys += [names if layout.item else None, groups]
    elif table.holds(str(layout.item)) is bytes:
        pictures = stored_pictures(table, str(layout.item), names)
        keys += [names, [picture.source for picture in pictures]]
    else:
        media = options.media
        stored = EmbeddingFile(media) if media and is_embedding_file(media) else None
        pictures, of_picture = _pictures_in_files(table, str(layout.item), stored or media)
        keys += [pd.factorize(np.array([str(p.source) for p in pictures]))[0][of_picture]]

    of_row = _number_distinct(keys, features) if merge else np.arange(len(table))
    firsts = np.unique(of_row, return_index=True)[1]
    if layout.group and groups is not None:
        reason = "an earlier row puts the same item in another group. Each item needs one --group"
        table.refuse(groups != groups[firsts][of_row], layout.group, reason)
    if pictures:
        pictures = [pictures[place] for place in of_picture[firsts]]
    if pictures and layout.face:
        faces = table.frame[layout.face].iloc[firsts]
        pictures = [replace(p, face=face) for p, face in zip(pictures, faces, strict=True)]
    if features is not None and len(firsts) < len(table):
        features = features.take(firsts)
    thumbnails = None
    if features is not None and "thumbnail" in table.frame:
        thumbnails = from_column(table.frame["thumbnail"].iloc[firsts])
    privileged = None
    if layout.privileged:
        privileged = (
            feature_frame(table, layout.privileged, layout.categories).groupby(of_row).mean()
        )
    used = {*layout.features, *layout.answers} - layout.categories.keys()
    rest = replace(table, frame=table.frame.loc[:, ~table.frame.columns.isin(used)])
    items = Rankings(
        items=names[firsts],
        pictures=pictures,
        features=features,
        thumbnails=thumbnails,
        privileged=privileged,
        groups=None if groups is None else groups[firsts],
        possible_groups=None
        if options.group
        else possible_groups(table, layout, options.features, of_row, firsts),
        other_columns=OtherColumns(rest, of_row, np.arange(len(firsts))),
        within_groups=options.within_groups,
        times=None if times is None else times[firsts],
        layout=layout,
    ).at_their_times()
    if stored and items.pictures:
        items = replace(items, embeddings=stored.embeddings(items.pictures))
    return items, of_row


def row_names(table: Table, column: str | None) -> Names:
    """Name each row by its cell in ``column``, or else by its number, counting from 1."""
    if column is None:
        names = np.full(len(table), "", dtype=object)
    elif table.holds(column) is bytes:
        names = np.array([_stored_path(cell) for cell in table.frame[column]], dtype=object)
    else:
        names = table.text(column)
    nameless = np.flatnonzero(names == "")
    names[nameless] = (nameless + 1).astype(str)
    return names


def feature_frame(
    table: Table, columns: Sequence[str], categories: Mapping[str, Sequence[str]]
) -> pd.DataFrame:
    """Return these columns as floats, with NaN where a value is missing.

    A column of vectors, ``embedding`` say, becomes ``embedding[0]``, ``embedding[1]`` and so on. A
    category becomes ``weather=rain``, ``weather=sun`` and so on, which are 0 or 1.
    """
    blocks, names = [], []
    for column in columns:
        if values := categories.get(column):
            places = pd.Index(list(map(folded, values))).get_indexer(table.mapped(column, folded))
            is_value = np.equal.outer(np.arange(len(values)), places)
            blocks.append(np.where(table.is_blank(column), np.nan, is_value))
            names += [f"{column}={value}" for value in values]
        elif table.holds(column) is list:
            blocks.append(table.vectors(column).T)
            names += [f"{column}[{k}]" for k in range(len(blocks[-1]))]
        else:
            blocks.append(table.numbers(column, missing_ok=True)[np.newaxis])
            names.append(column)
    return pd.DataFrame(np.concatenate(blocks).T, columns=names, copy=False)


def stored_pictures(table: Table, column: str, names: Names) -> list[Picture]:
    """Return the picture in each cell of a column of images."""
    pictures = []
    for name, cell in zip(names, table.frame[column], strict=True):
        content = cell.get("bytes") if isinstance(cell, dict) else cell
        if not isinstance(content, bytes):
            content = table.folder / path if (path := _stored_path(cell)) else b""
        pictures.append(Picture(name, content))
    return pictures


def _stored_path(cell: Any) -> str:
    """Return the path in a cell of ``{bytes, path}``, or nothing."""
    return str(cell.get("path") or "") if isinstance(cell, dict) else ""


def _pictures_in_files(
    table: Table, column: str, media: EmbeddingFile | Path | str | None
) -> tuple[list[Picture], Ints]:
    """Return a picture for each distinct name, and each row's place among them."""
    table.refuse(table.is_blank(column), column, "the name of a file is needed")
    of_row, names = table.codes(column)
    if isinstance(media, EmbeddingFile):
        paths = locate_among(list(names), media.paths)
    elif media is None and all(name in table.files for name in names):
        paths = [table.files[name] for name in names]
    else:
        paths = locate(list(names), media_folders(table.folder, media))
    return [Picture(name, path) for name, path in zip(names, paths, strict=True)], of_row


def _number_distinct(keys: Sequence[Any], features: pd.DataFrame | None) -> Ints:
    """Number the rows so that those which agree in every key and feature share a number."""
    frame = pd.DataFrame({k: key for k, key in enumerate(keys) if key is not None})
    if features is not None and (frame.empty or frame.duplicated().any()):
        frame["features"] = pd.util.hash_pandas_object(features, index=False).to_numpy()
    return frame.groupby(list(frame.columns), sort=False).ngroup().to_numpy()
