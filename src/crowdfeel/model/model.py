"""A trained model, as users hold it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.dataset import Judged, Votes, check_judged
from crowdfeel.data.labels import bind
from crowdfeel.data.layout import Layout
from crowdfeel.data.new_items import in_order
from crowdfeel.data.tables.reading import Source
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.errors import InputError
from crowdfeel.media.copies import Signatures, are_copies, signatures_of
from crowdfeel.media.thumbnails import Thumbnails
from crowdfeel.model import storage
from crowdfeel.model.baseline import Prior
from crowdfeel.model.batches import Batch, feature_batches, picture_batches
from crowdfeel.model.card import model_html
from crowdfeel.model.examples import Examples, gather, row_fingerprints
from crowdfeel.model.familiarity import Familiarity
from crowdfeel.model.finetune import TunedEncoder
from crowdfeel.model.inputs import Inputs, feature_rows_in
from crowdfeel.model.intervals import ENDS, Intervals
from crowdfeel.model.recipe import check_label_names
from crowdfeel.model.rereading import read_as_trained
from crowdfeel.training.estimator import Estimator


@dataclass(kw_only=True, eq=False, repr=False)
class Model:
    """An encoder, an estimator and the names of things. `train` and `load` make one.

    Attributes:
        estimator: Turns vectors into shares or scores.
        encoder: Turns pictures into vectors. None for a model of feature rows.
        labels: What the shares are of. None for a ranker.
        features: The columns that a model of feature rows reads.
        prior: The mean and the range of the training judgements.
        familiarity: Tells which items are unfamiliar.
        intervals: Tells how far to trust a prediction.
        fingerprints: Hashes of the training items.
        signatures: What tells a resized, re-saved or cropped copy of a training picture.
        groups: Hashes of the names of their groups.
        summary: How the model was trained, and how it did on held-out items.
    """

    estimator: Estimator
    encoder: Encoder | None
    labels: tuple[str, ...] | None
    features: tuple[str, ...] | None
    prior: Prior
    familiarity: Familiarity
    intervals: Intervals | None = None
    fingerprints: Ints
    signatures: Signatures | None = None
    groups: Ints
    summary: dict[str, Any]

    def __repr__(self) -> str:
        source = self.encoder.spec.name if self.encoder else f"{len(self.features or ())} features"
        return f"<Model {self.estimator.name}: {source} to {', '.join(self.outputs)}>"

    def _repr_html_(self) -> str:
        return model_html(self)

    @property
    def outputs(self) -> list[str]:
        """The columns that hold the prediction."""
        return list(self.labels or ["score"])

    @property
    def layout(self) -> Layout:
        """What the training data's file was taken to mean."""
        return Layout(**self.summary["layout"])

    def predict(
        self,
        inputs: Inputs,
        *,
        fps: float = 1.0,
        item: str | None = None,
        uncertainty: bool = False,
        raters: Sequence[str] | None = None,
    ) -> pd.DataFrame:
        """Return a row for each input, in input order.

        Args:
            inputs: Images, videos and folders of them, or a table for a model of feature rows.
            fps: How many frames a second to take from a video.
            item: The table's column that names its rows, if that is not evident.
            uncertainty: Add each value's 90% interval, and the crowd's expected disagreement.
            raters: Predict for these training raters instead of the whole crowd.
        """
        parts = self.stream(inputs, fps=fps, item=item, uncertainty=uncertainty, raters=raters)
        return pd.concat(parts, ignore_index=True)

    def stream(
        self,
        inputs: Inputs,
        *,
        fps: float = 1.0,
        item: str | None = None,
        uncertainty: bool = False,
        raters: Sequence[str] | None = None,
    ) -> Iterator[pd.DataFrame]:
        """Yield the table of `predict` in parts, so that memory does not grow with the inputs."""
        if uncertainty and raters:
            raise InputError("Intervals are for the whole crowd. Drop --uncertainty or --rater.")
        if uncertainty and self.intervals is None:
            raise InputError(
                "This model has no intervals. They take votes or scores, at least 15 training "
                "items, and training without --no-calibrate."
            )
        if uncertainty:
            check_label_names(self.labels or ())
        if raters:
            self._check_knows_raters()
        for batch in self.batches(inputs, fps, item):
            yield batch.table(self._columns(batch.vectors, uncertainty, raters))

    def batches(
        self, inputs: Inputs, fps: float = 1.0, item: str | None = None, thumbnails: bool = False
    ) -> Iterator[Batch]:
        """Yield the inputs as this model sees them."""
        if self.encoder:
            yield from picture_batches(inputs, self.encoder, fps, thumbnails)
            return
        for rows in feature_rows_in(inputs, self.features or (), item, self.layout):
            yield from feature_batches(rows)

    def read(self, source: Source, **options: Any) -> Judged:
        """Read judgements as the training data was read. The options are those of the readers."""
        return read_as_trained(self, source, options)

    def predict_vectors(
        self, vectors: Floats, raters: Sequence[str] | None = None
    ) -> tuple[Floats, Floats]:
        """Return the estimator's predictions, and a doubt of each that is 0 for a familiar item."""
        if len(vectors) == 0:
            return self.prior.predict_mean(0), np.empty(0)
        for_raters = {"raters": [raters] if isinstance(raters, str) else raters} if raters else {}
        return self.estimator.predict(vectors, **for_raters), self.familiarity.doubt(vectors)

    def examples(self, dataset: Judged, skip_unreadable: bool = False) -> Examples:
        """Return judged items as this model sees them: its labels, columns and encoder."""
        check_judged(dataset)
        if isinstance(dataset, Votes) != (self.labels is not None):
            raise InputError(
                "This model predicts votes, so drop --score, --pairs and --traces."
                if self.labels
                else "This model is a ranker, so it needs --score, --pairs or --traces."
            )
        if isinstance(dataset, Votes) and self.labels:
            dataset = bind(dataset, self.labels)
        if self.features is None and dataset.features is not None:
            raise InputError("This model looks at pictures, so drop --features.")
        if self.features is not None:
            given = pd.DataFrame() if dataset.features is None else dataset.features
            dataset = replace(dataset, features=in_order(given, self.features, "This data"))
        return gather(dataset, self.encoder, skip_unreadable)

    def has_seen(
        self, fingerprints: Ints, vectors: Floats, thumbnails: Thumbnails | None = None
    ) -> Flags:
        """Tell which items it was trained on, be it as another copy of the picture."""
        is_same = np.isin(self._fingerprints(fingerprints, vectors), self.fingerprints)
        if thumbnails is not None and self.signatures is not None:
            is_same[~is_same] = are_copies(thumbnails[~is_same], self.signatures)
        return is_same

    def adapt(self, judgements: Judged, name: str, skip_unreadable: bool = False) -> "Model":
        """Return a model that also knows the rater ``name``, from a few of their judgements."""
        self._check_knows_raters()
        examples = self.examples(judgements, skip_unreadable)
        dataset, vectors = examples.dataset, examples.vectors
        if isinstance(dataset, Votes):
            if dataset.voters is None:
                raise InputError("One person's votes are needed, but these are shares.")
            rows, values = np.repeat(np.nonzero(dataset.counts), _cast(dataset), axis=1)
            estimator = self.estimator.adapt(vectors[rows], values, name)
        elif dataset.scores is None:
            raise InputError("One person's ratings are needed. Name their column with --score.")
        else:
            estimator = self.estimator.adapt(vectors, dataset.scores, name)
        fingerprints = np.union1d(
            self.fingerprints, self._fingerprints(examples.fingerprints, vectors)
        )
        signatures = self.signatures
        if examples.thumbnails is not None:
            added = signatures_of(examples.thumbnails)
            signatures = added if signatures is None else np.vstack([signatures, added])
        return replace(self, estimator=estimator, fingerprints=fingerprints, signatures=signatures)

    def save(self, folder: str | Path) -> None:
        """Write the model atomically, to a new or empty folder or over an earlier model."""
        storage.save(self, Path(folder))
        if isinstance(self.encoder, TunedEncoder):
            self.encoder.checkpoint.remove()

    def _fingerprints(self, fingerprints: Ints, vectors: Floats) -> Ints:
        return fingerprints if self.encoder else row_fingerprints(vectors, self.estimator.shift_)

    def _check_knows_raters(self) -> None:
        names = getattr(self.estimator, "rater_names_", None)
        if names is None or len(names) == 0:
            raise InputError("This model knows no raters. Train the method auto with --rater.")

    def _columns(
        self, vectors: Floats, uncertainty: bool, raters: Sequence[str] | None
    ) -> dict[str, Any]:
        predictions, doubt = self.predict_vectors(vectors, raters)

        def by_output(values: Floats, suffix: str = "") -> dict[str, Floats]:
            columns = values.reshape(len(vectors), len(self.outputs)).T
            return {
                name + suffix: column for name, column in zip(self.outputs, columns, strict=True)
            }

        columns: dict[str, Any] = by_output(predictions)
        if uncertainty and self.intervals:
            for values, end in zip(self.intervals.bounds(predictions, doubt), ENDS, strict=True):
                columns |= by_output(values, end)
            if (disagreement := self.intervals.disagreement(vectors, predictions)) is not None:
                columns["disagreement"] = disagreement
        return columns | {"unfamiliar": pd.array(doubt > 0, dtype="boolean")}


def check_model(model: object) -> None:
    """Refuse a model's folder where the model belongs."""
    if not isinstance(model, Model):
        raise InputError(
            f"Expected a model, but got a {type(model).__name__}. crowdfeel.load(folder) opens one."
        )


def _cast(votes: Votes) -> Ints:
    """Return the counts that are not zero, row by row."""
    return votes.counts[votes.counts > 0].astype(int)
