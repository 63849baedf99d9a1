"""The record of how a model was trained, and of how it did. A saved model holds it."""

from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from crowdfeel.data.layout import Layout

Trend: TypeAlias = Literal["rising", "flat", "unclear"]


@dataclass(frozen=True)
class LearningCurve:
    """One metric on the same held-out items, from a quarter, half and all of the training items.

    Attributes:
        items: How many items were trained on.
        values: The metric at each of those sizes.
        still_rising: Whether the last doubling helped by more than chance would.
        trend: ``rising`` if so, ``flat`` if a gain that matters is ruled out, or else ``unclear``.
        margins: Half the width of each value's 95% interval. Models of format 1 have none.
    """

    metric: str
    items: list[int]
    values: list[float]
    still_rising: bool
    trend: Trend
    margins: list[float] | None = None


@dataclass(frozen=True, kw_only=True)
class Figures:
    """How a method did on items that it had not seen.

    Attributes:
        baseline: The leading metric of one answer for every item.
        beats_baseline: Whether the method does better by more than its 95% interval.
        time_alone: That metric from nothing but the clock, where the items have times.
        gap_error: For a model of pairs, which has no intervals, the standard error of a gap.
    """

    items: int
    metrics: dict[str, float]
    baseline: dict[str, float]
    beats_baseline: bool
    time_alone: dict[str, float] = field(default_factory=dict)
    gap_error: float | None = None


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a method learned from, what it settled on, and how it did.

    Attributes:
        items: How many it learned from.
        pairs: How many were given.
        chosen: The values that the method settled on, such as ``penalty`` or ``margin``.
        blend: For ``auto``, how much it took of each kind of model.
    """

    items: int
    pairs: int | None = None
    chosen: dict[str, float] = field(default_factory=dict)
    blend: dict[str, float] = field(default_factory=dict)
    held_out: Figures | None = None


@dataclass(frozen=True, kw_only=True)
class Training(Outcome):
    """What was trained, on what, and with what result. No prediction depends on the settings.

    Attributes:
        crowdfeel: The version that trained it.
        encoder: The name of the encoder, before any fine-tuning.
        quality: What a ranker's one score is of.
        qualities: The outcome for each of several scores. The model's own figures and its
            learning curve are then the means over them.
        within_groups: Whether it orders items only inside their groups.
        layout: What the training data's file was taken to mean.
        settings: The method's, by their names in ``--set``. None leaves one to the method.
        tuning: The settings of fine-tuning, if the encoder was trained too.
    """

    crowdfeel: str
    method: str
    encoder: str | None = None
    quality: str | None = None
    qualities: dict[str, Outcome] = field(default_factory=dict)
    within_groups: bool = False
    layout: Layout = field(default_factory=Layout)
    seed: int = 0
    preset: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    tuning: dict[str, Any] | None = None
    learning_curve: LearningCurve | None = None
