"""Pictures as a table of vectors."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.encoders.spec import DEFAULT_ENCODER
from crowdfeel.media.thumbnails import as_text
from crowdfeel.vectors.batches import Columns, as_table, picture_batches
from crowdfeel.vectors.inputs import Inputs


def embed(
    inputs: Inputs,
    encoder: str | Path | None = None,
    *,
    precision: str | None = None,
    faces: bool = False,
    fps: float = 1.0,
) -> pd.DataFrame:
    """Return ``item``, ``status`` and the unit vector ``embedding``.

    The content's ``digest`` and a still's ``thumbnail`` follow, by which its copies are known.
    """
    parts = embedding_tables(inputs, open_encoder(encoder, precision, faces), fps)
    return pd.concat(parts, ignore_index=True)


def embedding_tables(inputs: Inputs, encoder: Encoder, fps: float = 1.0) -> Iterator[pd.DataFrame]:
    """Yield the table of `embed` in parts."""
    for batch in picture_batches(inputs, encoder, fps, thumbnails=True):
        columns: Columns = {"embedding": list(batch.vectors), "digest": list(batch.digests)}
        columns["thumbnail"] = list(map(as_text, batch.thumbnails))
        table = as_table(batch.columns(columns))
        table = table.astype({"embedding": object, "digest": "str", "thumbnail": "str"})
        table.attrs = {"encoder": encoder.spec.to_json(), "faces": encoder.faces}
        yield table


def open_encoder(
    name: str | Path | None, precision: str | None, faces: bool = False, size: int | None = None
) -> Encoder:
    """Return the encoder that the user named, or the default one."""
    return Encoder(describe_encoder(name or DEFAULT_ENCODER, precision, size), faces)
