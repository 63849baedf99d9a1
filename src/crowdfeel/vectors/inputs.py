"""From whatever a user hands over to pictures, or to rows of features.

The readers of tables take longer to import than a photo takes to predict, so they wait for a table.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from crowdfeel.errors import InputError, first_few
from crowdfeel.media.finding import MEDIA_SUFFIXES, find_media, is_video
from crowdfeel.media.picture import Picture
from crowdfeel.vectors.in_memory import InMemory, is_in_memory, pictures_from

if TYPE_CHECKING:
    import pandas as pd

    from crowdfeel.data.dataset import Dataset
    from crowdfeel.data.layout import Layout
    from crowdfeel.data.tables.reading import Frame

Input: TypeAlias = "str | Path | InMemory | Picture | pd.DataFrame | Frame | Dataset"
Inputs: TypeAlias = "Input | Iterable[Input]"

BYTES_AHEAD = 64_000_000
"""How much of a stream's pictures is taken before the first is worked on. Paths count as none."""


def pictures_in(inputs: Inputs) -> Iterator[Picture]:
    """Yield the files, the folders' files, the images inside tables, or those that one lists."""
    yield from _pictures_among(*_looked_ahead(inputs))


def pictures_and_whether_video(inputs: Inputs) -> tuple[Iterator[Picture], bool]:
    """Return `pictures_in`, and whether a video is among them as far as one can look ahead."""
    ahead, rest = _looked_ahead(inputs)
    return _pictures_among(ahead, rest), any(map(is_video, _pictures_among(ahead)))


def tables_in(inputs: Inputs, features: Sequence[str] = ()) -> Iterator[Any]:
    """Yield one table of features or several."""
    for source in _each(inputs):
        if _suffix(source) in MEDIA_SUFFIXES or isinstance(source, Picture) or is_in_memory(source):
            columns = f"the columns {first_few(features)}" if features else "the features' columns"
            raise InputError(f"This model takes a table with {columns}. Give paths or DataFrames.")
        yield source


def feature_rows_in(
    inputs: Inputs,
    features: Sequence[str],
    item: str | None = None,
    layout: "Layout | None" = None,
) -> Iterator["Dataset"]:
    """Yield the rows of each table or folder of tables, as `read_feature_rows` reads them."""
    from crowdfeel.data.dataset import Dataset
    from crowdfeel.data.new_items import read_feature_rows
    from crowdfeel.data.tables.reading import sources_in

    tables = tables_in(inputs, features)
    for source in tables if _is_stream(inputs) else list(tables):  # A list is checked first.
        if not isinstance(source, Dataset):
            for table in sources_in(source):
                yield read_feature_rows(table, features, item, layout)
        elif source.features is None:
            raise InputError("This model reads features, and these items are pictures.")
        else:
            yield replace(source, features=read_feature_rows(source.features, features).features)


def _each(inputs: Any) -> Iterator[Any]:
    """Yield the inputs one by one. A stream may reuse or close each once the next is asked for."""
    is_stream, source = _is_stream(inputs), None
    for source in inputs if is_stream or isinstance(inputs, list | tuple) else [inputs]:
        if not _is_one(source):
            raise InputError(
                "Expected paths, Pillow images, NumPy images, bytes, open files, image cells, "
                f"DataFrames or what a reader returned, but got a {type(source).__name__}."
            )
        yield source.copy() if is_stream and hasattr(source, "iloc") else source  # A DataFrame.
    if source is None:
        raise InputError("There are no inputs. Name at least one file.")


def _is_stream(inputs: object) -> bool:
    is_other = isinstance(inputs, list | tuple | Mapping) or _is_one(inputs)
    return isinstance(inputs, Iterable) and not is_other


def _picture_sources(inputs: Inputs) -> Iterator[Any]:
    """Yield the inputs, with those in memory as pictures that no later change can reach."""
    number = 1
    for source in _each(inputs):
        taken = pictures_from(source, number) if is_in_memory(source) else [source]
        number += len(taken)
        yield from taken


def _looked_ahead(inputs: Inputs) -> tuple[list[Any], Iterator[Any]]:
    """Return the sources that are taken at once, and the rest of a long stream."""
    ahead, size, rest, is_stream = [], 0, _picture_sources(inputs), _is_stream(inputs)
    for source in rest:
        ahead.append(source)
        if isinstance(source, Picture) and isinstance(source.source, bytes):
            size += len(source.source)
        if is_stream and size > BYTES_AHEAD and len(ahead) > 1:
            break
    return ahead, rest


def _pictures_among(ahead: list[Any], rest: Iterable[Any] = ()) -> Iterator[Picture]:
    found = False
    for source in chain(ahead, rest):
        for picture in _pictures_of(source, is_alone=len(ahead) == 1):
            found = True
            yield picture
    if not found:
        raise InputError(f"There is no image or video in {first_few(ahead)}.")


def _is_one(source: object) -> bool:
    if isinstance(source, str | PathLike | Picture) or is_in_memory(source):
        return True
    if isinstance(source, list | tuple):
        return False
    import pandas as pd

    from crowdfeel.data.dataset import Dataset
    from crowdfeel.data.tables.reading import Frame
    from crowdfeel.data.tables.table import Table

    return isinstance(source, pd.DataFrame | Frame | Dataset | Table)


def _pictures_of(source: Any, is_alone: bool) -> Iterable[Picture]:
    if isinstance(source, Picture):
        return [source]
    is_path, suffix = isinstance(source, str | PathLike), _suffix(source)
    if is_path and (not suffix or suffix in MEDIA_SUFFIXES):
        return find_media([source])
    from crowdfeel.data.dataset import Dataset
    from crowdfeel.data.new_items import read_pictures
    from crowdfeel.data.tables.reading import TABLE_SUFFIXES

    if isinstance(source, Dataset):
        return source.pictures or []
    # Among the files of a shell's pattern, a table is only one more that is no picture.
    is_table = not is_path or suffix in (TABLE_SUFFIXES if is_alone else [".parquet"])
    return read_pictures(source) if is_table else find_media([source])


def _suffix(source: object) -> str:
    return Path(source).suffix.lower() if isinstance(source, str | PathLike) else ""
