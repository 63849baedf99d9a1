"""What a model said of some inputs, kept so that items, reasons and shortlists can be shown."""

import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.analysis.reasons import Reason, Reasoner
from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.tables.reading import sources_in
from crowdfeel.media.picture import Status
from crowdfeel.model.model import Model
from crowdfeel.report.gallery import Item, Peak, gather_items, illustrate
from crowdfeel.report.names import public_names
from crowdfeel.report.scales import Scale, scales_of
from crowdfeel.report.shortlist import Shortlist, shortlist
from crowdfeel.report.sources import NO_SOURCE, as_recordings, sources_of_rows
from crowdfeel.vectors.batches import as_table
from crowdfeel.vectors.inputs import Inputs, pictures_in, tables_in

REASONS_OF_AN_OUTPUT = 3

VECTOR_BYTES_IN_MEMORY = 100_000_000
"""More go to a temporary file. Which of them need reasons is known only at the end."""


class Predicted:
    """Keeps what `stream` yields. All else is for afterwards.

    A *source* is the number of one picture, video, recording or row of features.

    Attributes:
        raters: Those who are predicted for, in place of the crowd.
        pictures: What the sources are places in. None for a model of feature rows.
    """

    def __init__(self, model: Model, inputs: Inputs, raters: Sequence[str] | None = None) -> None:
        self.model, self.raters = model, [raters] if isinstance(raters, str) else raters
        self.pictures = list(pictures_in(inputs)) if model.encoder else None
        # Tables are asked for one by one, since their recordings may share a name.
        tables = () if self.pictures else tables_in(inputs, model.features or ())
        self._tables: list[Any] = [each for table in tables for each in sources_in(table)]
        self._parts: list[pd.DataFrame] = []
        self._tables_of_parts: list[int] = []
        self._vectors = _Vectors(model)

    @classmethod
    def of(cls, model: Model, inputs: Inputs, fps: float = 1.0) -> "Predicted":
        """Predict for all the inputs at once."""
        predicted = cls(model, inputs)
        list(predicted.stream(fps))
        return predicted

    def stream(
        self, fps: float = 1.0, item: str | None = None, uncertainty: bool = False
    ) -> Iterator[pd.DataFrame]:
        """Yield what `Model.stream` yields, with intervals wherever there are any."""
        uncertainty = uncertainty or (self.model.intervals is not None and not self.raters)
        for place, inputs in enumerate(self._tables or [self.pictures]):
            for columns, vectors in self.model.answers(inputs, fps, item, uncertainty, self.raters):
                self._parts.append(as_table(columns))
                self._tables_of_parts.append(place)
                self._vectors.add(vectors)
                yield self._parts[-1]

    @property
    def table(self) -> pd.DataFrame:
        """The rows that belong to a source, which is their index. A recording's have its name."""
        return self._sourced[0]

    @property
    def untimed(self) -> int:
        """How many rows of recordings are left out, as they have no time."""
        return sum(map(len, self._parts)) - len(self.table)

    @cached_property
    def means(self) -> pd.DataFrame:
        """Each source's values. A long video counts no more than a picture."""
        return self.table.select_dtypes("floating").groupby(level=0).mean()

    @cached_property
    def scales(self) -> list[Scale]:
        """Those of the model, but for any score that these raters never judged."""
        scales = [replace(s, margin=None) if self.raters else s for s in scales_of(self.model)]
        return [scale for scale in scales if self.means[scale.name].count()] or scales

    @cached_property
    def names(self) -> pd.Series:
        """What each source is called in a page that is passed on."""
        names = self.table["item"].groupby(level=0).first()
        return pd.Series(public_names(names), names.index)

    @cached_property
    def reasoner(self) -> Reasoner | None:
        """Reasons are those of the crowd's answer, so single raters get none."""
        return None if self.raters else Reasoner(self.model)

    def items(self, sources: Iterable[int]) -> dict[int, Item]:
        """Return these sources in input order, with their peaks and without pictures or reasons."""
        rows = self.table[self.table.index.isin(sources)]
        return gather_items(rows, rows.index.to_numpy(), self.scales)

    def shown_items(self, sources: Iterable[int]) -> dict[int, Item]:
        """Return `items` with their thumbnails, and under their `names`."""
        items = self.items(sources)
        for source, item in items.items():
            item.name = self.names[source]
            for row in item.rows:
                del row["item"]
                row.pop("group", None)
        if self.pictures:
            illustrate(list(items.values()), [self.pictures[source] for source in items])
        return items

    def add_reasons(self, items: Mapping[int, Item], most: int | None = None) -> int:
        """Give reasons to the first ``most`` stills and peaks. Return how many go without."""
        if not (self.reasoner and self.reasoner.has_reasons.any()):
            return 0
        rows = np.flatnonzero(self.table.index.isin(items))
        rows_of = pd.Series(rows, rows).groupby(self.table.index[rows]).groups
        wanted = [
            each for source, item in items.items() for each in self._moments(rows_of[source], item)
        ]
        if given := wanted[:most]:
            vectors = self._vectors.take([place for place, _ in given])
            found = self.reasoner.of(vectors, REASONS_OF_AN_OUTPUT)
            for (_, holder), reasons, row in zip(given, found, vectors, strict=True):
                holder.reasons = reasons if self.pictures else self._with_levels(reasons, row)
        return len(wanted) - len(given)

    def interval_columns(self, scale: Scale) -> dict[str, str]:
        """Return the columns of an output's interval, if it has one. ``joy_low`` may be a label."""
        ends = {f"{scale.name}_{end}": end for end in ("low", "high")}
        others = self.means.dropna(axis=1, how="all").columns.difference(self.model.outputs)
        return ends if ends.keys() <= set(others) else {}

    def shortlists(self, scales: Sequence[Scale] | None = None) -> list[Shortlist]:
        """Return the best items on each scale, with their thumbnails and reasons."""
        ranked = [
            s for s in (self.scales if scales is None else scales) if self.means[s.name].count() > 1
        ]
        found = [self._shortlist(scale) for scale in ranked]
        items = self.shown_items({sources[e.row] for best, sources in found for e in best.entries})
        self.add_reasons(items)
        for best, sources in found:
            for entry in best.entries:
                item, name = items[sources[entry.row]], best.scale.name
                peaks = [peak for peak in item.peaks if peak.output == name]
                shown: Item | Peak = max(peaks, key=lambda peak: peak.value) if peaks else item
                entry.thumbnail = shown.thumbnail
                entry.shows_peak = bool(peaks)
                entry.reasons = [each for each in shown.reasons if each.output == name]
                entry.is_unfamiliar = any(row["unfamiliar"] for row in item.rows)
        return [best for best, _ in found]

    def standings(self, scale: Scale) -> pd.DataFrame:
        """Return what `shortlist` takes for one scale. The table's index holds the sources."""
        columns = {scale.name: "score", **self.interval_columns(scale)}
        return self.means[list(columns)].rename(columns=columns).dropna().assign(name=self.names)

    def _shortlist(self, scale: Scale) -> tuple[Shortlist, pd.Index]:
        table = self.standings(scale)
        return shortlist(scale, table), table.index

    def _with_levels(self, reasons: list[Reason], row: Floats) -> list[Reason]:
        """Say what it is about each column. "Price" alone would read as a high price."""
        usual, worded = self.model.familiarity.scaler.mean, []
        for each in reasons:
            column = (self.model.features or ()).index(each.reason)
            level = "high" if row[column] > usual[column] else "low"
            level = "missing" if np.isnan(row[column]) else level
            worded.append(replace(each, reason=f"{each.reason} is {level}"))
        return worded

    def _moments(self, rows: pd.Index, item: Item) -> list[tuple[int, Item | Peak]]:
        """Return what gets reasons among an item's rows, each after the place of its vector."""
        places = self._sourced[1]
        if len(rows) == 1:
            return [(places[rows[0]], item)] if item.rows[0]["status"] == Status.OK else []
        times = self.table["time"].to_numpy()[rows]
        return [(places[rows[np.abs(times - peak.time).argmin()]], peak) for peak in item.peaks]

    @cached_property
    def _sourced(self) -> tuple[pd.DataFrame, Ints]:
        """The `table`, and for each of its ``ok`` rows the place of its vector."""
        table = pd.concat(self._parts, ignore_index=True)
        places = (table["status"] == Status.OK).to_numpy().cumsum() - 1
        if self.pictures:
            sources = sources_of_rows(table, self.pictures)
        else:
            files = np.repeat(self._tables_of_parts, list(map(len, self._parts)))
            names = public_names(
                each if isinstance(each, str | Path) else f"table {number}"
                for number, each in enumerate(self._tables, 1)
            )
            table, sources = as_recordings(table, files, names)
        kept = sources != NO_SOURCE
        return table.set_axis(sources)[kept], places[kept]


class _Vectors:
    """Rows that are written one after the other, and of which a few are read again."""

    def __init__(self, model: Model) -> None:
        width = model.encoder.width if model.encoder else len(model.features or ())
        self._row = np.dtype((np.float32 if model.encoder else np.float64, (width,)))
        self._file = SpooledTemporaryFile(VECTOR_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def add(self, vectors: Floats) -> None:
        self._file.write(vectors.astype(self._row.base).tobytes())

    def take(self, places: Sequence[int]) -> Floats:
        return np.frombuffer(bytearray().join(map(self._read, places)), self._row)

    def _read(self, place: int) -> bytes:
        self._file.seek(place * self._row.itemsize)
        return self._file.read(self._row.itemsize)
