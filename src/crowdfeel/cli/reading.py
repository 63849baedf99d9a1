"""The data options, and the reader that they call for."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from crowdfeel.cli.options import assignments, listed, option
from crowdfeel.errors import InputError

if TYPE_CHECKING:
    from crowdfeel.data.dataset import Judged
    from crowdfeel.model.model import Model

ONLY_FOR_RANKINGS = ("privileged", "within_groups", "recording", "window", "lag", "neighbours")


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
        str | None, _data("COL,...", "A wide table's vote columns, or a long one's label column.")
    ] = None
    features: Annotated[str | None, _data("GLOB,...", "Use these columns instead of media.")] = None
    group: Annotated[str | None, _data("COL", "Rows that share it never straddle a split.")] = None
    rater: Annotated[str | None, _data("COL", "Who gave each judgement.")] = None
    time: Annotated[str | None, _data("COL", "Each row's moment in its recording.")] = None
    score: Annotated[str | None, _order("COL", "Learn a ranker from this column.")] = None
    pairs: Annotated[Path | None, _order("FILE", "Learn a ranker from preferred,other rows.")] = (
        None
    )
    privileged: Annotated[
        str | None, _order("GLOB,...", "Columns known only at training time, for the teacher.")
    ] = None
    within_groups: Annotated[
        bool, _order(None, "Compare items only inside their group.", "--within-groups")
    ] = False
    neighbours: Annotated[int | None, _order("N", "Pair only items at most N places apart.")] = None
    margin: Annotated[float, _order("X", "With --neighbours, the gap that makes a pair.")] = 0
    traces: Annotated[list[Path] | None, _order("FILE", "Annotation traces. Repeatable.")] = None
    recording: Annotated[
        list[str] | None, _order("NAME=FILE", "The video that a trace's NAME stands for.")
    ] = None
    window: Annotated[float | None, _order("SECONDS", "Average traces over this long.")] = None
    lag: Annotated[float, _order("SECONDS", "How late the annotators react.")] = 0
    normalise: Annotated[
        Literal["trace", "annotator", "none"] | None, _order(None, "What to put on one scale.")
    ] = None

    def read(self, source: Path, columns: "tuple[str, ...] | None" = None) -> "Judged":
        """Read votes or rankings, whichever the options and the source call for.

        Args:
            columns: The feature columns to read, if --features names none.
        """
        from crowdfeel.data.rankings import holds_rankings, read_rankings
        from crowdfeel.data.votes.reading import read_votes

        shared: dict[str, Any] = {
            "media": self.media,
            "item": self.item,
            "features": listed(self.features) or columns,
            "group": self.group,
            "rater": self.rater,
            "time": self.time,
        }
        if not (self._names_an_order or holds_rankings(source, self.media)):
            if unused := [name for name in ONLY_FOR_RANKINGS if getattr(self, name)]:
                flag = unused[0].replace("_", "-")
                raise InputError(f"--{flag} is for rankers. Add --score, --pairs or --traces.")
            return read_votes(source, labels=listed(self.labels), **shared)
        if self.labels:
            raise InputError("--labels is for votes, so it cannot go with scores, pairs or traces.")
        return read_rankings(
            source,
            score=self.score,
            pairs=self.pairs,
            traces=self.traces or None,
            privileged=listed(self.privileged),
            within_groups=self.within_groups,
            recordings=dict(assignments(self.recording, "--recording", at_last=True)) or None,
            window=self.window,
            lag=self.lag,
            normalise=self.normalise,
            neighbours=self.neighbours,
            margin=self.margin,
            **shared,
        )

    def read_for(self, model: "Model", source: Path) -> "Judged":
        """Read what a trained model needs, without the user repeating what the model knows."""
        from crowdfeel.data.rankings import holds_rankings

        named = self._names_an_order or (source.is_file() and holds_rankings(source, self.media))
        completed = self if named else replace(self, score=model.summary["quality"])
        return completed.read(source, model.features)

    @property
    def _names_an_order(self) -> bool:
        return bool(self.score or self.pairs or self.traces)
