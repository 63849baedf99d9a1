"""From whatever a user hands over to pictures, or to rows of features."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
from PIL import Image

from crowdfeel.data.dataset import Dataset
from crowdfeel.data.layout import Layout
from crowdfeel.data.new_items import read_feature_rows, read_pictures
from crowdfeel.data.tables.reading import TABLE_SUFFIXES, Frame, sources_in
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.finding import MEDIA_SUFFIXES, find_media
from crowdfeel.media.picture import Picture

Input: TypeAlias = str | Path | pd.DataFrame | Frame | Image.Image | Picture | Dataset
Inputs: TypeAlias = Input | Iterable[Input]

_ONE_INPUT = str | PathLike | pd.DataFrame | Frame | Image.Image | Picture | Dataset


def listed_inputs(inputs: Inputs) -> list[Any]:
    """Return one input or several as a list that can be gone through twice."""
    is_one = isinstance(inputs, _ONE_INPUT) or not isinstance(inputs, Iterable)
    given: list[Any] = [inputs] if is_one else list(inputs)  # type: ignore[arg-type]
    if not given:
        raise InputError("There are no inputs. Name at least one file.")
    if odd := [source for source in given if not isinstance(source, _ONE_INPUT)]:
        raise InputError(
            "Expected paths, Pillow images, DataFrames or what a reader returned, "
            f"but got a {type(odd[0]).__name__}."
        )
    return [
        _as_picture(source, number) if isinstance(source, Image.Image) else source
        for number, source in enumerate(given, start=1)
    ]


def pictures_in(inputs: Inputs) -> Iterator[Picture]:
    """Yield the files, the folders' files, the images inside tables, or those that one lists."""
    given, found = listed_inputs(inputs), False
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
    layout: Layout | None = None,
) -> Iterator[Dataset]:
    """Yield the rows of each table or folder of tables, as `read_feature_rows` reads them."""
    for source in listed_inputs(inputs):
        if _suffix(source) in MEDIA_SUFFIXES or isinstance(source, Picture):
            raise InputError(f"This model takes a table with the columns {first_few(features)}.")
        if isinstance(source, Dataset):
            yield replace(source, features=read_feature_rows(_frame(source), features).features)
        else:
            for table in sources_in(source):
                yield read_feature_rows(table, features, item, layout)


def _pictures_of(source: Any, is_alone: bool) -> Iterable[Picture]:
    if isinstance(source, Picture):
        return [source]
    if isinstance(source, Dataset):
        return source.pictures or []
    # Among the files of a shell's pattern, a table is only one more that is no picture.
    is_table = _suffix(source) in (TABLE_SUFFIXES if is_alone else [".parquet"])
    if is_table or isinstance(source, pd.DataFrame | Frame):
        return read_pictures(source)
    return find_media([source])


def _suffix(source: object) -> str:
    return Path(source).suffix.lower() if isinstance(source, str | PathLike) else ""


def _frame(dataset: Dataset) -> pd.DataFrame:
    if dataset.features is None:
        raise InputError("This model reads features, and these items are pictures.")
    return dataset.features


def _as_picture(image: Image.Image, number: int) -> Picture:
    file = BytesIO()
    image.save(file, "TIFF")
    return Picture(getattr(image, "filename", "") or str(number), file.getvalue())
