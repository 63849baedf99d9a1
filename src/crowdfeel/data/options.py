"""What a user can say of a file of judgements."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from crowdfeel.data.tables.reading import Source
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded, listed

Normalisation: TypeAlias = Literal["trace", "annotator", "none"]
Tally: TypeAlias = Literal["counts", "shares", "ticks"]

DECIMAL_MARKS = {"point": ".", "comma": ","}

_LISTS = (
    *("labels", "score", "rater_columns", "missing"),
    *("sides", "wins", "features", "privileged"),
)
_CHOICES = {
    "normalise": get_args(Normalisation),
    "votes": get_args(Tally),
    "decimal": DECIMAL_MARKS,
}


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords of `read_votes`, `read_rankings`, `inspect` and `Model.read`.

    Where several names are taken, they may be a list or ``"a,b"``, and a column's may be a pattern.

    Attributes:
        media: The folder of the files that the table names, or the one video that it traces. By
            default they are beside the table, or in ``images`` beside it. A Parquet file from
            `embed` can stand in for them.
        item: The column that names the item, or with traces the recording.
        features: The columns to learn from, instead of files.
        privileged: The columns that are known at training time only.
        time: The column of each row's moment in its recording.
        group: The column whose values never straddle a split, or ``none`` to look for none.
        within_groups: Whether items are comparable inside their group only.
        join: A table with further columns for each item.
        labels: The vote columns of a wide table; or the label column of a long one, the answers
            in it that count, or both; or names for a list of votes. With ``score``, the words of
            the scale from low to high.
        votes: Whether the numbers under ``labels`` are ``counts`` or ``shares``, or whether each
            row has the ``ticks`` of one person, who may tick several labels.
        count: The column that says how many judgements a row stands for.
        score: The column of ratings. Several are several qualities.
        rater: The column that says who gave each judgement, or ``none``.
        rater_columns: The columns that each hold one person's answers.
        question: The column that says which quality was judged, or ``none`` to pool them all.
        where: Keep only the rows that fit ``"COL=VALUE"`` or ``"COL!=VALUE"``. Several values of
            one column are alternatives. A mapping of columns to values does the same.
        missing: The codes that mean no answer, or ``none`` if every value is one.
        encoding: The code page of text files.
        decimal: ``point`` or ``comma``: the decimal mark.
        pairs: A table of comparisons between the items.
        sides: The columns of the items that were compared.
        winner: The column that names the preferred item or its side. ``COL=1,2,0`` gives the
            codes for the first side, the second and a tie.
        loser: The same for the item that was liked least.
        wins: The columns that count each side's wins.
        neighbours: Learn only from pairs of rated items that are at most this far apart.
        margin: With ``neighbours``, the difference in score that a pair must exceed.
        traces: Ratings along time: tables, or folders of them.
        recordings: The video or recording that each name in the traces stands for.
        window: Average traces and features over this many seconds. By default 1 for video, while
            each row of a table stays an item.
        lag: How many seconds late the annotators react.
        normalise: ``trace`` stretches each trace from 0 to 1, and is the default for PAGAN.
            ``annotator`` evens out the annotators' means and spreads. ``none`` does nothing.
    """

    media: Path | str | None = None
    item: str | None = None
    features: Sequence[str] = ()
    privileged: Sequence[str] = ()
    time: str | None = None
    group: str | None = None
    within_groups: bool = False
    join: Source | None = None
    labels: Sequence[str] = ()
    votes: Tally | None = None
    count: str | None = None
    score: Sequence[str] = ()
    rater: str | None = None
    rater_columns: Sequence[str] = ()
    question: str | None = None
    where: Sequence[str] = ()
    missing: Sequence[str] = ()
    encoding: str | None = None
    decimal: str | None = None
    pairs: Source | None = None
    sides: Sequence[str] = ()
    winner: str | None = None
    loser: str | None = None
    wins: Sequence[str] = ()
    neighbours: int | None = None
    margin: float = 0.0
    traces: Sequence[Source] = ()
    recordings: Mapping[str, Path | str] | None = None
    window: float | None = None
    lag: float = 0.0
    normalise: Normalisation | None = None

    @classmethod
    def of(cls, **keywords: Any) -> "Options":
        """Take keywords in any of their forms, with None for the default, and check them."""
        given = {name: value for name, value in keywords.items() if value is not None}
        if isinstance(given.get("missing"), int | float):
            given["missing"] = [given["missing"]]
        if isinstance(where := given.get("where"), Mapping):
            given["where"] = [f"{c}={value}" for c, own in where.items() for value in _several(own)]
        given |= {name: tuple(listed(given[name])) for name in given.keys() & _LISTS}
        given |= {name: _several(given[name]) for name in given.keys() & {"where", "traces"}}
        options = cls(**given)
        options._check()
        return options

    @property
    def given(self) -> dict[str, Any]:
        """The options that are not at their defaults."""
        values = {field: getattr(self, field.name) for field in fields(self)}
        return {
            field.name: value
            for field, value in values.items()
            if value is not None and (field.default is None or value)
        }

    @property
    def names_pairs(self) -> bool:
        return bool(self.sides or self.winner or self.loser or self.wins)

    def over(self, defaults: "Options", table: Table) -> "Options":
        """Fill in from an export's ``defaults`` what is not said of its table."""
        given = self.given
        # Asking for the rows that the export would leave out, as by Status=Spam, brings them back.
        own = {found[:2] for found in map(table.condition, self.where) if found}
        usual = [each for each in defaults.where if (table.condition(each) or ())[:2] not in own]
        where = [*usual, *self.where]
        # Where they name no column, --score chooses among the questions, and --labels the answers.
        if defaults.question and self.score and not any(map(table.matches, self.score)):
            where += [f"{defaults.question}={question}" for question in given.pop("score")]
        if self.labels and not self.score and not any(map(table.matches, self.labels)):
            given["labels"] = [*defaults.labels[:1], *self.labels]
        # One way to name the answers replaces the export's other ways.
        if given.keys() & {"labels", "score"}:
            defaults = replace(defaults, labels=(), score=())
        if self.winner or self.loser or self.wins:
            defaults = replace(defaults, winner=None, loser=None)
        given["where"], given["missing"] = where, [*defaults.missing, *self.missing]
        return replace(defaults, **given)

    def refuse(self, names: Sequence[str], reason: str) -> None:
        """Stop if one of these options is given."""
        if used := [name for name in names if name in self.given]:
            flag = used[0].replace("_", "-").replace("recordings", "recording")
            raise InputError(f"--{flag} {reason}.")

    def _check(self) -> None:
        for name, choices in _CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"--{name} must be one of {first_few([*choices])}, not {value!r}.")
        for name, is_right, needed in (
            ("window", self.window is None or 0 < self.window < math.inf, "a positive number"),
            ("lag", math.isfinite(self.lag), "a number of seconds"),
            ("neighbours", self.neighbours is None or self.neighbours >= 1, "1 or more"),
            ("margin", 0 <= self.margin < math.inf, "0 or more"),
        ):
            if not is_right:
                raise InputError(f"--{name} must be {needed}, not {getattr(self, name)}.")
        if self.pairs is not None:
            self.refuse(["traces", "neighbours"], "cannot go with --pairs, which gives the pairs")
        if self.margin and self.neighbours is None:
            raise InputError(
                "--margin goes with --neighbours. Over all pairs, the method applies the margin "
                f"itself, without listing them: use --set margin={self.margin:g}."
            )


def is_off(option: str | None) -> bool:
    """Tell whether an option says ``none``."""
    return option is not None and folded(option) == "none"


def _several(values: Any) -> tuple[Any, ...]:
    return tuple(values) if isinstance(values, list | tuple | set) else (values,)
