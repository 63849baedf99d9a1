"""Inputs in batches of vectors, and on to rows of results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.encoders.encoder import Embedded, Encoder
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Status
from crowdfeel.progress import log
from crowdfeel.vectors.inputs import Inputs, pictures_and_whether_video

if TYPE_CHECKING:
    import pandas as pd

    from crowdfeel.data.dataset import Dataset

Columns: TypeAlias = dict[str, Any]
"""A table as a list or an array for each name. Unlike a DataFrame, it costs no import."""

PICTURES_AT_ONCE = 256
FEATURE_ROWS_AT_ONCE = 16_384
PROBLEMS_NAMED = 5

ENDS = ("_low", "_high")
"""What follows an output's name in the columns of its interval."""


@dataclass(frozen=True)
class Batch:
    """Some inputs.

    Attributes:
        leading: The columns ``item`` and ``status``, and ``time`` where there is video.
        vectors: One for each row whose status is ``ok``.
        digests: What identifies the content of each of those, if they are pictures.
        thumbnails: What tells a copy of each, if that was asked for.
        places: The ``group`` and ``time`` of each row, if they are telemetry.
    """

    leading: Columns
    vectors: Floats
    digests: Sequence[str] = ()
    thumbnails: Sequence[bytes | None] = ()
    places: Columns = field(default_factory=dict)

    @property
    def rows(self) -> "pd.DataFrame":
        """The leading columns as a table."""
        return as_table(self.leading)

    def columns(self, values: Mapping[str, Any]) -> Columns:
        """Add a value for each vector to the rows. The other rows get NaN, or else None."""
        is_good = np.asarray(self.leading["status"]) == Status.OK.value
        columns = dict(self.leading)
        for name, given in values.items():
            own = given if isinstance(given, np.ndarray) else np.fromiter(given, object)
            is_real = own.dtype.kind == "f"
            empty, dtype = (np.nan, own.dtype) if is_real else (None, object)
            columns[name] = np.full(len(is_good), empty, dtype)
            columns[name][is_good] = own
        return columns | self.places


def as_table(columns: Columns) -> "pd.DataFrame":
    import pandas as pd

    if "unfamiliar" in columns:
        columns = columns | {"unfamiliar": pd.array(columns["unfamiliar"], "boolean")}
    return pd.DataFrame(columns, copy=False)


def picture_batches(
    inputs: Inputs, encoder: Encoder, fps: float = 1.0, thumbnails: bool = False
) -> Iterator[Batch]:
    """Yield the pictures among the inputs, in order, as the encoder sees them."""
    pictures, timed = pictures_and_whether_video(inputs)
    rows = _noting_problems(encoder.embed(pictures, fps, thumbnails))
    while batch := list(islice(rows, PICTURES_AT_ONCE)):
        table: Columns = {"item": [row.name for row in batch]}
        table["status"] = [row.status.value for row in batch]
        if timed := timed or any(row.time is not None for row in batch):
            table["time"] = np.array([row.time for row in batch], dtype=float)
        good = [row for row in batch if row.status is Status.OK]
        vectors = np.array([row.vector for row in good], np.float32)
        digests, small = [str(row.digest) for row in good], [row.thumbnail for row in good]
        yield Batch(table, vectors.reshape(-1, encoder.width), digests, small)


def feature_batches(rows: "Dataset") -> Iterator[Batch]:
    """Yield rows of features in order. One with no value at all is unreadable."""
    from crowdfeel.vectors.examples import feature_rows

    assert rows.features is not None
    for start in range(0, len(rows), FEATURE_ROWS_AT_ONCE):
        part, places = slice(start, start + FEATURE_ROWS_AT_ONCE), {}
        vectors = feature_rows(rows.features.iloc[part])
        known = np.isfinite(vectors).any(axis=1)
        status = np.where(known, Status.OK.value, Status.UNREADABLE.value)
        if rows.groups is not None and rows.times is not None:
            places = {"group": rows.groups[part], "time": rows.times[part]}
        yield Batch({"item": rows.items[part], "status": status}, vectors[known], places=places)


def _noting_problems(rows: Iterable[Embedded]) -> Iterator[Embedded]:
    """Say why the first few unreadable rows are so, which their status alone does not."""
    named = 0
    for row in rows:
        if row.status is Status.UNREADABLE and named < PROBLEMS_NAMED:
            named += 1
            log.warning(f"Cannot read {row.name}: {row.problem}")
        yield row


def check_label_names(
    labels: Sequence[str], remedy: str = "Rename the label in the votes, and train on those."
) -> None:
    """Refuse a label whose column would be another's in some table of results."""
    from crowdfeel.results import RESERVED_COLUMNS

    others = dict.fromkeys(RESERVED_COLUMNS, "") | {
        label + end: f", for the interval of {label!r}" for label in labels for end in ENDS
    }
    if taken := next((label for label in labels if label in others), None):
        raise InputError(f"Results have a column {taken!r} already{others[taken]}. {remedy}")
