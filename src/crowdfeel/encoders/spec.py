"""What identifies an encoder: all that a saved model must record to get the same vectors again."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import PurePath
from typing import Any, Self

from PIL import Image

from crowdfeel.encoders.devices import has_gpu
from crowdfeel.encoders.preprocessing import Preprocessing
from crowdfeel.errors import InputError

DEFAULT_ENCODER = "google/siglip2-base-patch16-224"
PRECISIONS = ("float32", "int8", "float16")
INT8_VERSION = 2
"""Raised whenever the tuned graph or its statistics change, so that no cache goes stale."""


@dataclass(frozen=True, kw_only=True)
class EncoderSpec:
    """An encoder, pinned.

    Attributes:
        name: Where the weights are: a name on the Hugging Face hub, a folder or a file.
        revision: The hub's commit, or a hash of the files.
        preprocessing: How a picture becomes the network's input.
        width: The length of the pooled vector.
        has_text: Whether a text tower puts phrases among the pictures' vectors.
        precision: ``float32`` is exact, ``int8`` is tuned for CPUs and ``float16`` is for GPUs.
        blocks: The number, from 1, and the width of each block that gives an inner view.
    """

    name: str
    revision: str
    preprocessing: Preprocessing
    width: int
    has_text: bool = False
    precision: str = "float32"
    blocks: tuple[tuple[int, int], ...] = ()

    @property
    def key(self) -> str:
        """A hash of all that changes a vector, which the place of the weights does not."""
        arithmetic = f"int8/{INT8_VERSION}" if self.precision == "int8" else self.precision
        steps = asdict(self.preprocessing)
        if not self.preprocessing.rounds_margins:
            del steps["rounds_margins"]  # Saved models and caches hold keys without it.
        return hash_of([self.revision, steps, arithmetic, *self.blocks])

    @property
    def has_int8(self) -> bool:
        """Whether these are weights and an input size that an int8 graph is tuned for."""
        tuned = BUILT_IN.get(self.revision)
        return tuned is not None and self.preprocessing.size == tuned.preprocessing.size

    def to_json(self) -> dict[str, Any]:
        """Return the fields as lists, dicts, numbers and text."""
        return json.loads(json.dumps(asdict(self)))

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        preprocessing = Preprocessing.from_json(fields["preprocessing"])
        # Format 1 names no blocks. A built-in encoder's are known, so that it has one cache.
        known = BUILT_IN[fields["revision"]].blocks if fields["revision"] in BUILT_IN else ()
        blocks = tuple(map(tuple, fields.get("blocks", known)))
        return replace(cls(**fields), preprocessing=preprocessing, blocks=blocks)

    def at_precision(self, precision: str | None = None) -> Self:
        """Return this encoder at a precision, by default the fastest on this computer."""
        if precision is None:
            precision = "float16" if has_gpu() else "int8" if self.has_int8 else "float32"
        elif precision not in PRECISIONS:
            raise InputError(f"The precision must be {' or '.join(PRECISIONS)}, not {precision!r}.")
        elif precision == "float16" and not has_gpu():
            raise InputError("The precision float16 needs a CUDA GPU that works. Choose float32.")
        elif precision == "int8" and not self.has_int8:
            names = " or ".join(spec.name for spec in BUILT_IN.values())
            raise InputError(f"Only {names} at its own size has int8. Choose float32.")
        return replace(self, precision=precision)


def at_precision(specs: Sequence[EncoderSpec], precision: str | None) -> list[EncoderSpec]:
    """Return encoders at a precision. Beside one that has int8, the others take float32 for it."""
    is_mixed = precision == "int8" and any(spec.has_int8 for spec in specs)
    return [
        spec.at_precision("float32" if is_mixed and not spec.has_int8 else precision)
        for spec in specs
    ]


def viewed_blocks(depth: int) -> list[int]:
    """Return the blocks, from 1, at each quarter of the depth, and the last but one."""
    return sorted({depth // 4, depth // 2, 3 * depth // 4, depth - 1} - {0, -1})


SIGLIP_2 = EncoderSpec(
    name=DEFAULT_ENCODER,
    revision="75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    preprocessing=Preprocessing(
        size=(224, 224),
        resize=(224, 224),
        resample=Image.Resampling.BILINEAR.value,
        mean=(127.5, 127.5, 127.5),
        std=(127.5, 127.5, 127.5),
    ),
    width=768,
    has_text=True,
    blocks=tuple((block, 768) for block in viewed_blocks(12)),
)
SIGLIP_2_LARGE = EncoderSpec(
    name="google/siglip2-large-patch16-256",
    revision="787800c8990e6f058423089178e718139608408c",
    preprocessing=SIGLIP_2.preprocessing.at_size(256),
    width=1024,
    has_text=True,
    blocks=tuple((block, 1024) for block in viewed_blocks(24)),
)
BUILT_IN = {spec.revision: spec for spec in (SIGLIP_2, SIGLIP_2_LARGE)}
"""The encoders that have an int8 graph, and so are pinned here."""


def public_name(encoder: str) -> str:
    """Return an encoder's name on the hub, or its folder's without the way there."""
    return PurePath(encoder).name if PurePath(encoder).is_absolute() else encoder


def hash_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]
