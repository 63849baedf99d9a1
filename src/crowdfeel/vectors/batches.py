"""Inputs in batches of vectors, and on to rows of results."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Dataset
from crowdfeel.encoders.encoder import Embedded, Encoder
from crowdfeel.errors import InputError
from crowdfeel.media.finding import is_video
from crowdfeel.media.picture import Status
from crowdfeel.progress import log
from crowdfeel.results import RESERVED_COLUMNS
from crowdfeel.vectors.examples import feature_rows
from crowdfeel.vectors.inputs import Inputs, listed_inputs, pictures_in

PICTURES_AT_ONCE = 256
FEATURE_ROWS_AT_ONCE = 16_384
PROBLEMS_NAMED = 5

ENDS = ("_low", "_high")
"""What follows an output's name in the columns of its interval."""


@dataclass(frozen=True)
class Batch:
    """Some inputs.

    Attributes:
        rows: The columns ``item`` and ``status``, and ``time`` where there is video.
        vectors: One for each row whose status is ``ok``.
        digests: What identifies the content of each of those, if they are pictures.
        thumbnails: What tells a copy of each, if that was asked for.
        places: The ``group`` and ``time`` of each row, if they are telemetry.
    """

    rows: pd.DataFrame
    vectors: Floats
    digests: Sequence[str] = ()
    thumbnails: Sequence[bytes | None] = ()
    places: pd.DataFrame | None = None

    def table(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """Add a value for each vector to the rows, leaving the other rows empty."""
        good = self.rows.index[self.rows["status"] == Status.OK]
        table = self.rows.join(pd.DataFrame(columns, index=good))
        return table if self.places is None else table.join(self.places)


def picture_batches(
    inputs: Inputs, encoder: Encoder, fps: float = 1.0, thumbnails: bool = False
) -> Iterator[Batch]:
    """Yield the pictures among the inputs, in order, as the encoder sees them."""
    given = listed_inputs(inputs)
    timed = any(map(is_video, pictures_in(given)))
    rows = _noting_problems(encoder.embed(pictures_in(given), fps, thumbnails))
    while batch := list(islice(rows, PICTURES_AT_ONCE)):
        table = pd.DataFrame(
            [(row.name, row.status.value) for row in batch], None, ["item", "status"]
        )
        if timed:
            table["time"] = np.array([row.time for row in batch], dtype=float)
        good = [row for row in batch if row.status is Status.OK]
        vectors = np.array([row.vector for row in good], np.float32)
        digests, small = [str(row.digest) for row in good], [row.thumbnail for row in good]
        yield Batch(table, vectors.reshape(-1, encoder.spec.width), digests, small)


def feature_batches(rows: Dataset) -> Iterator[Batch]:
    """Yield rows of features in order. One with no value at all is unreadable."""
    assert rows.features is not None
    for start in range(0, len(rows), FEATURE_ROWS_AT_ONCE):
        part, places = slice(start, start + FEATURE_ROWS_AT_ONCE), None
        vectors = feature_rows(rows.features.iloc[part])
        known = np.isfinite(vectors).any(axis=1)
        status = np.where(known, Status.OK.value, Status.UNREADABLE.value)
        if rows.groups is not None and rows.times is not None:
            places = pd.DataFrame({"group": rows.groups[part], "time": rows.times[part]})
        table = pd.DataFrame({"item": rows.items[part], "status": status})
        yield Batch(table, vectors[known], places=places)


def _noting_problems(rows: Iterable[Embedded]) -> Iterator[Embedded]:
    """Say why the first few unreadable rows are so, which their status alone does not."""
    named = 0
    for row in rows:
        if row.status is Status.UNREADABLE and named < PROBLEMS_NAMED:
            named += 1
            log.warning(f"Cannot read {row.name}: {row.problem}")
        yield row


def check_label_names(labels: Sequence[str]) -> None:
    """Refuse a label whose column would be another's in some table of results."""
    others = dict.fromkeys(RESERVED_COLUMNS, "") | {
        label + end: f", for the interval of {label!r}" for label in labels for end in ENDS
    }
    if taken := next((label for label in labels if label in others), None):
        raise InputError(
            f"Results have a column {taken!r} already{others[taken]}. "
            "Rename the label in the votes, and train on those."
        )
