"""One item's answer explained: where in the picture it comes from, and its reasons."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
from PIL import Image

from crowdfeel.analysis.covering import Covered
from crowdfeel.analysis.reasons import Reason, Reasoner
from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Dataset, Votes
from crowdfeel.data.labels import bind, canonical
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.faces import NoFaceError
from crowdfeel.media.finding import is_video
from crowdfeel.media.images import shrunk
from crowdfeel.media.picture import Picture, Status
from crowdfeel.media.reading import read_picture
from crowdfeel.media.sources import UnreadableError
from crowdfeel.model.histograms import MOMENTS, WithMoments
from crowdfeel.model.model import Model, check_model
from crowdfeel.predictors import branch_shares
from crowdfeel.progress import log, track
from crowdfeel.vectors.batches import PROBLEMS_NAMED
from crowdfeel.vectors.inputs import Inputs, pictures_in

if TYPE_CHECKING:
    from crowdfeel.encoders.backbone import Backbone

Maps: TypeAlias = Literal["cover", "grad-cam"]

SHOWN_SIDE = 640


@dataclass(frozen=True)
class Appraisal:
    """What the whole model, or one of its branches, makes of an item.

    Attributes:
        values: Each label's share, or each score. A rating scale's mean and spread follow.
        vote: The label with the largest share. None for scores.
        output: The label or score that `map` is of.
        map: Shape (rows, columns), from 0 to 1: the places that raise that output. It is all 0 if
            none does, and empty for a feature row.
        effects: Shape (outputs, rows, columns): what each place adds to each output, or below 0
            takes from it. Grad-CAM's have no unit, and are NaN for all but a branch's own vote.
        is_raised: Whether the strongest place raises that output, or else lowers it.
        when_covered: The value of that output when the places with 90% of the map's leading
            colour are covered, which `is_raised` tells. Only the whole model's default map has it.
    """

    values: Floats
    vote: str | None
    output: str
    map: Floats = field(repr=False)
    effects: Floats = field(repr=False)
    when_covered: float | None = None
    is_raised: bool = True


@dataclass(frozen=True)
class Explanation:
    """One input. Unless its status is ``ok`` it has no image, appraisals or reasons.

    Attributes:
        outputs: The names of an appraisal's values.
        time: For a video, the seconds from its start.
        image: The part of the picture that the encoder sees, which each map covers exactly.
        overall: The model's prediction.
        branches: SAMNet's simulated voters, each with the map of its own vote.
        reasons: For each output a picture's few phrases, or all the columns of a feature row.
        truth: The shares that people gave, where they are known.
        is_unfamiliar: Whether the item is unlike those that the model learned from.
        is_histogram: Whether the labels are the points of a rating scale.
    """

    name: str
    status: Status
    outputs: tuple[str, ...]
    time: float | None = None
    image: Image.Image | None = field(default=None, repr=False)
    overall: Appraisal | None = None
    branches: tuple[Appraisal, ...] = field(default=(), repr=False)
    reasons: tuple[Reason, ...] = ()
    truth: Floats | None = None
    is_unfamiliar: bool = False
    is_histogram: bool = False

    @property
    def labels(self) -> tuple[str, ...]:
        """The first outputs, which are shares of the votes. A ranker has none."""
        if not (self.overall and self.overall.vote is not None):
            return ()
        return self.outputs[: -len(MOMENTS)] if self.is_histogram else self.outputs


def explain(
    model: Model,
    inputs: Inputs,
    truth: Votes | None = None,
    *,
    output: str | None = None,
    maps: Maps = "cover",
) -> list[Explanation]:
    """Return an explanation of each picture or feature row, in input order.

    Args:
        inputs: Images and folders of them, a table or a data set. A video gives its first frame.
        truth: Votes on some of these pictures. By default those of ``inputs``, if it has any.
        output: The label or score to map. By default the largest share, or the first score.
            A rating scale also has its ``mean`` and ``spread``.
        maps: ``cover`` measures what covering each place does. ``grad-cam`` is the SAMNet paper's
            way, which is quicker, and on a transformer often points at the wrong place.
    """
    reasoner = Reasoner(model)
    if reasoner.note:
        log.warning(reasoner.note)
    return list(explanations(model, inputs, truth, output=output, maps=maps, reasoner=reasoner))


def explanations(
    model: Model,
    inputs: Inputs,
    truth: Votes | None = None,
    *,
    output: str | None = None,
    maps: Maps = "cover",
    reasoner: Reasoner | None = None,
) -> Iterator[Explanation]:
    """Yield what `explain` returns, so that memory does not grow with the inputs.

    Args:
        reasoner: The model's, if the caller keeps one.
    """
    check_model(model)
    if maps not in get_args(Maps):
        raise InputError(f"The maps are {' or '.join(get_args(Maps))}, not {maps!r}.")
    reasoner, output = reasoner or Reasoner(model), find_output(model, output)
    explainer = _Explainer(model, reasoner, output, maps)
    if model.encoder is None:
        if truth is not None:
            raise InputError("Votes are set beside pictures only. For feature rows, see drivers.")
        return explainer.rows(inputs)
    if truth is None and isinstance(inputs, Votes) and model.labels:
        truth = inputs
    known = {} if truth is None else _shares_by_picture(truth, model)
    pictures: Iterable[Picture] = pictures_in(inputs)
    if isinstance(inputs, str | PathLike | list | tuple | Dataset):  # A stream is never held.
        pictures = list(pictures)
        if truth is not None and not any(_identity(picture) in known for picture in pictures):
            names = first_few([picture.name for picture in pictures], 3)
            raise InputError(
                f"The votes are on none of these pictures: {names}. "
                "Check their spelling, and where their files are."
            )
    return (
        replace(explainer.picture(picture, model.encoder), truth=known.get(_identity(picture)))
        for picture in track(pictures, "Explaining")
    )


def find_output(model: Model, name: str | None) -> str | None:
    """Return the model's own spelling of a label or score."""
    if name is None or name in model.columns:
        return name
    for output in model.columns:
        if canonical(output) == canonical(name):
            return output
    raise InputError(f"This model has no {name!r}. Choose from {first_few(model.columns, 30)}.")


