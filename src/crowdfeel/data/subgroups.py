"""Parting judged items by a column of their table, for results by subgroup."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints, Names
from crowdfeel.data.assembly import mean_ratings
from crowdfeel.data.dataset import Judged, Judgements, Quality, Rankings, Votes, qualities_of
from crowdfeel.data.labels import matched_qualities
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded

Part: TypeAlias = tuple[Ints, Judged]
"""A subgroup's rows in the data set, and the data set of those."""

NO_VALUE = "(empty)"


def subgroups(dataset: Judged, by: str) -> dict[str, Part]:
    """Part the items, the raters' judgements or the pairs, whichever the column describes."""
    values = _values_by(dataset, by)
    names = _in_order(values.replace("", NO_VALUE))
    check_limit(f"The column {by!r}", "categories", len(names))
    if values.index.name == "rater":
        parts = _by_raters(dataset, values.index, names)
    elif values.index.name == "pair" and isinstance(dataset, Rankings):
        parts = _by_pairs(dataset, names)
    else:
        parts = ((rows, dataset.take(rows)) for rows in names.values())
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


def _by_raters(dataset: Judged, people: pd.Index, names: dict[str, Ints]) -> Iterator[Part]:
    """Sum up each subgroup's judgements alone, for the items that have any."""
    size, of_person = len(dataset), np.full(len(people) + 1, len(names))  # The last is nobody.
    for number, own in enumerate(names.values()):
        of_person[own] = number

    def parted(given: Judgements | None) -> Iterator[Judgements]:
        given = given or Judgements(np.empty(0, int), np.empty(0, object), np.empty(0))
        numbers = of_person[people.get_indexer(given.raters)]
        ends = np.bincount(numbers, minlength=len(names)).cumsum()[: len(names)]
        for own in np.split(np.argsort(numbers, kind="stable"), ends)[:-1]:
            yield Judgements(given.rows[own], given.raters[own], given.values[own])

    qualities = qualities_of(dataset)
    judged = getattr(dataset, "qualities", {}).values() or [dataset]
    for panels in zip(*(parted(own.raters) for own in judged), strict=True):
        if isinstance(dataset, Votes):
            (own,), counts = panels, np.zeros_like(dataset.counts)
            np.add.at(counts, (own.rows, own.values.astype(int)), 1)
            part: Judged = replace(dataset, counts=counts, raters=own)
        else:
            rated = [Quality(mean_ratings(p.values, p.rows, size=size), raters=p) for p in panels]
            part = _with_orders(dataset, qualities, rated)
        rows = np.unique(np.concatenate([own.rows for own in panels]))
        yield rows, part.take(rows)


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
