"""The work behind the API. It calls what the command line calls, and keeps nothing."""

from collections.abc import Sequence
from dataclasses import replace
from io import StringIO

import pandas as pd
from PIL import Image
from starlette.exceptions import HTTPException

from crowdfeel.analysis.explain import Appraisal, explanations
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Picture, Status
from crowdfeel.media.reading import read_picture
from crowdfeel.media.sources import UnreadableError
from crowdfeel.model.model import Model
from crowdfeel.report.gallery import gather_items, illustrate, sources_of_rows
from crowdfeel.report.memory_maps import overlay
from crowdfeel.report.thumbnails import jpeg_uri
from crowdfeel.results import print_csv
from crowdfeel.web import schemas
from crowdfeel.web.limits import Limits
from crowdfeel.web.uploads import screen, too_much_video


class Answers:
    """A model whose encoder has no cache, as a vector there would be a trace of an upload."""

    def __init__(self, model: Model, limits: Limits) -> None:
        if model.encoder is None:
            raise InputError(
                "This model reads feature rows, and the page takes pictures. For something to "
                "look at, run: crowdfeel predict TABLE --model DIR --report report.html"
            )
        self.encoder = Encoder(model.encoder.spec, model.encoder.faces, cached=False)
        self._model = replace(model, encoder=self.encoder)
        self._limits = limits

    def predict(
        self, uploads: Sequence[Picture], problems: dict[int, str], fps: float, thumbnails: bool
    ) -> schemas.Predictions:
        """Predict for uploads that `screen` has seen. It is an error if none can be read."""
        # With its bytes taken away, a refused upload still gets its row, and is never decoded.
        pictures = [replace(p, source=b"") if k in problems else p for k, p in enumerate(uploads)]
        table = self._table(pictures, fps)
        by_place = gather_items(table, sources_of_rows(table, pictures), self._model.outputs)
        items = list(by_place.values())
        failed = [item.rows[-1]["status"] == Status.UNREADABLE for item in items]
        shown = [k for k in by_place if k not in problems and (thumbnails or failed[k])]
        illustrate([items[k] for k in shown], [pictures[k] for k in shown])
        for place, problem in problems.items():
            items[place].problem = problem
        if (table["status"] == Status.UNREADABLE).all():
            raise unreadable(uploads, {k: str(item.problem) for k, item in by_place.items()})
        return schemas.Predictions.model_validate({"items": items}, from_attributes=True)

    def explain(self, upload: Picture) -> schemas.Explanation:
        """Draw the memory maps of an upload. Only one thread may do so at a time."""
        try:
            read_picture(upload, at_least=1)  # A damaged file must not wait for the backbone.
        except UnreadableError as error:
            raise unreadable([upload], {0: str(error)}) from None
        (found,) = explanations(self._model, [upload])
        if found.overall is None or found.image is None:
            raise HTTPException(422, f"There is no face in {upload.name}.")
        overall, *voters = (
            self._appraisal(each, found.image) for each in (found.overall, *found.branches)
        )
        return schemas.Explanation(name=upload.name, overall=overall, voters=voters)

    def screen(self, uploads: Sequence[Picture], fps: float) -> dict[int, str]:
        """Return why some uploads must not be decoded. It is an error if that is all of them."""
        problems = screen(uploads, self._limits, fps)
        if len(problems) == len(uploads):
            raise unreadable(uploads, problems)
        return problems

    def csv(self, rows: Sequence[schemas.Row]) -> str:
        """Write rows from several answers as one table, in the columns of `Model.predict`."""
        outputs, text = self._model.outputs, StringIO()
        values = [output + end for end in ("", "_low", "_high") for output in outputs]
        columns = ["item", "status", "time", *values, "disagreement", "unfamiliar"]
        table = pd.DataFrame([row.model_dump(mode="json") for row in rows], columns=columns)
        print_csv([table.loc[:, table.notna().any() | table.columns.isin(outputs)]], text)
        return text.getvalue()

    def _table(self, pictures: Sequence[Picture], fps: float) -> pd.DataFrame:
        parts, most = [], self._limits.frames
        has_intervals = self._model.intervals is not None
        for part in self._model.stream(pictures, fps=fps, uncertainty=has_intervals):
            parts.append(part)
            # A video may be longer than it says.
            if sum(map(len, parts)) > most + 2 * len(pictures):
                raise too_much_video(f"more than {most:,} frames", f"{most:,}")
        return pd.concat(parts, ignore_index=True)

    def _appraisal(self, appraisal: Appraisal, image: Image.Image) -> schemas.Appraisal:
        return schemas.Appraisal(
            vote=appraisal.vote,
            values=dict(zip(self._model.outputs, appraisal.values.tolist(), strict=True)),
            map=appraisal.map.astype(float).round(3).tolist(),
            overlay=jpeg_uri(overlay(image, appraisal.map)),
        )


def unreadable(uploads: Sequence[Picture], problems: dict[int, str]) -> HTTPException:
    reasons = (f"Cannot read {uploads[place].name}: {why}." for place, why in problems.items())
    return HTTPException(422, " ".join(reasons))
