"""The data options, as the readers take them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from crowdfeel.cli.options import assignments, option

Names = list[str] | None


def _data(metavar: str | None, help: str, *names: str) -> Any:
    return option("Items", metavar, help, *names)


def _answers(metavar: str | None, help: str, *names: str) -> Any:
    return option("Judgements", metavar, help, *names)


def _order(metavar: str | None, help: str, *names: str) -> Any:
    return option("Pairs and traces", metavar, help, *names)


@dataclass
class Data:
    media: Annotated[
        Path | None, _data("DIR", "Where the files are, if not beside LABELS. Or embed's .parquet.")
    ] = None
    item: Annotated[str | None, _data("COL", "The column that names the item.")] = None
    features: Annotated[Names, _data("GLOB,...", "Use these columns instead of media.")] = None
    privileged: Annotated[
        Names, _data("GLOB,...", "Columns known only at training time, for a ranker's teacher.")
    ] = None
    join: Annotated[Path | None, _data("FILE", "Add this table's columns, by item.")] = None
    time: Annotated[str | None, _data("COL", "Each row's moment in its recording.")] = None
    group: Annotated[
        str | None, _data("COL|none", "Rows that share it never straddle a split.")
    ] = None
    within_groups: Annotated[
        bool, _data(None, "Compare items only inside their group.", "--within-groups")
    ] = False
    labels: Annotated[
        Names, _answers("NAME,...", "The vote columns, or the label column or its answers.")
    ] = None
    votes: Annotated[
        Literal["counts", "shares", "ticks"] | None,
        _answers(None, "What the votes are. With ticks, a person may tick several labels."),
    ] = None
    score: Annotated[Names, _answers("COL,...", "The column of ratings, for each quality.")] = None
    rater: Annotated[str | None, _answers("COL|none", "Who gave each judgement.")] = None
    rater_columns: Annotated[Names, _answers("GLOB,...", "A column for each person.")] = None
    question: Annotated[str | None, _answers("COL|none", "Which quality was judged.")] = None
    count: Annotated[str | None, _answers("COL|none", "How many judgements a row is.")] = None
    where: Annotated[
        Names, _answers("COL=VALUE", "Keep only these rows, or with != the others. Repeatable.")
    ] = None
    missing: Annotated[Names, _answers("A,B|none", "Codes that mean no answer.")] = None
    decimal: Annotated[Literal["point", "comma"] | None, _answers(None, "The decimal mark.")] = None
    encoding: Annotated[str | None, _answers("NAME", "The files' code page, as cp1251.")] = None
    pairs: Annotated[Path | None, _order("FILE", "Comparisons between the items.")] = None
    sides: Annotated[Names, _order("COL,...", "The columns of the compared items.")] = None
    winner: Annotated[
        str | None, _order("COL[=A,B,TIE]", "Names the preferred item, or has these codes for it.")
    ] = None
    loser: Annotated[str | None, _order("COL", "Names the item that was liked least.")] = None
    wins: Annotated[Names, _order("COL,COL", "Count each side's wins.")] = None
    neighbours: Annotated[int | None, _order("N", "Pair only items at most N places apart.")] = None
    margin: Annotated[float | None, _order("X", "With --neighbours, the least gap.")] = None
    traces: Annotated[list[Path] | None, _order("FILE", "Annotation traces. Repeatable.")] = None
    recording: Annotated[
        Names, _order("NAME=FILE", "The video that a trace's NAME stands for.")
    ] = None
    window: Annotated[float | None, _order("SECONDS", "Average traces and features.")] = None
    lag: Annotated[float | None, _order("SECONDS", "How late the annotators react.")] = None
    normalise: Annotated[
        Literal["trace", "annotator", "none"] | None, _order(None, "What to put on one scale.")
    ] = None

    def options(self) -> dict[str, Any]:
        """Return the readers' keywords. None is for an option that was not given."""
        options = {**vars(self), "within_groups": self.within_groups or None}
        recordings = assignments(options.pop("recording"), "--recording", at_last=True)
        for name, value in options.items():
            if isinstance(value, list) and name not in ("where", "traces"):
                options[name] = ",".join(value)
        return options | {"recordings": dict(recordings) or None}
