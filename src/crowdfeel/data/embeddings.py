"""A file that `embed` wrote, standing in for the folder of pictures."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.data.dataset import Embeddings
from crowdfeel.data.tables.reading import read_table
from crowdfeel.errors import InputError
from crowdfeel.media.finding import is_video
from crowdfeel.media.picture import Picture, Status

MATCHED_DECIMALS = 3


def is_embedding_file(media: Path | str) -> bool:
    """Tell whether ``--media`` names a Parquet file."""
    return Path(media).suffix.lower() == ".parquet"


class EmbeddingFile:
    """The rows that `embed` wrote, and its record of the encoder."""

    def __init__(self, path: Path | str) -> None:
        self._table = table = read_table(path)
        self._origin: dict[Any, Any] = pd.read_parquet(table.name, columns=[]).attrs
        if "encoder" not in self._origin:
            raise InputError(
                f"{table.name} does not say which encoder made it. Give --media a file that "
                "`crowdfeel embed` wrote, or put the vectors in your table and use --features."
            )
        if not set(self._origin.get("inner_views", ())) <= set(table.frame):
            self._origin["inner_views"] = []  # Its owner has dropped them, to save room.

    @cached_property
    def paths(self) -> list[Path]:
        """The files that were embedded, as they were named then."""
        names = self._table.text(self._table.column("item"))
        return [Path(name.replace("\\", "/")) for name in names]

    def embeddings(self, pictures: Sequence[Picture]) -> Embeddings:
        """Return the row of each picture whose source is among the `paths`, at its time."""
        table = self._table
        if video := next((p for p in pictures if p.time is None and is_video(p)), None):
            raise InputError(f"{video.name} is a video. Say which moments with --time.")
        times = table.frame.get("time", np.full(len(table), np.nan))
        keys = list(map(_key, self.paths, times))
        wanted = [_key(picture.source, picture.time) for picture in pictures]
        rows = table.frame.set_axis(keys).loc[lambda rows: rows.index.isin(wanted)]
        vectors = rows[table.column("embedding")]
        if views := self._origin.get("inner_views"):
            parts = zip(vectors, *(rows[name] for name in views), strict=True)
            whole = [None if own[0] is None else np.concatenate(own) for own in parts]
            vectors = pd.Series(whole, rows.index, object)
        rows = pd.DataFrame(
            {
                "status": rows[table.column("status")],
                "vector": vectors,
                "digest": rows["digest"] if "digest" in rows else vectors.map(_hash, "ignore"),
                "thumbnail": rows.get("thumbnail"),
                "problem": f"{table.name} has no vector for it",
            }
        )
        rows = rows[~rows["digest"].reset_index().duplicated().to_numpy()]
        if rows.index.has_duplicates:
            twice = rows.index[rows.index.duplicated()][0]
            raise InputError(f"{table.name} has several pictures called {twice!r}. Keep one.")
        absent = {"status": Status.UNREADABLE.value, "problem": f"not in {table.name}"}
        return Embeddings(self._origin, rows.reindex(wanted).fillna(absent))


def _key(path: Path | bytes, time: float | None) -> str:
    """An animation that was judged as a whole stands for its first frame, so 0 is no time."""
    is_timed = pd.notna(time) and time != 0
    return f"{path!s} at {time:.{MATCHED_DECIMALS}f} s" if is_timed else f"{path!s}"


def _hash(vector: np.ndarray) -> str:
    return hashlib.sha256(vector.tobytes()).hexdigest()
