"""Where in a picture a prediction comes from: SAMNet's memory maps (eq. 14 and 15)."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from crowdfeel.analysis.grad_cam import grad_cam, log_odds, slopes
from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Votes
from crowdfeel.data.labels import bind
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.faces import NoFaceError
from crowdfeel.media.finding import is_video
from crowdfeel.media.images import shrunk
from crowdfeel.media.picture import Picture, Status
from crowdfeel.media.reading import read_picture
from crowdfeel.media.sources import UnreadableError
from crowdfeel.model.model import Model, check_model
from crowdfeel.predictors import branch_shares
from crowdfeel.progress import log, track
from crowdfeel.vectors.inputs import Inputs, pictures_in

if TYPE_CHECKING:
    from crowdfeel.encoders.backbone import Backbone

SHOWN_SIDE = 448


@dataclass(frozen=True)
class Appraisal:
    """What the whole model, or one of its branches, makes of a picture.

    Attributes:
        values: Each label's share, or the one score of a ranker.
        vote: The label with the largest share. None for a ranker.
        map: Shape (rows, columns), from 0 to 1: the places that speak for the vote, or that raise
            the score. It is all 0 if none does.
    """

    values: Floats
    vote: str | None
    map: Floats = field(repr=False)


@dataclass(frozen=True)
class Explanation:
    """One input. Unless its status is ``ok`` it has no image and no appraisals.

    Attributes:
        outputs: The names of an appraisal's values.
        time: For a video, the seconds from its start.
        image: The part of the picture that the encoder sees, which each map covers exactly.
        overall: The model's prediction.
        branches: One for each branch, if the model has any.
        truth: The shares that people gave, where they are known.
        is_unfamiliar: Whether the picture is unlike those that the model learned from.
    """

    name: str
    status: Status
    outputs: tuple[str, ...]
    time: float | None = None
    image: Image.Image | None = field(default=None, repr=False)
    overall: Appraisal | None = None
    branches: tuple[Appraisal, ...] = ()
    truth: Floats | None = None
    is_unfamiliar: bool = False


def explain(model: Model, inputs: Inputs, truth: Votes | None = None) -> list[Explanation]:
    """Return an explanation of each picture, in input order.

    Args:
        inputs: Images and folders of them, or a data set. A whole video gives its first frame.
        truth: Votes on some of these pictures. By default those of ``inputs``, if it has any.
    """
    return list(explanations(model, inputs, truth))


def explanations(
    model: Model, inputs: Inputs, truth: Votes | None = None, backbone: "Backbone | None" = None
) -> Iterator[Explanation]:
    """Yield what `explain` returns, so that memory does not grow with the inputs.

    Args:
        backbone: The model's encoder, if the caller keeps it loaded.
    """
    check_model(model)
    if model.encoder is None:
        raise InputError("This model reads feature rows, so there is no picture to draw a map on.")
    from crowdfeel.encoders.backbone import load_backbone

    pictures = list(pictures_in(inputs))
    if truth is None and isinstance(inputs, Votes) and model.labels:
        truth = inputs
    known = {} if truth is None else _shares_by_picture(truth, model, pictures)
    backbone = (backbone or load_backbone(model.encoder.spec)).requires_grad_(False)
    for picture in track(pictures, "Explaining"):
        explanation = _explained(picture, model, backbone, model.encoder)
        yield replace(explanation, truth=known.get(_identity(picture)))


def _explained(
    picture: Picture, model: Model, backbone: "Backbone", encoder: Encoder
) -> Explanation:
    time = (picture.time or 0.0) if is_video(picture) else None
    blank = Explanation(picture.name, Status.OK, tuple(model.outputs), time)
    preprocessing = backbone.spec.preprocessing
    try:
        # Decoded as for a prediction, so that the two see the same pixels.
        image = read_picture(picture, encoder.faces, preprocessing.decoded_side)
    except NoFaceError:
        return replace(blank, status=Status.NO_FACE)
    except UnreadableError as error:
        log.warning(f"Cannot read {picture.name}: {error}")
        return replace(blank, status=Status.UNREADABLE)
    # The backbone is exact, but the shares must be those that `predict` gives.
    (embedded,) = encoder.embed([replace(picture, time=time)])
    assert embedded.vector is not None
    row = embedded.vector[None]
    predicted, doubt = model.predict_vectors(row)
    overall, *branches = _appraisals(model, backbone, image, row, predicted)
    seen = shrunk(image, SHOWN_SIDE, preprocessing.box(image))
    return replace(
        blank, image=seen, overall=overall, branches=tuple(branches), is_unfamiliar=bool(doubt[0])
    )


def _appraisals(
    model: Model, backbone: "Backbone", image: Image.Image, row: Floats, predicted: Floats
) -> list[Appraisal]:
    """Return the model's appraisal and then its branches', from one pass of the backbone."""
    import torch

    pixels = torch.from_numpy(backbone.spec.preprocessing.pixels(image))
    feature_map, vector = backbone.map_and_vectors(pixels[None])
    if model.labels is None:
        (heat,) = grad_cam(feature_map, vector, slopes(model.predictor, row[0]))
        return [Appraisal(predicted, None, heat)]

    def voters(rows: Floats) -> Floats:
        whole, branches = model.predictor(rows)[:, None], branch_shares(model.predictor, rows)
        return whole if branches is None else np.concatenate([whole, branches], axis=1)

    shares = np.concatenate([predicted, voters(row)[0, 1:]])
    votes = shares.argmax(axis=1)
    gradients = slopes(lambda rows: log_odds(voters(rows), votes), row[0])
    maps = grad_cam(feature_map, vector, gradients)
    return [
        Appraisal(own, model.labels[vote], heat)
        for own, vote, heat in zip(shares, votes, maps, strict=True)
    ]


def _shares_by_picture(truth: Votes, model: Model, wanted: list[Picture]) -> dict[object, Floats]:
    if model.labels is None:
        raise InputError("This model is a ranker, so it cannot be set against votes.")
    shares = bind(truth, model.labels).shares
    known = dict(zip(map(_identity, truth.pictures or []), shares, strict=False))
    if not any(_identity(picture) in known for picture in wanted):
        raise InputError(
            f"The votes are on none of these pictures: {first_few([p.name for p in wanted], 3)}. "
            "Check their spelling, and where their files are."
        )
    return known


def _identity(picture: Picture) -> object:
    source = picture.source
    return source.resolve() if isinstance(source, Path) else source, picture.time
