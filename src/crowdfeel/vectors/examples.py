"""A data set made ready for an estimator: each item with its vector."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Embeddings, Judged, Rankings
from crowdfeel.data.duplicates import given_groups, independent_groups
from crowdfeel.data.inference.groups import with_found_groups
from crowdfeel.data.splits import group_codes
from crowdfeel.encoders.encoder import Embedded, Encoder
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.picture import Picture, Status
from crowdfeel.media.thumbnails import Thumbnails, from_text, stacked
from crowdfeel.predictors import Float32
from crowdfeel.progress import log


@dataclass(frozen=True)
class Examples:
    """Judged items and their vectors.

    Attributes:
        dataset: The items that could be read.
        encoder: What made the vectors, or None where they are the data set's features.
        vectors: Shape (items, width).
        fingerprints: A 64-bit hash of each item's content.
        known_groups: `groups`, where they were found before these rows were taken.
        thumbnails: What tells the copies of a picture.
    """

    dataset: Judged
    encoder: Encoder | None
    vectors: Floats
    fingerprints: Ints
    known_groups: Ints | None = None
    thumbnails: Thumbnails | None = None

    def __len__(self) -> int:
        return len(self.dataset)

    @property
    def pooled(self) -> Floats:
        """The vectors without their inner views."""
        return self.vectors[:, : self.encoder.pooled_width] if self.encoder else self.vectors

    @cached_property
    def groups(self) -> Ints:
        """Items that share a number never straddle a split."""
        if self.known_groups is None:
            return independent_groups(self.dataset, self.pooled, self.thumbnails)
        return group_codes(self.known_groups, len(self))

    @property
    def caveat(self) -> str | None:
        """What a reader of any figures must know."""
        if self.dataset.embeddings and self.dataset.has_stills and self.thumbnails is None:
            return (
                "The file in --media has no thumbnails, so some resized and cropped copies of a "
                "picture are missed, which may flatter the figures. Run `crowdfeel embed` again."
            )
        return None

    def take(self, rows: Ints) -> "Examples":
        return Examples(
            self.dataset.take(rows),
            self.encoder,
            self.vectors[rows],
            self.fingerprints[rows],
            self.groups[rows],
            None if self.thumbnails is None else self.thumbnails[rows],
        )

    def pooled_only(self) -> "Examples":
        """Return the same items without their inner views."""
        if self.encoder is None or self.encoder.pooled_width == self.encoder.width:
            return self
        vectors = np.ascontiguousarray(self.pooled)
        return replace(
            self, encoder=self.encoder.pooled_only(), vectors=vectors, known_groups=self.groups
        )

    def seen_by(self, encoder: Encoder | None) -> "Examples":
        """Return the same items with the vectors of another encoder, such as a tuned one."""
        if encoder is self.encoder:
            return self
        again = gather(self.dataset, encoder, thumbnails=False)
        return replace(again, known_groups=self.groups, thumbnails=self.thumbnails)

    def clock(self) -> "Examples":
        """Hide all but the time, from a data set that `has_clock`."""
        assert self.dataset.times is not None
        clock = (self.dataset.times - self.dataset.times.min())[:, None].astype(float)
        blind = self.dataset
        if isinstance(blind, Rankings):
            blind = replace(blind, privileged=None)
        return Examples(blind, None, clock, self.fingerprints, self.groups)


def has_clock(dataset: Judged) -> bool:
    """Tell whether time alone is a baseline, as it is for judgements that drift along it."""
    return dataset.times is not None


def gather(
    dataset: Judged, encoder: Encoder | None, skip_unreadable: bool = False, thumbnails: bool = True
) -> Examples:
    """Embed a data set's pictures, or take its features."""
    if dataset.times is not None and given_groups(dataset).max() == 0:
        # One recording is split into stretches of rows, which must be stretches of time.
        dataset = dataset.take(np.argsort(dataset.times, kind="stable"))
    if dataset.features is not None:
        vectors = feature_rows(dataset.features)
        fingerprints = fingerprints_of(map(np.ndarray.tobytes, vectors))
        return Examples(dataset, None, vectors, fingerprints, None, dataset.thumbnails)
    assert encoder is not None and dataset.pictures is not None
    pictures, stored = dataset.pictures, dataset.embeddings
    if not (skip_unreadable or stored) and (problems := encoder.problems(pictures)):
        raise _unreadable(pictures, problems)
    if stored:
        rows = _stored_rows(pictures, stored, encoder)
    else:
        rows = encoder.embed(pictures, thumbnails=thumbnails)
    vectors = np.empty((len(dataset), encoder.width), np.float32)
    digests: dict[int, bytes] = {}
    small: list[bytes | None] = []
    failures: dict[Status, dict[int, str]] = defaultdict(dict)
    for place, row in enumerate(rows):
        if row.time is not None and pictures[place].time is None:
            raise InputError(f"{row.name} is a video. Say which moments with --time or --traces.")
        if row.status is Status.OK:
            vectors[place], digests[place] = row.vector, str(row.digest).encode()
            small.append(row.thumbnail)
        else:
            failures[row.status][place] = str(row.problem)
    if Status.UNREADABLE in failures and not skip_unreadable:
        raise _unreadable(pictures, failures[Status.UNREADABLE])
    for status, failed in failures.items():
        reason = "have no face" if status is Status.NO_FACE else "cannot be read"
        names = first_few([pictures[place].name for place in failed])
        log.warning(f"Left out {len(failed):,} of {len(pictures):,} items that {reason}: {names}.")
    if not digests:
        raise InputError(f"None of the {len(pictures):,} items could be used.")
    kept = np.array(list(digests))
    vectors = vectors[kept] if len(kept) < len(vectors) else vectors
    dataset = with_found_groups(dataset.take(kept), vectors[:, : encoder.pooled_width])
    fingerprints = fingerprints_of(digests.values())
    examples = Examples(dataset, encoder, vectors, fingerprints, None, stacked(small))
    if examples.caveat:
        log.warning(examples.caveat)
    return examples


