"""What a comparison found."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.analysis.protocols import Protocol
from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Judged, Votes, qualities_of
from crowdfeel.learning.record import LearningCurve
from crowdfeel.metrics.distribution import Convention
from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.scoring import as_loss, conventions, flat_groups

TIME_ALONE = "time"


@dataclass(frozen=True)
class Entry:
    """How one method did.

    Attributes:
        predictions: For each repeat, for each split, those for its test rows.
        first_repeat: The figures of that repeat alone, under cross-validation.
        seconds: The time that fitting and predicting took in all.
        finetuned: Whether the encoder was trained too.
        items: How many items the figures are of. With repeats, that is the mean.
        qualities: How it did on each of several qualities, whose mean the ``estimates`` then are.
        subgroups: How it did on each subgroup.
    """

    estimates: Estimates
    predictions: list[list[Floats]]
    seconds: float
    finetuned: bool
    first_repeat: Estimates | None = None
    items: int = 0
    qualities: dict[str, "Entry"] = field(default_factory=dict)
    subgroups: dict[str, "Entry"] = field(default_factory=dict)


@dataclass(frozen=True)
class Standings:
    """All methods under one protocol.

    Attributes:
        entries: By the methods' titles.
        skipped: Why each of the other methods does not apply.
        metric: The one by which the best is found and the others are tested.
        against: The method that the others are tested against, if not the best.
    """

    protocol: Protocol
    entries: dict[str, Entry]
    skipped: dict[str, str]
    metric: str
    against: str | None

    @property
    def items(self) -> int:
        """How many items were tested."""
        return next(iter(self.entries.values())).items

    @property
    def qualities(self) -> dict[str, "Standings"]:
        """The standings on each of several qualities."""
        return self._parts("qualities")

    @property
    def subgroups(self) -> dict[str, "Standings"]:
        """The standings in each subgroup."""
        return self._parts("subgroups")

    def _parts(self, kind: str) -> dict[str, "Standings"]:
        parts = {title: getattr(entry, kind) for title, entry in self.entries.items()}
        return {
            name: replace(self, entries={title: own[name] for title, own in parts.items()})
            for name in next(iter(parts.values()))
        }

    @property
    def values(self) -> pd.DataFrame:
        """One row per method and one column per metric."""
        return pd.DataFrame.from_dict(
            {title: entry.estimates.values for title, entry in self.entries.items()}, "index"
        )

    @property
    def losses(self) -> pd.DataFrame:
        """`values`, turned so that lower is better."""
        return self.values.apply(lambda column: as_loss(column.name, column))

    @property
    def best(self) -> str:
        return self.losses[self.metric].fillna(np.inf).idxmin()

    @property
    def best_model(self) -> str | None:
        """The best of the methods that look at the items, which the baselines do not."""
        losses = self.losses[self.metric].drop(["mean", TIME_ALONE], errors="ignore")
        return losses.fillna(np.inf).idxmin() if len(losses) else None

    @property
    def reference(self) -> str:
        return self.against if self.against in self.entries else self.best

    @property
    def table(self) -> pd.DataFrame:
        """Each metric and the ends of its 95% interval, the average rank, and the paired test."""
        # The SAMNet paper ranks on its six measures, without accuracy.
        ranks = self.losses.drop(columns="accuracy", errors="ignore").rank(method="min")
        reference = self.entries[self.reference].estimates
        rows = {}
        for title, entry in self.entries.items():
            row: dict[str, Any] = dict(entry.estimates.values)
            for metric, (low, high) in entry.estimates.intervals().items():
                row |= {f"{metric}_low": low, f"{metric}_high": high}
            p_value = entry.estimates.p_value(reference, self.metric)
            rows[title] = row | {
                "average_rank": ranks.loc[title].mean(),
                "p_value": np.nan if title == self.reference else p_value,
                "seconds": entry.seconds,
                "finetuned": entry.finetuned,
            }
        return pd.DataFrame.from_dict(rows, "index").rename_axis("method")

    def to_dict(self) -> dict[str, Any]:
        return {
            "methods": self.table.to_dict("index"),
            "skipped": self.skipped,
            "best": self.best,
            "best_model": self.best_model,
            "test": {"metric": self.metric, "against": self.reference},
            "protocol": self.protocol.description,
            "caveat": self.protocol.caveat,
            "tested": self.items,
            "qualities": {name: own.to_dict() for name, own in self.qualities.items()},
            "subgroups": {name: own.to_dict() for name, own in self.subgroups.items()},
        }


@dataclass(frozen=True, repr=False)
class Comparison:
    """Methods on the same splits.

    Attributes:
        dataset: The items that took part.
        standings: One for folds, or one for each training share, the largest last.
        ceiling: The best metrics that these noisy judgements allow, where they can tell.
        learning_curve: That of `Standings.best_model`.
        setup: What is needed to repeat the comparison: the encoder, the seed and the settings.
        by: The column whose values make the subgroups.
        left_out: How many of the given items could not be read, or have no face.
    """

    dataset: Judged
    standings: list[Standings]
    ceiling: dict[str, float] | None
    learning_curve: LearningCurve | None
    convention: Convention
    setup: dict[str, Any]
    by: str | None = None
    left_out: int = 0

    def __repr__(self) -> str:
        tables = (f"{part.protocol.description}\n{part.values.round(3)}" for part in self.standings)
        return "\n\n".join([*tables, "; ".join(conventions(self.dataset, self.convention))])

    @property
    def table(self) -> pd.DataFrame:
        """One row per method, and per training share where there are hold-outs."""
        return pd.concat([_with_share(part.table, part) for part in self.standings])

    @property
    def breakdown(self) -> pd.DataFrame:
        """The `table`, and then its rows again for each ``quality`` and ``subgroup`` of the data.

        Either column is empty in the rows that are of them all.
        """
        tables = []
        for whole in self.standings:
            for quality, part in [(None, whole), *whole.qualities.items()]:
                for subgroup, own in [(None, part), *part.subgroups.items()]:
                    labels = {"quality": quality} if whole.qualities else {}
                    labels |= {"subgroup": subgroup} if self.by else {}
                    table = own.table.assign(**labels, **{"items": own.items} if labels else {})
                    tables.append(_with_share(table, whole))
        return pd.concat(tables)

    @property
    def folds(self) -> pd.DataFrame:
        """Each item's ``fold``, as ``folds=`` reads it, or in a hold-out its ``role``."""
        tables = []
        for part in self.standings:
            for repeat, splits in enumerate(part.protocol.repeats):
                folds = np.full(len(self.dataset), -1)
                for fold, (_, test) in enumerate(splits):
                    folds[test] = fold
                table = pd.DataFrame({"item": self.dataset.items})
                if part.protocol.training_share:
                    table["role"] = np.where(folds < 0, "training", "test")
                else:
                    table["fold"] = folds
                tables.append(_with_share(table, part, repeat))
        return pd.concat(tables, ignore_index=True)

    @property
    def predictions(self) -> pd.DataFrame:
        """What each method said of each item while it was held out."""
        labels = list(self.dataset.labels) if isinstance(self.dataset, Votes) else []
        outputs = labels or qualities_of(self.dataset) or ["score"]
        tables = []
        for part in self.standings:
            for title, entry in part.entries.items():
                for repeat, values in enumerate(entry.predictions):
                    splits = part.protocol.repeats[repeat]
                    rows = np.concatenate([test for _, test in splits])
                    table = pd.DataFrame(np.concatenate(values), rows, outputs)
                    table["fold"] = np.repeat(range(len(splits)), [len(test) for _, test in splits])
                    if self.dataset.times is not None:
                        table.insert(0, "time", self.dataset.times[rows])
                    if self.dataset.groups is not None:
                        table["group"] = self.dataset.groups[rows]
                    table.insert(0, "method", title)
                    table.insert(0, "item", self.dataset.items[rows])
                    tables.append(_with_share(table.sort_index(), part, repeat))
        return pd.concat(tables, ignore_index=True)

    def to_dict(self) -> dict[str, Any]:
        """Return what ``--json`` prints. ``methods`` is for the largest training share."""
        by_share = {
            f"{part.protocol.training_share:g}": part.to_dict()
            for part in self.standings
            if part.protocol.training_share
        }
        return self.standings[-1].to_dict() | {
            "training_shares": by_share,
            "ceiling": self.ceiling,
            "learning_curve": self.learning_curve and asdict(self.learning_curve),
            "items": len(self.dataset),
            "left_out": self.left_out,
            "by": self.by,
            "flat_groups": flat_groups(self.dataset),
            "conventions": conventions(self.dataset, self.convention),
            **self.setup,
        }


def _with_share(table: pd.DataFrame, part: Standings, repeat: int | None = None) -> pd.DataFrame:
    """Add the columns that tell one protocol's rows from another's, where they are needed."""
    if repeat is not None and len(part.protocol.repeats) > 1:
        table = table.assign(repeat=repeat)
    share = part.protocol.training_share
    return table if share is None else table.assign(training_share=share)
