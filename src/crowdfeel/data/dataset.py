"""What the readers return: items, and what people thought of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints, Names
from crowdfeel.data.layout import Layout, aligned
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.media.finding import is_video, playing
from crowdfeel.media.picture import Picture
from crowdfeel.media.thumbnails import Thumbnails


@dataclass(frozen=True)
class Judgements:
    """Single judgements whose raters are known, as three arrays of one length.

    Attributes:
        rows: The row of the item that was judged.
        raters: Who judged it.
        values: The rating, or for a vote the column of the chosen label.
    """

    rows: Ints
    raters: Names
    values: Floats

    def of_rows(self, rows: Ints) -> "Judgements":
        """Keep the judgements of these distinct ``rows``, numbered by their place among them."""
        places = pd.Index(rows).get_indexer(self.rows)
        kept = places >= 0
        return Judgements(places[kept], self.raters[kept], self.values[kept])


@dataclass(frozen=True)
class Quality:
    """What is known of the items' order in one of several qualities. `Rankings` has the details.

    Attributes:
        scores: NaN for an item that was not rated for it.
    """

    scores: Floats | None = None
    pairs: Ints | None = None
    ties: Ints | None = None
    raters: Judgements | None = None


@dataclass(frozen=True)
class Embeddings:
    """What an encoder made of the pictures earlier, so that they are not needed again.

    Attributes:
        origin: The ``encoder`` as JSON, and whether it looked at ``faces``.
        rows: Each item's ``status``, ``vector``, ``digest``, ``thumbnail`` and ``problem``.
    """

    origin: dict[str, Any]
    rows: pd.DataFrame

    def of_rows(self, rows: Ints) -> "Embeddings":
        return Embeddings(self.origin, self.rows.take(rows))


@dataclass(frozen=True)
class OtherColumns:
    """What else the items' table says, by which results can be broken down.

    Attributes:
        of_row: The number of each row's item, as the items were first read.
        items: Those numbers for the items that the data set has now.
        pairs: The table of pairs, if there is one.
        preferences: Its judgements other than ties, by its rows. Each has its ``question``, its
            ``count``, and the items' numbers as ``row`` and ``other_row``.
    """

    table: Table
    of_row: Ints
    items: Ints
    pairs: Table | None = None
    preferences: pd.DataFrame | None = None

    def of_rows(self, rows: Ints) -> "OtherColumns":
        return replace(self, items=self.items[rows])


@dataclass(frozen=True, kw_only=True, repr=False)
class Dataset:
    """Items, each with either a picture or a row of features.

    Attributes:
        items: The items' names, as the user typed them.
        pictures: Where each item's pixels are.
        embeddings: The pictures' vectors, where a file of them was given.
        features: Float columns to use instead of pictures, NaN where a value is missing.
        thumbnails: Of the pictures behind the features, where the table came from `embed`.
        groups: Items that share a value never straddle a split.
        possible_groups: Each item's value in the columns that may prove to be its group.
        other_columns: The table, without its features and answers.
        times: Each item's moment in its recording.
        raters: The single judgements, where it is known who gave them.
        layout: What the file was taken to mean.
    """

    items: Names
    pictures: list[Picture] | None = None
    embeddings: Embeddings | None = None
    features: pd.DataFrame | None = None
    thumbnails: Thumbnails | None = None
    groups: Names | None = None
    possible_groups: pd.DataFrame | None = None
    other_columns: OtherColumns | None = None
    times: Floats | None = None
    raters: Judgements | None = None
    layout: Layout = field(default_factory=Layout)

    def __len__(self) -> int:
        return len(self.items)

    def __repr__(self) -> str:
        return aligned(self.facts)

    @property
    def has_stills(self) -> bool:
        """Whether the items are pictures, and not moments of videos or rows of features."""
        return bool(self.pictures and self.pictures[0].time is None)

    @property
    def panels(self) -> list[Judgements]:
        """The `raters`, or those of each of several qualities, as far as they are known."""
        each = (self, *getattr(self, "qualities", {}).values())
        return [own.raters for own in each if own.raters]

    @property
    def facts(self) -> dict[str, str]:
        """What the reader understood, so that a misreading shows before the long work."""
        named = f", named by {self.layout.item!r}" if self.layout.item else ""
        facts = {"Items": counted(len(self), "picture" if self.features is None else "row") + named}
        if self.features is not None:
            facts["Features"] = f"{self.features.shape[1]:,}: {first_few(list(self.features), 12)}"
        facts |= self._judged_facts()
        if self.groups is not None:
            by = f", by {self.layout.group!r}" if self.layout.group else ""
            within = ", compared only inside each" if getattr(self, "within_groups", False) else ""
            facts["Groups"] = f"{len(pd.unique(self.groups)):,}{by}{within}"
        if names := [panel.raters for panel in self.panels]:
            facts["Raters"] = f"{len(pd.unique(np.concatenate(names))):,}"
        shown = ("Export", "Sides", "Winner", "Loser", "Codes", "Wins", "Rows", "Left out")
        return facts | {name: fact for name, fact in self.layout.facts.items() if name in shown}

    def take(self, rows: Ints) -> Self:
        """Return the data set of these distinct ``rows`` alone."""
        return _taken(self, np.asarray(rows))

    def at_their_times(self) -> Self:
        """Point each item that is a video at its frame."""
        if self.pictures is None or self.times is None:
            return self
        timed = zip(self.pictures, self.times.tolist(), strict=True)
        return replace(
            self, pictures=[replace(p, time=t) if is_video(playing(p)) else p for p, t in timed]
        )

    def _judged_facts(self) -> dict[str, str]:
        return {}


@dataclass(frozen=True, kw_only=True, repr=False)
class Votes(Dataset):
    """Items and the votes that each label got.

    Attributes:
        labels: The labels, spelled as in the file.
        counts: Shape (items, labels). Whole numbers of votes, or shares that sum to one where
            the file does not say how many people voted.
    """

    labels: tuple[str, ...]
    counts: Floats

    @property
    def shares(self) -> Floats:
        """The counts as one distribution per item."""
        return self.counts / self.counts.sum(axis=1, keepdims=True)

    @property
    def voters(self) -> Ints | None:
        """How many votes each item got, or None where only shares are known."""
        return self.counts.sum(axis=1).astype(int) if are_counts(self.counts) else None

    def _judged_facts(self) -> dict[str, str]:
        return {
            "Labels": first_few(self.labels, 12),
            "Votes": "shares only" if self.voters is None else f"{_span(self.voters)} per item",
        }


@dataclass(frozen=True, kw_only=True, repr=False)
class Rankings(Dataset):
    """Items and what is known of their order: scores, pairs or both.

    Attributes:
        quality: What the order is of, such as the name of the score column.
        scores: One rating per item.
        pairs: Shape (pairs, 2): the rows of the preferred item and of the other.
        ties: Shape (ties, 2): the rows of two items that were judged equal.
        privileged: Float columns that are known at training time only.
        within_groups: Whether items are comparable inside their group only.
        qualities: Each quality by its name, where several were judged. ``scores`` then has a
            column for each, with NaN for a gap, and ``pairs`` has the pairs of them all.
    """

    quality: str | None = None
    scores: Floats | None = None
    pairs: Ints | None = None
    ties: Ints | None = None
    privileged: pd.DataFrame | None = None
    within_groups: bool = False
    qualities: Mapping[str, Quality] = field(default_factory=dict)

    @property
    def order(self) -> Quality:
        """The judgements of a data set of one quality."""
        return Quality(self.scores, self.pairs, self.ties, self.raters)

    def with_qualities(self, qualities: Mapping[str, Quality]) -> "Rankings":
        """Return the same items with these judgements, which are all of one kind."""

        def gathered(name: str, join: Callable[[list[Any]], Any]) -> Any:
            arrays = [getattr(own, name) for own in qualities.values()]
            given = [array for array in arrays if array is not None]
            return join(given) if given else None

        return replace(
            self,
            quality=None,
            qualities=dict(qualities),
            scores=gathered("scores", np.column_stack),
            pairs=gathered("pairs", np.concatenate),
            ties=gathered("ties", np.concatenate),
            raters=None,
        )

    def rows_of(self, quality: str) -> Ints:
        """Return the rows that have a score for one of the `qualities`, or with pairs alone all."""
        scores = self.qualities[quality].scores
        return np.arange(len(self)) if scores is None else np.flatnonzero(~np.isnan(scores))

    def only(self, quality: str) -> "Rankings":
        """Return the data set of one of the `qualities`, whose items are its `rows_of`."""
        if quality not in self.qualities:
            known = first_few(list(self.qualities), 20) or "none but one"
            raise InputError(f"There is no quality {quality!r}. The data has {known}.")
        own = replace(self, qualities={}, quality=quality, **vars(self.qualities[quality]))
        return own if len(rows := self.rows_of(quality)) == len(self) else own.take(rows)

    def _judged_facts(self) -> dict[str, str]:
        facts = {}
        if self.qualities:
            facts["Ticked" if self.layout.ticks else "Qualities"] = first_few(
                list(self.qualities), 20
            )
        if self.scores is not None:
            facts["Scores"] = (f"{self.quality}, " if self.quality else "") + _span(self.scores)
            if gaps := np.isnan(self.scores).sum():
                facts["Scores"] += f", with {counted(gaps, 'gap')}"
        if self.pairs is not None:
            ties = "" if self.ties is None else f", and {counted(len(self.ties), 'tie')}"
            facts["Pairs"] = f"{len(self.pairs):,}{ties}"
        if self.privileged is not None:
            facts["Privileged"] = first_few(list(self.privileged))
        return facts


Judged: TypeAlias = Votes | Rankings


@dataclass(frozen=True, repr=False)
class Inspection:
    """A file's layout and its judgements.

    Attributes:
        layout: What the file was taken to mean.
        judgements: The columns ``item``, ``other``, ``rater``, ``question``, ``time``, ``answer``
            and ``count``. In a pair, ``item`` was preferred to ``other`` unless the answer is
            ``tie``. Every reader takes this table back.
        assemble: Finds the items and sums their judgements up.
    """

    layout: Layout
    judgements: pd.DataFrame
    assemble: Callable[[], Judged]

    def __repr__(self) -> str:
        rows = self.judgements
        questions = list(filter(None, rows["question"].dropna().unique())) * (not self.layout.ticks)
        total = rows["answer"].count() if self.layout.kind == "traces" else rows["count"].sum()
        found = {
            "Judgements": "" if self.layout.kind == "shares" else f"{total:,.0f}",
            "Items": f"{pd.concat([rows['item'], rows['other']]).nunique():,}",
            "Raters": f"{rows['rater'].nunique():,}" if rows["rater"].notna().any() else "",
            "Questions": first_few(questions, 12),
        }
        if self.layout.kind in ("ratings", "traces"):
            found["Range"] = f"{rows['answer'].min():g} to {rows['answer'].max():g}"
        counts = aligned({name: fact for name, fact in found.items() if fact})
        return f"{self.layout!r}\n\n{counts}"


def check_judged(dataset: object) -> None:
    """Refuse a path or a DataFrame where a reader's result belongs."""
    if not isinstance(dataset, Votes | Rankings):
        raise InputError(
            "Expected what crowdfeel.read_votes or crowdfeel.read_rankings returns, "
            f"but got a {type(dataset).__name__}. Pass it to one of them first."
        )