def feature_rows(features: pd.DataFrame) -> Floats:
    """Return features as an array, with all the digits that they came with."""
    return np.ascontiguousarray(
        features.to_numpy(np.result_type(np.float32, *set(features.dtypes)))
    )


def stored_encoder(stored: Embeddings) -> Encoder:
    """Return the encoder that made a file of vectors."""
    origin = stored.origin
    specs = map(EncoderSpec.from_json, [origin["encoder"], *origin.get("further_encoders", ())])
    return Encoder(list(specs), origin["faces"], inner_views=bool(origin.get("inner_views")))


def _stored_rows(
    pictures: Sequence[Picture], stored: Embeddings, encoder: Encoder
) -> Iterator[Embedded]:
    maker = stored_encoder(stored)
    if _origin(maker) != _origin(encoder):
        raise InputError(
            f"The vectors in --media are from {maker}, and this model needs {encoder} as it was "
            "in training. Give --media the pictures instead."
        )
    if encoder.inner_views and maker.views != encoder.views:
        raise InputError(
            "The file in --media has only pooled vectors, and this model takes the encoder's inner "
            "views too. Run `crowdfeel embed` again, or give --media the pictures."
        )
    width = encoder.width
    for picture, row in zip(pictures, stored.rows.itertuples(), strict=True):
        vector = row.vector[:width] if row.status == Status.OK else None
        found = Status(row.status), vector, row.digest, row.problem, from_text(row.thumbnail)
        yield Embedded(picture.name, picture.time, *found)


def _origin(encoder: Encoder) -> object:
    """Return what must agree for two encoders' pooled vectors to stand for each other."""
    return encoder.faces, [(spec.revision, spec.preprocessing) for spec in encoder.specs]


def _unreadable(pictures: Sequence[Picture], problems: dict[int, str]) -> InputError:
    named = "".join(f"\n  {_place(pictures[i])}: {why}" for i, why in list(problems.items())[:5])
    return InputError(
        f"{len(problems):,} of {len(pictures):,} items are missing or unreadable, such as:{named}\n"
        "Name their folder with --media, or leave them out with --skip-unreadable."
        + (" To learn from a table's columns, give --features." * (len(problems) == len(pictures)))
    )


def _place(picture: Picture) -> str:
    return picture.name if isinstance(picture.source, bytes) else str(picture.source)


def row_fingerprints(vectors: Floats, rounding: Float32) -> Ints:
    """Hash rows as an estimator with this ``rounding_`` sees them, without their last digits."""
    return fingerprints_of(row.astype("<f4").tobytes() for row in rounding.forward(vectors))


def group_fingerprints(dataset: Judged) -> Ints:
    names = () if dataset.groups is None else set(map(str, dataset.groups))
    return np.sort(fingerprints_of(name.casefold().encode(errors="replace") for name in names))


def fingerprints_of(contents: Iterable[bytes]) -> Ints:
    """Hash each content to 64 bits."""
    joined = b"".join(hashlib.blake2b(content, digest_size=8).digest() for content in contents)
    return np.frombuffer(joined, "<u8")
