"""The API's answers, as /openapi.json describes them."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from crowdfeel.media.picture import Status
from crowdfeel.model.grounds import Reason
from crowdfeel.report.scales import Scale
from crowdfeel.web.limits import Limits

_THUMBNAIL = "A data: address of a small JPEG, if thumbnails were asked for."
_REASONS = "A few phrases for each output. `effect` is how much one adds, in the output's unit."


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class Refusal(BaseModel):
    detail: str = Field(description="The reason, and what to do about it.")


class About(BaseModel):
    id: str = Field(description="Differs between models that answer differently.")
    kind: Literal["votes", "score"]
    outputs: list[str] = Field(description="The labels, the names of several scores, or `score`.")
    colours: list[str] = Field(description="One for each output.")
    scales: list[Scale] = Field(description="How to name and write each predicted column.")
    quality: str | None = Field(description="What a ranker's score is of.")
    range: list[float] = Field(description="The lowest and the highest value in training.")
    has_disagreement: bool
    description: list[str]
    limits: Limits


class Row(BaseModel):
    """A row of the table of `crowdfeel predict`.

    It also has a key for each output and `unfamiliar`. If the model has intervals, it has
    `OUTPUT_low`, `OUTPUT_high` and perhaps `disagreement`, or for several scores
    `OUTPUT_disagreement`. A rating scale's histogram has `mean` and `spread`, and with intervals
    `mean_low` and `mean_high`. All are null unless the status is `ok`.
    """

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, float | bool | None]

    item: str
    status: Status
    time: float | None = Field(None, description="For a video, the seconds from its start.")


class Peak(BaseModel):
    output: str
    time: float
    value: float
    thumbnail: str | None = Field(description=_THUMBNAIL)
    reasons: list[Reason] = Field(description=_REASONS)


class Item(BaseModel):
    name: str
    rows: list[Row] = Field(description="One for an image, and one for each sampled frame.")
    problem: str | None = Field(description="Why the file cannot be read, or not to its end.")
    thumbnail: str | None = Field(description=_THUMBNAIL)
    peaks: list[Peak] = Field(description="The moments that stand out in a video's curves.")
    reasons: list[Reason] = Field(description=f"{_REASONS} A video's are those of its peaks.")


class Predictions(BaseModel):
    items: list[Item] = Field(description="One for each file, in the order of the upload.")


class Table(BaseModel):
    rows: list[Row] = Field(min_length=1)


class Appraisal(BaseModel):
    vote: str | None = Field(description="The label with the largest share. Null for a ranker.")
    values: dict[str, float]
    output: str = Field(description="What the map is of: the vote, or else the first score.")
    map: list[list[float]] = Field(description="From 0 to 1: the places that raise that output.")
    overlay: str = Field(description="A data: address of the picture under its map.")


class Explanation(BaseModel):
    name: str
    overall: Appraisal = Field(description="That of the whole model.")
    voters: list[Appraisal] = Field(description="Those of SAMNet's branches. Else there are none.")
    maps: dict[str, str] = Field(description="The `overlay` of each column that is predicted.")
    readings: dict[str, str] = Field(description="How to read each, and how its test went.")
    reasons: list[Reason] = Field(description=_REASONS)
