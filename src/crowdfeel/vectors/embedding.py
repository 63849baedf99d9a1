"""Pictures as a table of vectors."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.pinning import describe_encoder
from crowdfeel.encoders.spec import DEFAULT_ENCODER, at_precision
from crowdfeel.errors import InputError
from crowdfeel.media.thumbnails import as_text
from crowdfeel.vectors.batches import Columns, as_table, picture_batches
from crowdfeel.vectors.inputs import Inputs
from crowdfeel.views import spans

EncoderNames: TypeAlias = str | Path | Sequence[str | Path] | None
"""A name on the hub, a folder or a file; or several, as a list or with commas between them."""


def embed(
    inputs: Inputs,
    encoder: EncoderNames = None,
    *,
    precision: str | None = None,
    faces: bool = False,
    fps: float = 1.0,
) -> pd.DataFrame:
    """Return ``item``, ``status`` and the unit vector ``embedding``.

    The content's ``digest`` and a still's ``thumbnail`` follow, by which its copies are known.
    Then come the inner views, such as ``block6``, or for a second encoder ``block6_2``.
    """
    parts = embedding_tables(inputs, open_encoder(encoder, precision, faces), fps)
    return pd.concat(parts, ignore_index=True)


def embedding_tables(inputs: Inputs, encoder: Encoder, fps: float = 1.0) -> Iterator[pd.DataFrame]:
    """Yield the table of `embed` in parts."""
    inner = {
        view.name + (f"_{view.encoder + 1}" if view.encoder else ""): slice(*span)
        for view, span in zip(encoder.views, spans(encoder.views), strict=True)
        if not view.is_pooled
    }
    first, *further = (spec.to_json() for spec in encoder.specs)
    for batch in picture_batches(inputs, encoder, fps, thumbnails=True):
        # A copy, since a slice would keep the whole rows alive.
        columns: Columns = {"embedding": list(batch.vectors[:, : encoder.pooled_width].copy())}
        columns |= {"digest": batch.digests, "thumbnail": list(map(as_text, batch.thumbnails))}
        # The encoder has rounded the inner views to float16 already.
        columns |= {name: list(batch.vectors[:, span].astype("f2")) for name, span in inner.items()}
        table = as_table(batch.columns(columns))
        table = table.astype(dict.fromkeys(columns, object) | {"digest": "str", "thumbnail": "str"})
        table.attrs = {"encoder": first, "further_encoders": further, "faces": encoder.faces}
        table.attrs["inner_views"] = list(inner)
        yield table


def open_encoder(
    names: EncoderNames, precision: str | None, faces: bool = False, size: int | None = None
) -> Encoder:
    """Return the encoders that the user named, or the default one, with all their views."""
    specs = [describe_encoder(name, "float32", size) for name in listed_encoders(names)]
    if len({spec.key for spec in specs}) < len(specs):
        raise InputError("--encoder names the same weights twice. Name each encoder once.")
    return Encoder(at_precision(specs, precision), faces, inner_views=True)


def listed_encoders(names: EncoderNames) -> Sequence[str | Path]:
    """Return each encoder's name. A comma in the name of a folder that is there parts nothing."""
    if isinstance(names, str) and "," in names and not Path(names).expanduser().exists():
        names = [name.strip() for name in names.split(",") if name.strip()]
    if not names:
        return [DEFAULT_ENCODER]
    return [names] if isinstance(names, str | Path) else names
