"""A trained model, as users hold it. What predicting a photo does not need is imported late."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.errors import InputError, first_few
from crowdfeel.files import check_output, written_output
from crowdfeel.finetune.encoder import TunedEncoder
from crowdfeel.kernels.tastes import with_rater
from crowdfeel.media.copies import are_copies, signatures_of
from crowdfeel.media.thumbnails import Thumbnails
from crowdfeel.model import storage
from crowdfeel.model.contents import Contents, Prior
from crowdfeel.model.cutting import column_of
from crowdfeel.model.histograms import MEAN_ENDS
from crowdfeel.predictors import Constant, Join, Predictor, Raters
from crowdfeel.progress import log
from crowdfeel.vectors.batches import (
    ENDS,
    Batch,
    Columns,
    as_table,
    check_label_names,
    feature_batches,
    picture_batches,
)
from crowdfeel.vectors.inputs import Inputs, feature_rows_in

if TYPE_CHECKING:
    import pandas as pd

    from crowdfeel.data.dataset import Judged, Votes
    from crowdfeel.data.layout import Layout
    from crowdfeel.data.tables.reading import Source
    from crowdfeel.vectors.examples import Examples


@dataclass(kw_only=True, eq=False, repr=False)
class Model(Contents):
    """An encoder, a predictor and the names of things. `train` and `load` make one.

    Attributes:
        encoder: Turns pictures into vectors. None for a model of feature rows.
        estimator: What `train` fitted, to look into. It is not saved, and nothing is asked of it.
    """

    encoder: Encoder | None
    estimator: Any = None

    def __repr__(self) -> str:
        source = self.encoder.name if self.encoder else f"{len(self.features or ())} features"
        return f"<Model {self.training.method}: {source} to {', '.join(self.outputs)}>"

    def _repr_html_(self) -> str:
        from crowdfeel.report.card import model_html

        return model_html(self, faces=bool(self.encoder and self.encoder.faces))

    @property
    def layout(self) -> Layout:
        """What the training data's file was taken to mean."""
        return self.training.layout

    @property
    def _width(self) -> int:
        return self.encoder.width if self.encoder else len(self.features or ())

    def only(self, quality: str) -> Model:
        """Return the model of one of several scores, whose column is then called ``score``."""
        if quality not in self.qualities:
            raise InputError(
                f"The model has no score {quality!r}. It predicts {first_few(self.outputs, 20)}."
            )
        column, outcome = self.qualities.index(quality), self.training.qualities[quality]
        alone = replace(self.training, quality=quality, qualities={}, learning_curve=None)
        return replace(
            self,
            scores=("score",),
            training=replace(alone, layout=self.layout.only(quality), **vars(outcome)),
            predictor=column_of(self.predictor, column, self._width),
            raters=self.raters_by_quality.get(quality),
            raters_by_quality={},
            prior=Prior(self.prior.mean[[column]], self.prior.ends[:, [column]]),
            intervals=self.intervals and self.intervals.of_column(column),
            grounds=self.grounds and self.grounds.of_score(column, quality),
            estimator=self.estimator and self.estimator.rankers.get(quality),
        )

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
            inputs: Images, videos and folders of them, or a table for a model of feature rows. An
                image may be a path, a Pillow image, a NumPy array, bytes or an open file.
            fps: How many frames a second to take from a video.
            item: The table's column that names its rows, if that is not evident.
            uncertainty: Add each value's 90% interval, and the crowd's expected disagreement.
            raters: Predict for these training raters instead of the whole crowd.
        """
        import pandas as pd

        parts = [*self.stream(inputs, fps=fps, item=item, uncertainty=uncertainty, raters=raters)]
        return parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)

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
        yield from map(as_table, self.stream_columns(inputs, fps, item, uncertainty, raters))

    def stream_columns(
        self,
        inputs: Inputs,
        fps: float = 1.0,
        item: str | None = None,
        uncertainty: bool = False,
        raters: Sequence[str] | None = None,
    ) -> Iterator[Columns]:
        """Yield the parts of `stream` as plain columns, for which pictures need no pandas."""
        for columns, _ in self.answers(inputs, fps, item, uncertainty, raters):
            yield columns

    def answers(
        self,
        inputs: Inputs,
        fps: float = 1.0,
        item: str | None = None,
        uncertainty: bool = False,
        raters: Sequence[str] | None = None,
    ) -> Iterator[tuple[Columns, Floats]]:
        """Yield the parts of `stream_columns`, each with the vectors of its ``ok`` rows."""
        raters = raters if raters is None or isinstance(raters, str) else list(raters)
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
            self._predictor_for(raters)
            if unrated := [q for q in self.qualities if not self._raters_of(q, raters)]:
                log.warning(f"No such rater judged {first_few(unrated)}, which is left empty.")
        for batch in self.batches(inputs, fps, item):
            yield batch.columns(self._columns(batch.vectors, uncertainty, raters)), batch.vectors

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
        from crowdfeel.model.rereading import read_as_trained

        return read_as_trained(self, source, options)

    def predict_vectors(
        self, vectors: Floats, raters: Sequence[str] | None = None
    ) -> tuple[Floats, Floats]:
        """Return the predictions, and a doubt of each that is 0 for a familiar item."""
        if np.shape(vectors)[1:] != (self._width,):
            raise InputError(
                f"Expected rows of {self._width} numbers, but got shape {np.shape(vectors)}."
            )
        values: Floats = np.empty((0, len(self.outputs)))
        if len(vectors):
            values = (self._predictor_for(raters) if raters else self.predictor)(vectors)
        if raters and self.layout.ticks:
            values = values.clip(0, 1)
        doubt = self.familiarity.doubt(self.pooled(vectors))
        return values if len(self.outputs) > 1 else values[:, 0], doubt

    def pooled(self, vectors: Floats) -> Floats:
        """Leave out the inner views, which only the predictors look at."""
        return vectors[:, : self.encoder.pooled_width] if self.encoder else vectors

    def examples(self, dataset: Judged, skip_unreadable: bool = False) -> Examples:
        """Return judged items as this model sees them: its labels, columns and encoder."""
        from crowdfeel.vectors.examples import gather

        return gather(self.bound(dataset), self.encoder, skip_unreadable)

    def bound(self, dataset: Judged) -> Judged:
        """Give judgements this model's labels or qualities, and its features, in its order."""
        import pandas as pd

        from crowdfeel.data.dataset import Votes, check_judged
        from crowdfeel.data.labels import bind, bind_qualities
        from crowdfeel.data.new_items import in_order

        check_judged(dataset)
        if isinstance(dataset, Votes) != (self.labels is not None):
            raise InputError(
                "This model predicts votes, so drop --score, --pairs and --traces."
                if self.labels
                else "This model is a ranker, so it needs --score, --pairs or --traces."
            )
        if isinstance(dataset, Votes):
            dataset = bind(dataset, self.outputs)
        else:
            dataset = bind_qualities(dataset, self.qualities, self.training.quality)
        if self.features is None and dataset.features is not None:
            raise InputError("This model looks at pictures, so drop --features.")
        if self.features is not None:
            given = pd.DataFrame() if dataset.features is None else dataset.features
            dataset = replace(dataset, features=in_order(given, self.features, "This data"))
        return dataset

    def has_seen(
        self,
        fingerprints: Ints,
        vectors: Floats,
        thumbnails: Thumbnails | None = None,
        stills: bool = False,
    ) -> Flags:
        """Tell which items it was trained on, be it as another copy of the picture.

        Args:
            stills: Whether items without ``thumbnails`` are still pictures. A new moment of a
                video is near to the old ones, and yet no copy.
        """
        is_same = np.isin(self._fingerprints(fingerprints, vectors), self.seen.fingerprints)
        if thumbnails is not None and self.seen.signatures is not None:
            is_same[~is_same] = are_copies(thumbnails[~is_same], self.seen.signatures)
        elif self.seen.sketches:
            rows = np.full(len(vectors), stills) if thumbnails is None else thumbnails["side"] > 0
            is_same[rows] |= self.seen.sketches.are_copies(self.pooled(vectors)[rows])
        return is_same

    def adapt(self, judgements: Judged, name: str, skip_unreadable: bool = False) -> Model:
        """Return a model that also knows the rater ``name``, from a few of their judgements."""
        from crowdfeel.data.dataset import qualities_of
        from crowdfeel.learning.qualities import examples_of

        name = str(name)
        self._check_knows_raters()
        if name in self.rater_names:
            raise InputError(f"The model already knows a rater {name!r}. Choose another name.")
        examples = self.examples(judgements, skip_unreadable)
        vectors, by_quality = examples.vectors, dict(self.raters_by_quality)
        raters = self.raters and _with_newcomer(self.raters, examples, name)
        for quality in qualities_of(examples.dataset):
            if quality not in by_quality:
                raise InputError(f"The model knows no raters of {quality!r}. Leave that out.")
            if len(own := examples_of(examples, quality)):
                by_quality[quality] = _with_newcomer(by_quality[quality], own, name)
        fingerprints = np.union1d(
            self.seen.fingerprints, self._fingerprints(examples.fingerprints, vectors)
        )
        signatures = self.seen.signatures
        if signatures is not None and examples.thumbnails is not None:
            signatures = np.vstack([signatures, signatures_of(examples.thumbnails)])
        seen = replace(self.seen, fingerprints=fingerprints, signatures=signatures)
        return replace(self, raters=raters, raters_by_quality=by_quality, seen=seen, estimator=None)

    def save(self, folder: str | Path) -> None:
        """Write the model atomically, to a new or empty folder or over an earlier model."""
        storage.save(self, self.encoder, Path(folder))
        if isinstance(self.encoder, TunedEncoder):
            self.encoder.checkpoint.remove()

    def export(self, file: str | Path, *, overwrite: bool = False) -> None:
        """Write one ONNX file, from ``image`` or ``rows`` to the ``values`` of `predict`.

        Args:
            overwrite: Replace a file that crowdfeel did not write, or that has changed since.
        """
        from crowdfeel.model.export import onnx_model

        check_output(Path(file), [".onnx"], overwrite)
        graph = onnx_model(self, self.encoder)
        with written_output(Path(file), overwrite) as draft:
            draft.write_bytes(graph.SerializeToString())

    def _fingerprints(self, fingerprints: Ints, vectors: Floats) -> Ints:
        from crowdfeel.vectors.examples import row_fingerprints

        return fingerprints if self.encoder else row_fingerprints(vectors, self.seen.rounding)

    def _check_knows_raters(self) -> None:
        if not self.rater_names:
            raise InputError("This model knows no raters. Train the method auto with --rater.")

    def _predictor_for(self, raters: Sequence[str]) -> Predictor:
        """Each of several scores is the mean over those of the raters who judged it, or NaN."""
        self._check_knows_raters()
        if self.raters:
            return self.raters.only(raters)
        known = set(self.rater_names)
        if unknown := [name for name in _names(raters) if name not in known]:
            raise InputError(
                f"The model knows no rater {first_few(unknown)}. "
                f"Its raters are {first_few(self.rater_names)}."
            )
        nothing = Constant(np.full(1, np.nan))
        return Join(tuple(self._raters_of(name, raters) or nothing for name in self.qualities))

    def _raters_of(self, quality: str, raters: Sequence[str]) -> Raters | None:
        panel = self.raters_by_quality.get(quality)
        own = [name for name in _names(raters) if panel and name in panel.names]
        return panel.only(own) if panel and own else None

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
        if self._moments:
            columns = dict(zip(self.columns, self._moments(predictions).T, strict=True))
        if uncertainty and self.intervals:
            for values, end in zip(self.intervals.bounds(predictions, doubt), ENDS, strict=True):
                columns |= by_output(values, end)
            if self.mean_intervals:
                of_mean = self.mean_intervals.bounds(columns["mean"], doubt)
                columns |= dict(zip(MEAN_ENDS, of_mean, strict=True))
            disagreement = self.intervals.disagreement(self.pooled(vectors), predictions)
            if disagreement is not None and self.qualities:
                columns |= by_output(disagreement, "_disagreement")
            elif disagreement is not None:
                columns["disagreement"] = disagreement
        return columns | {"unfamiliar": doubt > 0}


def check_model(model: object) -> None:
    """Refuse a model's folder where the model belongs."""
    if not isinstance(model, Model):
        raise InputError(
            f"Expected a model, but got a {type(model).__name__}. crowdfeel.load(folder) opens one."
        )


def _names(raters: Sequence[str]) -> list[str]:
    return [str(raters)] if isinstance(raters, str | int) else list(map(str, raters))


def _with_newcomer(raters: Raters, examples: Examples, name: str) -> Raters:
    from crowdfeel.data.dataset import Votes

    dataset, vectors = examples.dataset, examples.vectors
    if isinstance(dataset, Votes):
        if dataset.voters is None:
            raise InputError("One person's votes are needed, but these are shares.")
        rows, values = np.repeat(np.nonzero(dataset.counts), _cast(dataset), axis=1)
        return with_rater(raters, vectors[rows], values, name)
    if dataset.scores is None:
        raise InputError("One person's ratings are needed. Name their column with --score.")
    return with_rater(raters, vectors, dataset.scores, name)


def _cast(votes: Votes) -> Ints:
    """Return the counts that are not zero, row by row."""
    return votes.counts[votes.counts > 0].astype(int)
