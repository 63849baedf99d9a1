"""What a study asks, which never changes, and how it is run, which may."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded

Kind: TypeAlias = Literal["choices", "scale", "pairs", "trace"]

Answer: TypeAlias = list[Any]
"""By kind: the places of the chosen labels; a rating for each question; one of `FIRST`, `SECOND`
and `TIE`; or points of seconds and level, each of which holds until the next."""

FIRST, SECOND, TIE = 0, 1, 2
MOST_STEPS = 1001


@dataclass(frozen=True)
class Question:
    """Something to ask of each item.

    Attributes:
        name: What tables and models call the quality.
        ends: The words for the low and the high end, or none.
    """

    name: str
    text: str
    ends: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Design:
    """The questions, and the form of their answers.

    Attributes:
        multiple: Whether several of the ``choices`` may be ticked.
        scale: The lowest and the highest rating.
    """

    kind: Kind
    questions: list[Question]
    choices: list[str] = field(default_factory=list)
    multiple: bool = False
    scale: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        names = [folded(question.name) for question in self.questions]
        if not (names and all(names)):
            raise InputError("Give the question that people are to answer with --ask.")
        if len(names) > 1 and self.kind != "scale":
            raise InputError("Several questions take --scale. Otherwise give each its own study.")
        if len(set(names)) < len(names):
            raise InputError("Two questions have the same name. Give each --ask its own.")
        if self.kind == "scale" and not 0 < self.scale[1] - self.scale[0] < MOST_STEPS:
            raise InputError(f"--scale goes from low to high, in up to {MOST_STEPS:,} steps.")
        if self.kind == "choices" and len(self.choices) < 2:
            raise InputError("--choices takes at least two labels, as in --choices yes,no")

    def __str__(self) -> str:
        asked = "; ".join(
            (f"{q.name}: " if q.name != q.text else "")
            + repr(q.text)
            + (" (from {!r} to {!r})".format(*q.ends) if q.ends else "")
            for q in self.questions
        )
        if self.kind == "choices":
            chosen = "any" if self.multiple else "one"
            return f"{asked}, answered with {chosen} of {first_few(self.choices, 30)}"
        if self.kind == "scale":
            return "{}, on a scale from {} to {}".format(asked, *self.scale)
        return f"{asked}, {'of pairs' if self.kind == 'pairs' else 'traced along videos'}"

    def admits(self, answer: Answer, seconds: float | None) -> bool:
        """Tell whether this is an answer, for an item that lasts ``seconds`` if it is a video."""
        if self.kind == "trace":
            return _is_trace(answer, seconds or 0)
        if not all(type(value) is int for value in answer):
            return False
        if self.kind == "pairs":
            return answer in ([FIRST], [SECOND], [TIE])
        if self.kind == "scale":
            low, high = self.scale
            return len(answer) == len(self.questions) and all(low <= x <= high for x in answer)
        known = sorted(set(answer) & set(range(len(self.choices))))
        return answer == known and (self.multiple or len(answer) == 1)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What may change from one run to the next.

    Attributes:
        consent: What people agree to before they begin.
        completion: The address that people are sent to when they are done.
        per_item: How many people are to judge each item. By default, all who come.
        per_person: How many items each person judges. By default, all that are wanted.
        repeats: How many of them each person sees twice, at most.
        encoder: That of the models which are trained meanwhile.
    """

    instructions: str = ""
    consent: str = ""
    completion: str = ""
    per_item: int = 0
    per_person: int = 0
    repeats: int = 5
    encoder: str | None = None


def _is_trace(points: Answer, seconds: float) -> bool:
    def is_number(value: object) -> bool:
        return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 1e9

    if not all(isinstance(p, list) and len(p) == 2 and all(map(is_number, p)) for p in points):
        return False
    times = [time for time, _ in points]
    is_rising = times == sorted(set(times))
    # Players and containers disagree a little on where a video ends.
    return len(times) > 1 and is_rising and times[0] == 0 and times[-1] <= math.ceil(seconds) + 1
