"""Parting judged items by a column of their table, for results by subgroup."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from crowdfeel.arrays import Ints, Names
from crowdfeel.data.assembly import mean_ratings
from crowdfeel.data.dataset import Judged, Judgements, Quality, Votes
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded

Subgroups: TypeAlias = dict[str, tuple[Ints, Judged]]
"""For each value of a column, its rows in the data set and the data set of those."""

NO_VALUE = "(empty)"


def subgroups(dataset: Judged, by: str) -> Subgroups:
    """Part the items by a column that describes them, or the judgements by one of their raters."""
    values = _values_by(dataset, by)
    names = _in_order(values.replace("", NO_VALUE))
    check_limit(f"The column {by!r}", "categories", len(names))
    if values.index.name != "rater":
        return {name: (rows, dataset.take(rows)) for name, rows in names.items()}
    parts = {name: _judged_by(dataset, values.index[own]) for name, own in names.items()}
    return {name: part for name, part in parts.items() if len(part[0])}


def is_of_raters(dataset: Judged, by: str) -> bool:
    """Tell whether a column describes the raters, and not the items."""
    return _values_by(dataset, by).index.name == "rater"


def _values_by(dataset: Judged, by: str) -> pd.Series:
    """Return the value of each item or else, under the index ``rater``, that of each rater."""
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
    for frame in (dataset.features, dataset.possible_groups):
        if frame is not None and (column := (table := Table(frame, "")).find(by)):
            return pd.Series(table.names(column, blank_ok=True))
    offered = list(dict.fromkeys(filter(None, known)))
    raise InputError(
        f"--by {by!r} names no column that describes the items or their raters. "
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


def _judged_by(dataset: Judged, people: pd.Index) -> tuple[Ints, Judged]:
    """Sum up these raters' judgements alone, and return the items that have any."""
    size = len(dataset)

    def theirs(given: Judgements | None) -> Judgements:
        if given is None:
            return Judgements(np.empty(0, int), np.empty(0, object), np.empty(0))
        is_kept = pd.Index(given.raters).isin(people)
        return Judgements(given.rows[is_kept], given.raters[is_kept], given.values[is_kept])

    def rated(given: Judgements | None) -> Quality:
        own = theirs(given)
        return Quality(mean_ratings(own.values, own.rows, size=size), raters=own)

    if isinstance(dataset, Votes):
        own, counts = theirs(dataset.raters), np.zeros_like(dataset.counts)
        np.add.at(counts, (own.rows, own.values.astype(int)), 1)
        dataset = replace(dataset, counts=counts, raters=own)
    elif dataset.qualities:
        dataset = dataset.with_qualities({q: rated(o.raters) for q, o in dataset.qualities.items()})
    else:
        dataset = replace(dataset, **vars(rated(dataset.raters)))
    rows = np.unique(np.concatenate([own.rows for own in dataset.panels]))
    return rows, dataset.take(rows)
