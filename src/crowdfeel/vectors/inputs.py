"""From whatever a user hands over to pictures, or to rows of features.

The readers of tables take longer to import than a photo takes to predict, so they wait for a table.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from crowdfeel.errors import InputError, first_few
from crowdfeel.media.finding import MEDIA_SUFFIXES, find_media
from crowdfeel.media.picture import Picture
from crowdfeel.vectors.in_memory import InMemory, is_in_memory, pictures_from

if TYPE_CHECKING:
    import pandas as pd

    from crowdfeel.data.dataset import Dataset
    from crowdfeel.data.layout import Layout
    from crowdfeel.data.tables.reading import Frame

Input: TypeAlias = "str | Path | InMemory | Picture | pd.DataFrame | Frame | Dataset"
Inputs: TypeAlias = "Input | Iterable[Input]"


def picture_sources(inputs: Inputs) -> list[Any]:
    """Return one input or several as a list that can be gone through twice."""
    sources: list[Any] = []
    for source in _listed(inputs):
        sources += pictures_from(source, len(sources) + 1) if is_in_memory(source) else [source]
    return sources


def listed_inputs(inputs: Inputs, features: Sequence[str] = ()) -> list[Any]:
    """Return one table of features or several as a list."""
    for source in (given := _listed(inputs)):
        if _suffix(source) in MEDIA_SUFFIXES or isinstance(source, Picture) or is_in_memory(source):
            columns = f"the columns {first_few(features)}" if features else "the features' columns"
            raise InputError(f"This model takes a table with {columns}. Give paths or DataFrames.")
    return given


def pictures_in(inputs: Inputs) -> Iterator[Picture]:
    """Yield the files, the folders' files, the images inside tables, or those that one lists."""
    given, found = picture_sources(inputs), False
    for source in given:
        for picture in _pictures_of(source, is_alone=len(given) == 1):
            found = True
            yield picture
    if not found:
        raise InputError(f"There is no image or video in {first_few(given)}.")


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

    for source in listed_inputs(inputs, features):
        if not isinstance(source, Dataset):
            for table in sources_in(source):
                yield read_feature_rows(table, features, item, layout)
        elif source.features is None:
            raise InputError("This model reads features, and these items are pictures.")
        else:
            yield replace(source, features=read_feature_rows(source.features, features).features)


def _listed(inputs: Any) -> list[Any]:
    given = [inputs] if _is_one(inputs) or not isinstance(inputs, Iterable) else list(inputs)
    if not given:
        raise InputError("There are no inputs. Name at least one file.")
    if odd := [source for source in given if not _is_one(source)]:
        raise InputError(
            "Expected paths, Pillow images, NumPy images, bytes, open files, DataFrames or what a "
            f"reader returned, but got a {type(odd[0]).__name__}."
        )
    return given


def _is_one(source: object) -> bool:
    if isinstance(source, str | PathLike | Picture) or is_in_memory(source):
        return True
    if isinstance(source, list | tuple):
        return False
    import pandas as pd

    from crowdfeel.data.dataset import Dataset
    from crowdfeel.data.tables.reading import Frame

    return isinstance(source, pd.DataFrame | Frame | Dataset)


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
