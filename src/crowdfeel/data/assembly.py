"""From tidy judgements and their items to the arrays that methods learn from."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Dataset, Judgements, Rankings, Votes
from crowdfeel.data.items import read_items, row_names
from crowdfeel.data.judgements import TIED
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.progress import note


def judged_items(
    table: Table, layout: Layout, options: Options, judgements: pd.DataFrame
) -> Votes | Rankings:
    """Sum up the votes or average the ratings of each item."""
    rows, places = np.unique(judgements.index, return_inverse=True)
    # Rows of features that have all their votes are items of their own, whatever they are called.
    is_complete = layout.kind in ("counts", "shares") and layout.features
    merge = bool(layout.rater or layout.kind == "choices" or (layout.item and not is_complete))
    names, answered = row_names(table, layout.item), np.isin(np.arange(len(table)), rows)
    items, of_row = read_items(table.take(answered), layout, options, merge, names[rows])
    if len(rows) < len(table) and pd.Index(items.items).is_unique:
        # An item keeps its place though its first row has no answer.
        order = np.argsort(pd.Index(pd.unique(names)).get_indexer(items.items))
        items, of_row = items.take(order), np.argsort(order)[of_row]
    judged, counts = of_row[places], judgements["count"].to_numpy(float)
    answers = judgements["answer"].cat.codes if layout.is_votes else judgements["answer"]
    values = answers.to_numpy(float)
    if judgements["rater"].notna().all() and (options.rater or judgements["rater"].nunique() > 1):
        if layout.is_votes and (counts != 1).any():
            raise InputError(
                f"{table.place(judgements.index[(counts != 1).argmax()])} gives a label other than "
                "one vote, but --rater needs each person's own choices."
            )
        items = replace(
            items, raters=Judgements(judged, judgements["rater"].to_numpy(object), values)
        )
    if not layout.is_votes:
        return replace(items, quality=_quality(judgements), scores=_means(values, judged, counts))
    check_limit(table.name, "cells", len(items) * len(layout.labels))
    votes = np.zeros((len(items), len(layout.labels)))
    np.add.at(votes, (judged, values.astype(int)), counts)
    if (votes % 1).any():
        votes /= votes.sum(axis=1, keepdims=True)
    shared = {field.name: getattr(items, field.name) for field in fields(Dataset)}
    return Votes(**shared, labels=tuple(layout.labels), counts=votes)


def compared_items(
    table: Table,
    layout: Layout,
    options: Options,
    pairs: Table,
    judgements: pd.DataFrame,
    rows: Sequence[Sequence[int]],
) -> Rankings:
    """List every preference and tie, so that repeats weigh more and contradictions cancel out.

    Args:
        table: The items.
        rows: The rows of ``table`` that fit each of the `compared_names`.
    """
    items, of_row = read_items(table, layout, options, merge=layout.item is not None)
    codes, names = compared_names(judgements)
    found = [set(of_row[list(own)]) for own in rows]
    fits = np.array(list(map(len, found)))
    for is_wrong, problem, remedy in (
        (fits == 0, "no item", "Add them there, mend the pairs, or choose the column with --item"),
        (fits > 1, "several items", "Give each item a name of its own, and use it in the pairs"),
    ):
        if is_wrong.any():
            place = pairs.place(judgements.index[is_wrong[codes].any(axis=1).argmax()])
            by = f"column {layout.key!r}" if layout.key else "the row numbers"
            raise InputError(
                f"{place}: {table.name} has {problem} for {first_few(list(names[is_wrong]))}, by "
                f"{by} ({first_few(list(row_names(table, layout.key)), 3)}). {remedy}."
            )
    compared = np.array(list(map(min, found)))[codes]
    if (is_self := compared[:, 0] == compared[:, 1]).any():
        first = pairs.place(judgements.index[is_self.argmax()])
        note(f"Left out {counted(is_self.sum(), 'pair')} of an item with itself, such as {first}.")
    counts = judgements["count"].to_numpy() * ~is_self
    is_tie = (judgements["answer"] == TIED).to_numpy()
    check_limit(pairs.name, "pairs", counts.sum())
    preferred, ties = (np.repeat(compared, counts * kind, axis=0) for kind in (~is_tie, is_tie))
    if len(preferred) == 0:
        raise InputError(
            f"{pairs.name} never prefers one item to another, so there is no order to learn."
        )
    items = replace(
        items, quality=_quality(judgements), pairs=preferred, ties=ties if len(ties) else None
    )
    if layout.answers:
        scores = _means(table.numbers(layout.answers[0]), of_row, np.ones(len(table)))
        items = replace(items, quality=layout.answers[0], scores=scores)
    return items


def compared_names(judgements: pd.DataFrame) -> tuple[Ints, np.ndarray]:
    """Return the two items of each pair, as places among the distinct names, and those."""
    codes, names = pd.factorize(judgements[["item", "other"]].to_numpy(object).ravel())
    return codes.reshape(-1, 2), names


def _means(ratings: Floats, items: Ints, counts: Floats) -> Floats:
    return np.bincount(items, ratings * counts) / np.bincount(items, counts)


def _quality(judgements: pd.DataFrame) -> str | None:
    return None if pd.isna(question := judgements["question"].iloc[0]) else question