@dataclass
class _Explainer:
    model: Model
    reasoner: Reasoner
    output: str | None
    maps: Maps
    unreadable: int = 0

    def picture(self, picture: Picture, encoder: Encoder) -> Explanation:
        time = (picture.time or 0.0) if is_video(picture) else None
        blank = self._blank(picture.name, Status.OK, time)
        preprocessing = encoder.spec.preprocessing
        try:
            # Decoded as for a prediction, so that the two see the same pixels.
            image = read_picture(picture, encoder.faces, preprocessing.decoded_side)
        except NoFaceError:
            return replace(blank, status=Status.NO_FACE)
        except UnreadableError as error:
            self.unreadable += 1
            if self.unreadable <= PROBLEMS_NAMED:
                log.warning(f"Cannot read {picture.name}: {error}")
            return replace(blank, status=Status.UNREADABLE)
        covered = Covered(image, encoder) if self.maps == "cover" else None
        rows = covered.rows if covered else encoder.embed_images([image])
        answers = self._answers(rows)
        if covered:
            effects = covered.effects(answers.reshape(len(rows), -1))
        else:
            effects = self._grad_cam(image, rows[0], answers[0])
        effects = effects.reshape(*answers.shape[1:], *effects.shape[1:])
        overall = self._appraisal(answers[0, 0], effects[0], self.output)
        branches = map(self._appraisal, answers[0, 1:], effects[1:])
        column = blank.outputs.index(overall.output)
        if covered and (own := overall.effects[column]).any():
            leading = (own if overall.is_raised else -own).clip(0)
            after = self._answers(covered.without_hottest(leading))[0, 0, column]
            overall = replace(overall, when_covered=float(after))
        return replace(
            blank,
            image=shrunk(image, SHOWN_SIDE, preprocessing.box(image)),
            overall=overall,
            branches=tuple(branches),
            reasons=tuple(self.reasoner.of(rows[:1])[0]),
            is_unfamiliar=bool(self.model.predict_vectors(rows[:1])[1][0]),
        )

    def rows(self, inputs: Inputs) -> Iterator[Explanation]:
        no_maps = np.empty((len(self.model.columns), 0, 0))
        for batch in self.model.batches(inputs):
            values, doubt = self.model.predict_vectors(batch.vectors)
            values = self._as_columns(values.reshape(len(values), len(self.model.outputs)))
            found = zip(values, doubt, self.reasoner.of(batch.vectors, None), strict=True)
            for name, status in zip(batch.leading["item"], batch.leading["status"], strict=True):
                explanation = self._blank(str(name), Status(status))
                if explanation.status is Status.OK:
                    own, odd, reasons = next(found)
                    overall = self._appraisal(own, no_maps, self.output)
                    explanation = replace(
                        explanation, overall=overall, reasons=(*reasons,), is_unfamiliar=bool(odd)
                    )
                yield explanation

    def _blank(self, name: str, status: Status, time: float | None = None) -> Explanation:
        outputs = tuple(self.model.columns)
        return Explanation(name, status, outputs, time, is_histogram=bool(self.model.points))

    def _answers(self, rows: Floats) -> Floats:
        """Return shape (rows, voters, outputs). The first voter is the whole model."""
        predictor = self.model.predictor
        whole, branches = predictor(rows)[:, None], branch_shares(predictor, rows)
        voters = whole if branches is None else np.concatenate([whole, branches], axis=1)
        return self._as_columns(voters.reshape(-1, whole.shape[2])).reshape(*voters.shape[:2], -1)

    def _as_columns(self, values: Floats) -> Floats:
        points = self.model.points
        return WithMoments(np.array(points, float))(values) if points else values

    def _appraisal(self, values: Floats, effects: Floats, output: str | None = None) -> Appraisal:
        labels, columns = self.model.labels, self.model.columns
        vote = labels[values[: len(labels)].argmax()] if labels else None
        output = output or vote or columns[0]
        effects = effects.astype(np.float32)
        own = effects[columns.index(output)]
        peak, trough = own.max(initial=0), own.min(initial=0)
        heat = own.clip(0) / (peak or 1)
        return Appraisal(values, vote, output, heat, effects, is_raised=bool(peak >= -trough))

    def _grad_cam(self, image: Image.Image, row: Floats, values: Floats) -> Floats:
        """Each map takes a backward pass, so a branch gets only that of its vote."""
        from crowdfeel.analysis.grad_cam import grad_cam, log_odds

        shares = len(self.model.labels or ())

        def link(answers: Floats) -> Floats:
            return np.concatenate([log_odds(answers[..., :shares]), answers[..., shares:]], axis=2)

        wanted = values == values[:, : shares or None].max(axis=1, keepdims=True)
        wanted[0] = True
        maps = grad_cam(self._backbone, image, row, lambda X: link(self._answers(X))[:, wanted])
        effects = np.full((wanted.size, *maps.shape[1:]), np.nan)
        effects[wanted.ravel()] = maps
        return effects

    @cached_property
    def _backbone(self) -> "Backbone":
        from crowdfeel.encoders.backbone import load_backbone

        encoder = self.model.encoder
        assert encoder is not None
        if encoder.width > encoder.spec.width:
            log.warning(
                f"Grad-CAM follows only the pooled vector of {encoder.spec.name}, and this model "
                "takes more than that. The default maps follow all of it."
            )
        return load_backbone(encoder.spec).requires_grad_(False)


def _shares_by_picture(truth: Votes, model: Model) -> dict[object, Floats]:
    if model.labels is None:
        raise InputError("This model is a ranker, so it cannot be set against votes.")
    shares = bind(truth, model.labels).shares
    return dict(zip(map(_identity, truth.pictures or []), shares, strict=False))


def _identity(picture: Picture) -> object:
    source = picture.source
    return source.resolve() if isinstance(source, Path) else source, picture.time
