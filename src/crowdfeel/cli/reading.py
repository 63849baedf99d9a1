"""The data options, as the readers take them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from crowdfeel.cli.options import assignments, option
from crowdfeel.names import listed


def _data(metavar: str | None, help: str, *names: str) -> Any:
    return option("Data", metavar, help, *names)


def _order(metavar: str | None, help: str, *names: str) -> Any:
    return option("Data for rankers", metavar, help, *names)


@dataclass
class Data:
    media: Annotated[
        Path | None, _data("DIR", "Where the files are, if not beside LABELS. Or embed's .parquet.")
    ] = None
    item: Annotated[str | None, _data("COL", "The column that names the item.")] = None
    labels: Annotated[
        list[str] | None, _data("COL,...", "The vote columns, or the one label column.")
    ] = None
    features: Annotated[
        list[str] | None, _data("GLOB,...", "Use these columns instead of media.")
    ] = None
    group: Annotated[str | None, _data("COL", "Rows that share it never straddle a split.")] = None
    rater: Annotated[str | None, _data("COL", "Who gave each judgement.")] = None
    time: Annotated[str | None, _data("COL", "Each row's moment in its recording.")] = None
    score: Annotated[list[str] | None, _order("COL", "Learn a ranker from this column.")] = None
    pairs: Annotated[Path | None, _order("FILE", "Rows of preferred,other.")] = None
    privileged: Annotated[
        list[str] | None,
        _order("GLOB,...", "Columns known only at training time, for the teacher."),
    ] = None
    within_groups: Annotated[
        bool, _order(None, "Compare items only inside their group.", "--within-groups")
    ] = False
    neighbours: Annotated[int | None, _order("N", "Pair only items at most N places apart.")] = None
    margin: Annotated[float | None, _order("X", "With --neighbours, the least gap.")] = None
    traces: Annotated[list[Path] | None, _order("FILE", "Annotation traces. Repeatable.")] = None
    recording: Annotated[
        list[str] | None, _order("NAME=FILE", "The video that a trace's NAME stands for.")
    ] = None
    window: Annotated[float | None, _order("SECONDS", "Average traces and features.")] = None
    lag: Annotated[float | None, _order("SECONDS", "How late the annotators react.")] = None
    normalise: Annotated[
        Literal["trace", "annotator", "none"] | None, _order(None, "What to put on one scale.")
    ] = None

    def options(self) -> dict[str, Any]:
        """Return the readers' keywords. None is for an option that was not given."""
        options = {**vars(self), "within_groups": self.within_groups or None}
        for name in ("labels", "features", "privileged"):
            options[name] = listed(",".join(options[name] or ())) or None
        recordings = assignments(options.pop("recording"), "--recording", at_last=True)
        return options | {
            "score": self.score and ",".join(self.score),
            "recordings": dict(recordings) or None,
        }
