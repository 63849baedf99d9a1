"""All that a model holds but its encoder: what is saved, and what a load checks."""

from dataclasses import dataclass, field

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.learning.record import Training
from crowdfeel.media.copies import SIGNATURE_WIDTH
from crowdfeel.model.grounds import Grounds
from crowdfeel.model.histograms import MOMENTS, WithMoments
from crowdfeel.model.sketches import Sketches
from crowdfeel.model.uncertainty import Familiarity, Intervals
from crowdfeel.predictors import Float32, Predictor, Raters, chain
from crowdfeel.predictors.base import NamedArrays, array, frozen


@frozen
class Prior(NamedArrays):
    """What is known of the training items' shares or scores without looking at an item."""

    mean: Floats = array("outputs")
    ends: Floats = array("2 outputs")

    @property
    def range(self) -> list[float]:
        """The lowest and the highest of them all."""
        return [float(self.ends.min()), float(self.ends.max())]


@frozen
class SeenItems(NamedArrays):
    """What tells the training items again, and keeps none of them.

    Attributes:
        fingerprints: Hashes of their contents.
        groups: Hashes of the names of their groups.
        rounding: What a row of features goes through before it is hashed.
        signatures: What tells a resized, re-saved or cropped copy of a picture.
        sketches: What tells some of those copies without a thumbnail.
    """

    fingerprints: Ints = array("items", "integer")
    groups: Ints = array("groups", "integer")
    rounding: Float32
    signatures: Floats | None = array("pictures signature", default=None)
    sketches: Sketches | None = None


@dataclass(kw_only=True, eq=False, repr=False)
class Contents:
    """A field's name is its name in ``model.json``.

    Attributes:
        labels: What the shares are of. None for a ranker.
        scores: The names of a ranker's scores. A single one is called ``score``.
        features: The columns that a model of feature rows reads.
        training: How the model was trained, and how it did on held-out items.
        predictor: Turns vectors into shares or scores.
        raters: Does so for the raters that it knows.
        raters_by_quality: The same for each of several scores, which may have different raters.
        points: The number that each label is, where they are the points of a rating scale.
        familiarity: Tells which items are unfamiliar.
        intervals: Tells how far to trust a prediction.
        mean_intervals: The same for the ``mean`` of a rating scale.
        grounds: What its reasons rest on.
    """

    labels: tuple[str, ...] | None = None
    scores: tuple[str, ...] | None = None
    features: tuple[str, ...] | None = None
    training: Training
    predictor: Predictor
    raters: Raters | None = None
    raters_by_quality: dict[str, Raters] = field(default_factory=dict)
    points: tuple[float, ...] | None = None
    prior: Prior
    familiarity: Familiarity
    intervals: Intervals | None = None
    mean_intervals: Intervals | None = None
    seen: SeenItems
    grounds: Grounds | None = None

    @property
    def outputs(self) -> list[str]:
        """The columns that hold the prediction."""
        return list(self.labels or self.scores or ())

    @property
    def qualities(self) -> list[str]:
        """The names of a model's several scores. Any other model has none."""
        return list(self.scores) if self.scores and self.scores[1:] else []

    @property
    def columns(self) -> list[str]:
        """The `outputs`, and for the histogram of a rating scale its ``mean`` and ``spread``."""
        return [*self.outputs, *(MOMENTS if self.points else ())]

    @property
    def column_predictor(self) -> Predictor:
        """From vectors to the `columns`."""
        return chain(self.predictor, self._moments)

    @property
    def _moments(self) -> Predictor | None:
        return WithMoments(np.array(self.points, float)) if self.points else None

    @property
    def rater_names(self) -> list[str]:
        """The raters that it can predict for, in at least one of its scores."""
        panels = filter(None, [self.raters, *self.raters_by_quality.values()])
        return list(dict.fromkeys(name for panel in panels for name in panel.names))

    def check(self, width: int, pooled_width: int) -> None:
        """Raise `ValueError` unless all parts lead from vectors of this width to the outputs."""
        self.familiarity.check(pooled_width)
        self.seen.rounding.width_after(width)
        if (signed := self.seen.signatures) is not None and signed.shape[1] != SIGNATURE_WIDTH:
            raise ValueError("its signatures of pictures are of another kind")
        widths = {self.predictor.width_after(width), len(self.prior.mean)}
        if self.raters:
            widths.add(self.raters.width_after(width))
        for quality, raters in self.raters_by_quality.items():
            if quality not in self.qualities or raters.width_after(width) != 1:
                raise ValueError(f"its raters of {quality!r} fit none of its scores")
        if self.points:
            widths.add(len(self.points))
        if self.intervals:
            widths.add(len(self.intervals.width))
            if self.intervals.spread:
                widths.add(self.intervals.spread.width_after(pooled_width))
        if self.mean_intervals and not (self.points and len(self.mean_intervals.width) == 1):
            raise ValueError("its interval of the mean fits no scale")
        if widths != {len(self.outputs)}:
            raise ValueError(f"it names {len(self.outputs)} outputs, but has {sorted(widths)}")
        if self.qualities != list(self.training.qualities):
            raise ValueError("its record of training is of other scores")
        if len(set(self.columns)) < len(self.columns):
            raise ValueError("it names an output twice")
        answer = self.predictor(np.zeros((1, width), np.float32))
        are_shares = answer.min() >= 0 and np.isclose(answer.sum(), 1, atol=1e-3)
        if not np.isfinite(answer).all() or (self.labels and not are_shares):
            raise ValueError(f"it gives no {'shares' if self.labels else 'numbers'}")
        if self.grounds:
            axes = len(self.familiarity.axes)
            self.grounds.check(self.columns, self.features, axes, width - pooled_width)
