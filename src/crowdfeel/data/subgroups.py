"""Parting judged items by a column of their table, for results by subgroup."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints, Names
from crowdfeel.data.assembly import mean_ratings
from crowdfeel.data.dataset import (
    Judged,
    Judgements,
    Quality,
    Rankings,
    Votes,
    qualities_of,
    unjudged,
)
from crowdfeel.data.labels import matched_qualities
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded

Part: TypeAlias = tuple[Ints, Judged]
"""A subgroup's rows in the data set, and the judgements of those, without their inputs."""

NO_VALUE = "(empty)"


def subgroups(dataset: Judged, by: str) -> dict[str, Part]:
    """Part the items, the raters' judgements or the pairs, whichever the column describes."""
    values = _values_by(dataset, by)
    names = _in_order(values.replace("", NO_VALUE))
    check_limit(f"The column {by!r}", "categories", len(names))
    dataset = replace(dataset, pictures=None, embeddings=None, features=None, thumbnails=None)
    if values.index.name == "rater":
        parts = _by_raters(dataset, values.index, names)
    elif values.index.name == "pair" and isinstance(dataset, Rankings):
        parts = _by_pairs(dataset, names)
    else:
        dealt = _dealt(dataset, _numbered(names, len(dataset)), len(names))
        parts = ((rows, own.take(rows)) for rows, own in zip(names.values(), dealt, strict=True))
    return {name: part for name, part in zip(names, parts, strict=True) if len(part[0])}


def is_of_raters(dataset: Judged, by: str) -> bool:
    """Tell whether a column describes the raters, and not the items."""
    return _values_by(dataset, by).index.name == "rater"


def _values_by(dataset: Judged, by: str) -> pd.Series:
    """Return the value of each item or else, under the index ``rater`` or ``pair``, of those."""
    layout, raters = dataset.layout, _raters_in(dataset)
    if dataset.groups is not None and folded(by) == folded(layout.group or "group"):
        return pd.Series(dataset.groups, dtype=str)
    if len(raters) and folded(by) == folded(layout.rater or "rater"):
        return pd.Series(raters, pd.Index(raters, name="rater"), str)
    known = [layout.group, layout.rater if len(raters) else None]
    if rest := dataset.other_columns:
        if column := rest.table.find(by):
            return _from_the_table(dataset, column)
        known += rest.table.columns
        if rest.pairs is not None and rest.preferences is not None:
            if column := rest.pairs.find(by):
                cells = rest.pairs.names(column, blank_ok=True)[rest.preferences.index]
                return pd.Series(cells).rename_axis("pair")
            known += rest.pairs.columns
    for frame in (dataset.features, dataset.possible_groups):
        if frame is not None and (column := (table := Table(frame, "")).find(by)):
            return pd.Series(table.names(column, blank_ok=True))
    offered = list(dict.fromkeys(filter(None, known)))
    raise InputError(
        f"--by {by!r} names no column that describes the items, their raters or the pairs. "
        + (f"There are {first_few(offered, 20)}. " if offered else "")
        + "--join adds the columns of another table."
    )


def _from_the_table(dataset: Judged, column: str) -> pd.Series:
    assert dataset.other_columns is not None
    rest = dataset.other_columns
    table, of_row, items = rest.table, rest.of_row, rest.items
    cells = pd.Series(table.names(column, blank_ok=True)).replace("", None)
    if (by_item := cells.groupby(of_row)).nunique().max() <= 1:
        return by_item.first().fillna("").loc[items].reset_index(drop=True)
    if (rater := table.find(dataset.layout.rater)) and len(_raters_in(dataset)):
        by_rater = cells.groupby(pd.Index(table.names(rater), name="rater"))
        if by_rater.nunique().max() <= 1:
            return by_rater.first().fillna("")
    raise InputError(
        f"--by takes a column with one value for each item or, with --rater, for each person. "
        f"In {table.name}, {column!r} differs between the rows of an item. To test on some of "
        "those rows alone, choose them with --where."
    )


def _in_order(values: pd.Series) -> dict[str, Ints]:
    """Return the places of each value, by the alphabet or, if they are numbers, by size."""
    places = values.groupby(values.to_numpy()).indices
    names = pd.Series(list(places), dtype=str)
    order = np.lexsort((names.str.casefold(), pd.to_numeric(names, errors="coerce")))
    return {name: np.asarray(places[name]) for name in names[order]}


def _raters_in(dataset: Judged) -> Names:
    return pd.unique(np.concatenate([[], *(own.raters for own in dataset.panels)]))


