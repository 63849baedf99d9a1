"""From whatever a user hands over to batches of vectors, and on to rows of results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Dataset
from crowdfeel.data.items.features import read_feature_rows
from crowdfeel.data.items.stored import read_pictures
from crowdfeel.encoders.encoder import Embedded, Encoder
from crowdfeel.encoders.spec import DEFAULT_ENCODER, describe_encoder
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.finding import find_media, is_video
from crowdfeel.media.picture import Picture, Status
from crowdfeel.progress import log

Input: TypeAlias = str | Path | pd.DataFrame | Picture | Dataset
Inputs: TypeAlias = Input | Iterable[Input]

PICTURES_AT_ONCE = 256
FEATURE_ROWS_AT_ONCE = 16_384
PROBLEMS_NAMED = 5


@dataclass(frozen=True)
class Batch:
    """Some inputs.

    Attributes:
        rows: The columns ``item`` and ``status``, and ``time`` where there is video.
        vectors: One for each row whose status is ``ok``.
        digests: What identifies the content of each of those, if they are pictures.
    """

    rows: pd.DataFrame
    vectors: Floats
    digests: Sequence[str] = ()

    def table(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """Add a value for each vector to the rows, leaving the other rows empty."""
        good = self.rows.index[self.rows["status"] == Status.OK]
        return self.rows.join(pd.DataFrame(columns, index=good))


def vector_batches(
    inputs: Inputs,
    encoder: Encoder | None,
    features: Sequence[str] | None = None,
    fps: float = 1.0,
    item: str | None = None,
) -> Iterator[Batch]:
    """Yield the inputs in order: pictures through the encoder, or else the rows of tables."""
    given = listed_inputs(inputs)
    if encoder is None:
        for table in given:
            yield from _feature_batches(table, features or (), item)
        return
    timed = any(map(is_video, pictures_in(given)))
    rows = _noting_problems(encoder.embed(pictures_in(given), fps))
    while batch := list(islice(rows, PICTURES_AT_ONCE)):
        table = pd.DataFrame(
            [(row.name, row.status.value) for row in batch], None, ["item", "status"]
        )
        if timed:
            table["time"] = np.array([row.time for row in batch], dtype=float)
        good = [row for row in batch if row.status is Status.OK]
        vectors = np.array([row.vector for row in good], np.float32)
        yield Batch(
            table, vectors.reshape(-1, encoder.spec.width), [str(row.digest) for row in good]
        )


def pictures_in(inputs: Inputs) -> Iterator[Picture]:
    """Yield the files, the folders' files and the images inside tables."""
    given, found = listed_inputs(inputs), False
    for source in given:
        for picture in _pictures_of(source):
            found = True
            yield picture
    if not found:
        raise InputError(f"There is no image or video in {first_few(given)}.")


def embed(
    inputs: Inputs,
    encoder: str | Path | None = None,
    *,
    precision: str | None = None,
    faces: bool = False,
    fps: float = 1.0,
) -> pd.DataFrame:
    """Return ``item``, ``status``, the unit vector ``embedding`` and the content's ``digest``."""
    parts = embedding_tables(inputs, open_encoder(encoder, precision, faces), fps)
    return pd.concat(parts, ignore_index=True)


def embedding_tables(inputs: Inputs, encoder: Encoder, fps: float = 1.0) -> Iterator[pd.DataFrame]:
    """Yield the table of `embed` in parts."""
    for batch in vector_batches(inputs, encoder, fps=fps):
        table = batch.table({"embedding": list(batch.vectors), "digest": list(batch.digests)})
        table = table.astype({"embedding": object, "digest": "str"})
        table.loc[table["status"] != Status.OK, "embedding"] = None
        table.attrs = {"encoder": encoder.spec.to_json(), "faces": encoder.faces}
        yield table


def open_encoder(
    name: str | Path | None, precision: str | None, faces: bool = False, size: int | None = None
) -> Encoder:
    """Return the encoder that the user named, or the default one."""
    return Encoder(describe_encoder(name or DEFAULT_ENCODER, precision, size), faces)


def listed_inputs(inputs: Inputs) -> list[Any]:
    """Return one input or several as a list that can be gone through twice."""
    single = isinstance(inputs, str | PathLike | pd.DataFrame | Picture | Dataset)
    given = [inputs] if single else list(inputs)  # type: ignore[arg-type]
    if not given:
        raise InputError("There are no inputs. Name at least one file.")
    return given


def _pictures_of(source: Input) -> Iterable[Picture]:
    if isinstance(source, Picture):
        return [source]
    if isinstance(source, Dataset):
        return source.pictures or []
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() == ".parquet":
        return read_pictures(source)
    return find_media([source])


def _feature_batches(source: Any, features: Sequence[str], item: str | None) -> Iterator[Batch]:
    if isinstance(source, Dataset):
        items, values = source.items, read_feature_rows(source.features, features).features
    else:
        table = read_feature_rows(source, features, item)
        items, values = table.items, table.features
    assert values is not None
    for start in range(0, len(items), FEATURE_ROWS_AT_ONCE):
        part = slice(start, start + FEATURE_ROWS_AT_ONCE)
        vectors = values.iloc[part].to_numpy(np.float32)
        known = np.isfinite(vectors).any(axis=1)
        status = np.where(known, Status.OK.value, Status.UNREADABLE.value)
        yield Batch(pd.DataFrame({"item": items[part], "status": status}), vectors[known])


def _noting_problems(rows: Iterable[Embedded]) -> Iterator[Embedded]:
    """Say why the first few unreadable rows are so, which their status alone does not."""
    named = 0
    for row in rows:
        if row.status is Status.UNREADABLE and named < PROBLEMS_NAMED:
            named += 1
            log.warning(f"Cannot read {row.name}: {row.problem}")
        yield row
