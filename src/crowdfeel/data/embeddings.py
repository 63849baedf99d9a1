"""A file that `embed` wrote, standing in for the folder of pictures."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pyarrow import ArrowException
from pyarrow.parquet import ParquetFile

from crowdfeel.arrays import Flags
from crowdfeel.data.dataset import Embeddings
from crowdfeel.data.tables.table import check_limit
from crowdfeel.errors import InputError, first_line
from crowdfeel.media.finding import is_video
from crowdfeel.media.picture import Picture, Status

MATCHED_DECIMALS = 3
ROWS_AT_ONCE = 1024


def is_embedding_file(media: Path | str) -> bool:
    """Tell whether ``--media`` names a Parquet file."""
    return Path(media).suffix.lower() == ".parquet"


class EmbeddingFile:
    """The rows that `embed` wrote, and its record of the encoder.

    Only the vectors that are asked for are held, as a file may have far more than were judged.

    Attributes:
        paths: The files that were embedded, as they were named then.
    """

    def __init__(self, path: Path | str) -> None:
        self._path = path = Path(path).expanduser()
        with self._opened() as file:
            check_limit(str(path), "rows", file.metadata.num_rows)
            self._origin: dict[Any, Any] = pd.read_parquet(path, columns=[]).attrs
            columns = set(file.schema_arrow.names)
            if "encoder" not in self._origin or not {"item", "status", "embedding"} <= columns:
                raise InputError(
                    f"{path} does not say which encoder made it, or lacks a column. Give --media a "
                    "file that `crowdfeel embed` wrote, or put the vectors in your table and use "
                    "--features."
                )
            names = file.read(["item", "time"]).to_pandas()
        if not set(self._origin.get("inner_views", ())) <= columns:
            self._origin["inner_views"] = []  # Its owner has dropped them, to save room.
        self.paths = [Path(str(name).replace("\\", "/")) for name in names["item"]]
        times = names.get("time", np.full(len(names), np.nan))
        self._keys = pd.Index(map(_key, self.paths, times))

    def embeddings(self, pictures: Sequence[Picture]) -> Embeddings:
        """Return the row of each picture whose source is among the `paths`, at its time."""
        if video := next((p for p in pictures if p.time is None and is_video(p)), None):
            raise InputError(f"{video.name} is a video. Say which moments with --time.")
        wanted = [_key(picture.source, picture.time) for picture in pictures]
        rows = self._rows(self._keys.isin(wanted))
        rows = pd.DataFrame(
            {
                "status": rows["status"],
                "vector": (vectors := rows["embedding"]),
                "digest": rows["digest"] if "digest" in rows else vectors.map(_hash, "ignore"),
                "thumbnail": rows.get("thumbnail"),
                "problem": f"{self._path} has no vector for it",
            }
        )
        rows = rows[~rows["digest"].reset_index().duplicated().to_numpy()]
        if rows.index.has_duplicates:
            twice = rows.index[rows.index.duplicated()][0]
            raise InputError(f"{self._path} has several pictures called {twice!r}. Keep one.")
        absent = {"status": Status.UNREADABLE.value, "problem": f"not in {self._path}"}
        return Embeddings(self._origin, rows.reindex(wanted).fillna(absent))

    def _rows(self, is_wanted: Flags) -> pd.DataFrame:
        """Read some rows, each with its inner views joined to its ``embedding``."""
        views, parts, start = ["embedding", *self._origin.get("inner_views", ())], [], 0
        with self._opened() as file:
            for batch in file.iter_batches(ROWS_AT_ONCE):
                part = batch.filter(is_wanted[start : start + len(batch)]).to_pandas()
                start += len(batch)
                rows = part[views].itertuples(index=False)
                whole = [None if row[0] is None else np.concatenate(row) for row in rows]
                parts.append(part.drop(columns=views).assign(embedding=whole))
        return pd.concat(parts).set_axis(self._keys[is_wanted])

    @contextmanager
    def _opened(self) -> Iterator[ParquetFile]:
        if not self._path.is_file():
            raise InputError(f"{self._path} does not exist, or is no file.")
        try:
            with ParquetFile(self._path) as file:
                if not file.metadata.num_rows:
                    raise InputError(f"{self._path} has no rows.")
                yield file
        except (OSError, ArrowException) as error:
            raise InputError(
                f"Cannot read {self._path} as a table: {first_line(error)}."
            ) from error


def _key(path: Path | bytes, time: float | None) -> str:
    """An animation that was judged as a whole stands for its first frame, so 0 is no time."""
    is_timed = pd.notna(time) and time != 0
    return f"{path!s} at {time:.{MATCHED_DECIMALS}f} s" if is_timed else f"{path!s}"


def _hash(vector: np.ndarray) -> str:
    return hashlib.sha256(vector.tobytes()).hexdigest()