def qualities_of(dataset: Judged) -> list[str]:
    """Name the qualities of a data set that has several. Any other has none."""
    return list(dataset.qualities) if isinstance(dataset, Rankings) else []


def unjudged(dataset: Judged) -> Judged:
    """Leave out the single judgements and the orders, which make taking a few rows slow."""
    if isinstance(dataset, Votes):
        return replace(dataset, raters=None)
    return replace(dataset, qualities={}, **vars(Quality()))


def are_counts(votes: Floats) -> bool:
    """Tell numbers of votes from shares, which do not say how many people voted."""
    return np.array_equal(votes, votes.round())


def pairs_among(pairs: Ints, rows: Ints) -> Ints:
    """Keep the pairs with both items in ``rows``, numbered by their place among them."""
    places = pd.Index(rows).get_indexer(pairs.ravel()).reshape(-1, 2)
    return places[(places >= 0).all(axis=1)]


def _taken(whole: Any, rows: Ints) -> Any:
    taken = dict[str, Any]()
    for name, value in vars(whole).items():
        if name in ("pairs", "ties") and value is not None:
            taken[name] = pairs_among(value, rows)
        elif name == "pictures" and value:
            taken[name] = [value[row] for row in rows]
        elif name == "qualities":
            taken[name] = {quality: _taken(own, rows) for quality, own in value.items()}
        elif hasattr(value, "of_rows"):
            taken[name] = value.of_rows(rows)
        elif hasattr(value, "shape"):  # Any other array or frame has a row for each item.
            taken[name] = value.take(rows, axis=0)
    return replace(whole, **taken)


def _span(values: Floats | Ints) -> str:
    low, high = np.nanmin(values), np.nanmax(values)
    return f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
