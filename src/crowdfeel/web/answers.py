"""The work behind the API. It calls what the command line calls, and keeps nothing."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from io import StringIO

import numpy as np
import pandas as pd
from PIL import Image
from starlette.exceptions import HTTPException

from crowdfeel.analysis.explain import Appraisal, explanations
from crowdfeel.analysis.reasons import Reasoner
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Picture, Status
from crowdfeel.media.reading import read_picture
from crowdfeel.media.sources import UnreadableError
from crowdfeel.model.model import Model
from crowdfeel.report.gallery import Item, illustrate, model_facts
from crowdfeel.report.memory_maps import map_reading, overlay
from crowdfeel.report.predicted import Predicted
from crowdfeel.report.scales import scales_of
from crowdfeel.report.thumbnails import jpeg_uri
from crowdfeel.results import print_csv
from crowdfeel.web import schemas
from crowdfeel.web.limits import Limits
from crowdfeel.web.uploads import failure, screen, too_much_video


class Answers:
    """A model whose encoder has no cache, as a vector there would be a trace of an upload."""

    def __init__(self, model: Model, limits: Limits) -> None:
        if model.encoder is None:
            raise InputError(
                "This model reads feature rows, and the page takes pictures. For something to "
                "look at, run: crowdfeel predict TABLE --model DIR --report report.html"
            )
        self.reasoner = Reasoner(model)  # Its phrases may come from the cache.
        self.encoder = model.encoder.uncached()
        self.model_id = _model_id(model, self.encoder)
        self._model = replace(model, encoder=self.encoder)
        self._limits = limits

    def predict(
        self, uploads: Sequence[Picture], problems: dict[int, str], fps: float, thumbnails: bool
    ) -> schemas.Predictions:
        """Predict for uploads that `screen` has seen. It is an error if none can be read."""
        items = self._items(
            [(each, problems.get(k)) for k, each in enumerate(uploads)], fps, thumbnails
        )
        if all(row["status"] == Status.UNREADABLE for item in items for row in item.rows):
            raise unreadable(uploads, {k: str(item.problem) for k, item in enumerate(items)})
        return schemas.Predictions.model_validate({"items": items}, from_attributes=True)

    def explain(self, upload: Picture) -> schemas.Explanation:
        """Draw the maps of an upload, one for each column that the model predicts."""
        try:
            read_picture(upload, at_least=1)
            (found,) = explanations(self._model, [upload], reasoner=self.reasoner)
        except UnreadableError as error:
            raise unreadable([upload], {0: str(error)}) from None
        except Exception as error:
            raise unreadable([upload], {0: failure(upload, error)}) from None
        if found.overall is None or found.image is None:
            raise HTTPException(422, f"There is no face in {upload.name}.")
        overall, *voters = (
            self._appraisal(each, found.image) for each in (found.overall, *found.branches)
        )
        titles = {scale.name: scale.title for scale in scales_of(self._model)}
        effects = zip(found.outputs, found.overall.effects, strict=True)
        return schemas.Explanation(
            name=upload.name,
            overall=overall,
            voters=voters,
            maps={name: jpeg_uri(overlay(found.image, own)) for name, own in effects},
            readings={name: map_reading(found, name, title) for name, title in titles.items()},
            reasons=[*found.reasons],
        )

    def screen(self, uploads: Sequence[Picture], fps: float) -> dict[int, str]:
        """Return why some uploads must not be decoded. It is an error if that is all of them."""
        problems = screen(uploads, self._limits, fps)
        if len(problems) == len(uploads):
            raise unreadable(uploads, problems)
        return problems

    def _items(
        self, uploads: Sequence[tuple[Picture, str | None]], fps: float, thumbnails: bool
    ) -> list[Item]:
        """Answer uploads, each given with any problem. Where that fails, find the one to blame."""
        try:
            return self._items_together(uploads, fps, thumbnails)
        except HTTPException:
            raise
        except Exception as error:
            if len(uploads) > 1:
                return [item for each in uploads for item in self._items([each], fps, thumbnails)]
            upload = uploads[0][0]
            return self._items_together([(upload, failure(upload, error))], fps, thumbnails)

    def _items_together(
        self, uploads: Sequence[tuple[Picture, str | None]], fps: float, thumbnails: bool
    ) -> list[Item]:
        # With its bytes taken away, a refused upload still gets its row, and is never decoded.
        pictures = [replace(each, source=b"") if problem else each for each, problem in uploads]
        predicted, rows, most = Predicted(self._model, pictures), 0, self._limits.frames
        predicted.reasoner = self.reasoner
        for part in predicted.stream(fps):
            # A video may be longer than it says.
            if (rows := rows + len(part)) > most + 2 * len(pictures):
                raise too_much_video(f"more than {most:,} frames", f"{most:,}")
        items = predicted.items(range(len(pictures)))
        predicted.add_reasons(items)
        shown = [k for k in items if thumbnails or items[k].rows[-1]["status"] == Status.UNREADABLE]
        illustrate([items[k] for k in shown], [pictures[k] for k in shown])
        for item, (_, problem) in zip(items.values(), uploads, strict=True):
            item.problem = problem or item.problem
        return list(items.values())

    def _appraisal(self, appraisal: Appraisal, image: Image.Image) -> schemas.Appraisal:
        outputs = self._model.columns
        return schemas.Appraisal(
            vote=appraisal.vote,
            values=dict(zip(outputs, appraisal.values.tolist(), strict=True)),
            output=appraisal.output,
            map=appraisal.map.astype(float).round(3).tolist(),
            overlay=jpeg_uri(overlay(image, appraisal.effects[outputs.index(appraisal.output)])),
        )


def as_csv(rows: Sequence[schemas.Row]) -> str:
    """Write rows from several answers as one table. They may be those of an earlier model."""
    table, text = pd.DataFrame([row.model_dump(mode="json") for row in rows]), StringIO()
    ranks = table.filter(regex="(^|_)rank$").convert_dtypes()
    print_csv([table.assign(**ranks).dropna(axis=1, how="all")], text)
    return text.getvalue()


def unreadable(uploads: Sequence[Picture], problems: dict[int, str]) -> HTTPException:
    reasons = (f"Cannot read {uploads[place].name}: {why}." for place, why in problems.items())
    return HTTPException(422, " ".join(reasons))


def _model_id(model: Model, encoder: Encoder) -> str:
    """Tell models apart by what they say, of themselves and of a few made-up pictures."""
    rows = np.random.default_rng(0).normal(0, encoder.width**-0.5, (4, encoder.width))
    answers = np.float32(model.predict_vectors(rows.astype(np.float32))[0]).tolist()
    keys = [spec.key for spec in encoder.specs]
    said = version("crowdfeel"), model_facts(model), keys, encoder.faces, answers
    return hashlib.sha256(repr(said).encode()).hexdigest()[:16]
