"""What a file of judgements means. `crowdfeel.data.inference` decides it, and readers follow it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from crowdfeel.arrays import Flags
from crowdfeel.errors import first_few

if TYPE_CHECKING:  # Every model holds a layout, and one of pictures needs no pandas.
    from crowdfeel.data.tables.table import Table

Kind: TypeAlias = Literal["choices", "counts", "shares", "ratings", "pairs", "traces"]

TIE = -1
"""In `Layout.codes`, an answer that prefers no side."""

_KINDS = {
    "choices": "votes, with a chosen label in each cell",
    "counts": "votes, counted in a column for each label",
    "shares": "shares of the votes, from an unknown number of voters",
    "ratings": "ratings",
    "pairs": "comparisons between items",
    "traces": "ratings along time",
}
_TICKS = "labels, of which a person may tick several"


@dataclass(frozen=True, kw_only=True, repr=False)
class Layout:
    """Each column's role, and which cells and rows count. Printing it shows all that was decided.

    Attributes:
        kind: The kind of judgement.
        tool: The tool whose export the table is, if it is a known one.
        answers: The columns that hold the answers.
        across: What tells several ``answers`` apart, where it is not their labels.
        labels: What can be voted for, in order. For ratings, the scale's words from low to high.
        separators: The characters that part several choices in one cell.
        ticks: Whether a person may tick several labels, each of which then has a share of its own.
        item: The column that names the item. Without one, items are numbered from 1.
        rater: The column that says who judged.
        question: The column that says which quality was judged.
        count: The column that says how many judgements a row stands for.
        sides: The columns of the items that were compared. Without ``winner``, ``loser`` or
            ``wins``, the first was preferred.
        winner: The column that says which side was preferred.
        loser: The column that says which side was liked least.
        codes: The place among the ``sides`` that each answer in those two stands for, or `TIE`.
            Any other answer is an item's name.
        wins: The columns that count each side's wins.
        tie: The column that marks ties, or beside ``wins`` counts them.
        key: The items' column by which pairs name them, unless they give row numbers.
        features: The columns to learn from, instead of pictures.
        categories: The values of each feature that is text.
        privileged: The columns that are known at training time only.
        face: The column with the bounds of each picture's face.
        time: The column of each row's moment.
        in_milliseconds: Whether only the traces showed that to be the unit of the time.
        recording: The column that says which recording a row of features is from.
        group: The column whose values never straddle a split.
        is_group_found: Whether the data showed that column to be one, and nobody named it.
        left_out: The columns that are not used.
        keep: A row counts only if it holds one of these values in each of these columns.
        drop: A row does not count if it holds one of these.
        pictures_only: Whether a row counts only if its item is the name of a picture or a video.
        missing: The codes that mean no answer.
        decimal_commas: The columns whose decimals follow a comma.
        options: The options that say the same of any table of this kind, as they were given.
        notes: What else was decided, and how many rows were passed over.
    """

    kind: Kind | None = None
    tool: str | None = None
    answers: Sequence[str] = ()
    across: Literal["raters", "questions"] | None = None
    labels: Sequence[str] = ()
    separators: str = ""
    ticks: bool = False
    item: str | None = None
    rater: str | None = None
    question: str | None = None
    count: str | None = None
    sides: Sequence[str] = ()
    winner: str | None = None
    loser: str | None = None
    codes: Mapping[str, int] = field(default_factory=dict)
    wins: Sequence[str] = ()
    tie: str | None = None
    key: str | None = None
    features: Sequence[str] = ()
    categories: Mapping[str, Sequence[str]] = field(default_factory=dict)
    privileged: Sequence[str] = ()
    face: str | None = None
    time: str | None = None
    in_milliseconds: bool = False
    recording: str | None = None
    group: str | None = None
    is_group_found: bool = False
    left_out: Sequence[str] = ()
    keep: Mapping[str, Sequence[str]] = field(default_factory=dict)
    drop: Mapping[str, Sequence[str]] = field(default_factory=dict)
    pictures_only: bool = False
    missing: Sequence[str] = ()
    decimal_commas: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def __repr__(self) -> str:
        return "\n".join([aligned(self.facts), *self.notes])

    @property
    def is_votes(self) -> bool:
        return self.kind in ("choices", "counts", "shares")

    @property
    def is_summed(self) -> bool:
        """Whether a row has all the votes for its item, and so is no one person's."""
        return self.kind in ("counts", "shares") and not self.ticks

    @property
    def judgement_columns(self) -> list[str]:
        """The columns that hold the judgements, which never describe an item."""
        single = (self.rater, self.question, self.count, self.winner, self.loser, self.tie)
        return [*self.answers, *self.sides, *self.wins, *filter(None, single)]

    @property
    def facts(self) -> dict[str, str]:
        """What was decided, in words."""

        def names(*columns: str | None) -> str:
            return first_few(list(filter(None, columns)), 12)

        def conditions(values: Mapping[str, Sequence[str]], verb: str) -> list[str]:
            return [f"{column!r} {verb} {first_few(own)}" for column, own in values.items()]

        is_ordered = bool(self.sides and not (self.winner or self.loser or self.wins))
        meanings = ("a tie" if k == TIE else repr(self.sides[k]) for k in self.codes.values())
        across = {"raters": ", one for each person", "questions": ", one for each quality"}
        facts = {
            "Export": self.tool,
            "Kind": _TICKS if self.ticks else _KINDS.get(self.kind or ""),
            "Item": names(self.item),
            "Answers": names(*self.answers)
            + across.get(self.across or "", "") * (len(self.answers) > 1),
            "Labels": names(*self.labels) if list(self.labels) != list(self.answers) else None,
            "Sides": names(*self.sides) + ", of which the first was preferred" * is_ordered,
            "Winner": names(self.winner),
            "Loser": names(self.loser),
            "Codes": ", ".join(
                f"{c!r} is {to}" for c, to in zip(self.codes, meanings, strict=True)
            ),
            "Wins": names(*self.wins),
            "Ties": names(self.tie),
            "Count": names(self.count),
            "Rater": names(self.rater),
            "Question": names(self.question),
            "Time": names(self.time) + ", in milliseconds" * self.in_milliseconds,
            "Recording": names(self.recording),
            "Group": names(self.group) + ", as the data shows" * self.is_group_found,
            "Features": names(*self.features),
            "Categories": names(*self.categories),
            "Privileged": names(*self.privileged),
            "Rows": "; ".join([*conditions(self.keep, "is"), *conditions(self.drop, "is not")]),
            "No answer": names(*self.missing),
            "Decimal ,": names(*self.decimal_commas),
            "Left out": names(*self.left_out),
        }
        return {name: fact for name, fact in facts.items() if fact}

    def admits(self, table: "Table") -> Flags:
        """Tell which rows of a table fit ``keep`` and ``drop``."""
        fits = [table.is_among(column, values) for column, values in self.keep.items()]
        fits += [~table.is_among(column, values) for column, values in self.drop.items()]
        return np.all([np.ones(len(table), dtype=bool), *fits], axis=0)

    def joined_with(self, other: "Layout") -> "Layout":
        """Add the roles of a second table, such as the one that lists the items of pairs."""
        roles = {name: value for name, value in vars(other).items() if value}
        roles["left_out"] = (*self.left_out, *other.left_out)
        return replace(self, **roles)

    def only(self, quality: str) -> "Layout":
        """Forget the columns of the other qualities, where each has its own."""
        if self.across != "questions" or quality not in self.answers:
            return self
        commas = [c for c in self.decimal_commas if c == quality or c not in self.answers]
        options = {**self.options, "score": [quality]}
        return replace(self, answers=[quality], decimal_commas=commas, options=options)

    def to_dict(self) -> dict[str, Any]:
        """Return what a model keeps: not the notes, which may name people and files."""
        kept = {name: value for name, value in vars(self).items() if value and name != "notes"}
        return json.loads(json.dumps(kept, default=str))


def aligned(facts: Mapping[str, str]) -> str:
    """Write a line for each fact."""
    return "\n".join(f"{name + ':':<11} {fact}" for name, fact in facts.items())