def _numbered(names: dict[str, Ints], size: int) -> Ints:
    """Return each place's subgroup. A place in none gets the number after the last."""
    numbers = np.full(size, len(names))
    for number, own in enumerate(names.values()):
        numbers[own] = number
    return numbers


def _places_of(numbers: Ints, count: int) -> list[Ints]:
    ends = np.bincount(numbers, minlength=count).cumsum()[:count]
    return [*np.split(np.argsort(numbers, kind="stable"), ends)[:-1]]


def _parted(given: Judgements, numbers: Ints, count: int) -> list[Judgements]:
    places = _places_of(numbers, count)
    return [Judgements(given.rows[own], given.raters[own], given.values[own]) for own in places]


def _dealt(whole: Any, of_row: Ints, count: int) -> list[Any]:
    """Give each subgroup of items a copy with its own judgements, so that none searches them all.

    Args:
        whole: A data set, or one of its qualities.
    """
    dealt: dict[str, list[Any]] = {}
    if whole.raters:
        dealt["raters"] = _parted(whole.raters, of_row[whole.raters.rows], count)
    for name in ("pairs", "ties"):
        if (pairs := getattr(whole, name, None)) is not None:
            dealt[name] = [pairs[own] for own in _places_of(of_row[pairs[:, 0]], count)]
    if each := {
        q: _dealt(own, of_row, count) for q, own in getattr(whole, "qualities", {}).items()
    }:
        dealt["qualities"] = [{q: own[k] for q, own in each.items()} for k in range(count)]
    return [replace(whole, **{name: own[k] for name, own in dealt.items()}) for k in range(count)]


def _by_raters(dataset: Judged, people: pd.Index, names: dict[str, Ints]) -> Iterator[Part]:
    """Sum up each subgroup's judgements alone, for the items that have any."""
    of_person = _numbered(names, len(people) + 1)  # The last is nobody.

    def parted(given: Judgements | None) -> list[Judgements]:
        given = given or Judgements(np.empty(0, int), np.empty(0, object), np.empty(0))
        return _parted(given, of_person[people.get_indexer(given.raters)], len(names))

    qualities, items = qualities_of(dataset), unjudged(dataset)
    judged = getattr(dataset, "qualities", {}).values() or [dataset]
    for of_all_rows in zip(*(parted(own.raters) for own in judged), strict=True):
        rows = np.unique(np.concatenate([own.rows for own in of_all_rows]))
        part, panels = items.take(rows), [own.of_rows(rows) for own in of_all_rows]
        if isinstance(part, Votes):
            (own,), counts = panels, np.zeros_like(part.counts)
            np.add.at(counts, (own.rows, own.values.astype(int)), 1)
            yield rows, replace(part, counts=counts, raters=own)
        else:
            means = (mean_ratings(own.values, own.rows, size=len(rows)) for own in panels)
            rated = [Quality(mean, raters=own) for mean, own in zip(means, panels, strict=True)]
            yield rows, _with_orders(part, qualities, rated)


def _by_pairs(dataset: Rankings, names: dict[str, Ints]) -> Iterator[Part]:
    """Keep each subgroup's pairs alone, as far as the data set still has them, and their items."""
    rest, qualities = dataset.other_columns, qualities_of(dataset)
    assert rest and rest.preferences is not None
    given, orders = rest.preferences, list(dataset.qualities.values()) or [dataset.order]
    sides = pd.Index(rest.items).get_indexer(given[["row", "other_row"]].to_numpy().ravel())
    pairs, key = sides.reshape(-1, 2), np.array([len(dataset), 1])
    asked, wanted = list(given["question"].dropna().unique()), qualities or [dataset.quality or ""]
    questions, counts = matched_qualities(wanted, asked), []
    for name, order in zip(wanted, orders, strict=True):
        assert order.pairs is not None
        is_kept = (pairs >= 0).all(axis=1) & np.isin(pairs @ key, order.pairs @ key)
        if asked[1:]:
            is_kept &= (given["question"] == questions.get(name)).to_numpy()
        counts.append(given["count"].to_numpy() * is_kept)
    for places in names.values():
        each = [np.repeat(pairs[places], own[places], axis=0) for own in counts]
        compared = [Quality(order.scores, own) for order, own in zip(orders, each, strict=True)]
        rows = np.unique(np.concatenate(each))
        yield rows, _with_orders(dataset, qualities, compared).take(rows)


def _with_orders(dataset: Rankings, qualities: list[str], orders: list[Quality]) -> Rankings:
    if qualities:
        return dataset.with_qualities(dict(zip(qualities, orders, strict=True)))
    return replace(dataset, **vars(orders[0]))
