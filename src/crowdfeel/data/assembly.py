"""From tidy judgements and their items to the arrays that methods learn from."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Dataset, Judgements, Quality, Rankings, Votes, are_counts
from crowdfeel.data.items import read_items, row_names
from crowdfeel.data.judgements import TIED
from crowdfeel.data.layout import Layout
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table, check_limit
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.names import folded
from crowdfeel.progress import note

_OF_A_PREFERENCE = ["row", "other_row", "question", "count"]


def judged_items(
    table: Table, layout: Layout, options: Options, judgements: pd.DataFrame
) -> Votes | Rankings:
    """Sum up the votes or average the ratings of each item."""
    rows, places = np.unique(judgements.index, return_inverse=True)
    # Rows of features that have all their votes are items of their own, whatever they are called.
    is_complete = layout.is_summed and layout.features
    merge = bool(layout.rater or layout.kind == "choices" or (layout.item and not is_complete))
    names, answered = row_names(table, layout.item), np.isin(np.arange(len(table)), rows)
    items, of_row = read_items(table.take(answered), layout, options, merge, names[rows])
    if len(rows) < len(table) and pd.Index(items.items).is_unique:
        # An item keeps its place though its first row has no answer.
        order = np.argsort(pd.Index(pd.unique(names)).get_indexer(items.items))
        items, of_row = items.take(order), np.argsort(order)[of_row]
    judgements = judgements.assign(row=of_row[places])
    has_raters = judgements["rater"].notna().all()
    has_raters &= bool(options.rater or judgements["rater"].nunique() > 1)
    if layout.ticks:
        judgements = judgements.assign(answer=judgements["count"], count=1)
    if layout.ticks or not layout.is_votes:
        asked = _by_question(table, layout, judgements)
        check_limit(table.name, "cells", len(items) * len(asked))
        return _ordered(items, {q: _rated(own, len(items), has_raters) for q, own in asked.items()})
    judged, counts = of_row[places], judgements["count"].to_numpy(float)
    values = judgements["answer"].cat.codes.to_numpy(float)
    if has_raters:
        if (counts != 1).any():
            raise InputError(
                f"{table.place(judgements.index[(counts != 1).argmax()])} gives a label other than "
                "one vote, but --rater needs each person's own choices."
            )
        raters = Judgements(judged, judgements["rater"].to_numpy(object), values)
        items = replace(items, raters=raters)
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
    check_limit(pairs.name, "pairs", counts.sum())
    judgements = judgements.assign(row=compared[:, 0], other_row=compared[:, 1], count=counts)
    preferences = judgements.loc[judgements["answer"] != TIED, _OF_A_PREFERENCE]
    if rest := items.other_columns:
        items = replace(items, other_columns=replace(rest, pairs=pairs, preferences=preferences))
    asked = _by_question(pairs, replace(layout, across=None), judgements)
    qualities = {name: _compared(own) for name, own in asked.items()}
    for name, quality in qualities.items():
        if quality.pairs is None or len(quality.pairs) == 0:
            of_it = f" in {name!r}" if len(asked) > 1 else ""
            raise InputError(
                f"{pairs.name} never prefers one item to another{of_it}, so there is no order "
                "to learn."
            )
    if layout.answers:
        questions = _questions_scored(pairs, list(asked), layout.answers)
        qualities = {
            column: replace(qualities[name], scores=mean_ratings(table.numbers(column), of_row))
            for column, name in zip(layout.answers, questions, strict=True)
        }
    return _ordered(items, qualities)


def compared_names(judgements: pd.DataFrame) -> tuple[Ints, np.ndarray]:
    """Return the two items of each pair, as places among the distinct names, and those."""
    codes, names = pd.factorize(judgements[["item", "other"]].to_numpy(object).ravel())
    return codes.reshape(-1, 2), names


def _by_question(
    table: Table, layout: Layout, judgements: pd.DataFrame
) -> dict[str | None, pd.DataFrame]:
    """Part the judgements by their quality, in the file's order. A single one may have no name."""
    questions = judgements["question"]
    if (is_blank := questions.isna().to_numpy()).all():
        return {None: judgements}
    if is_blank.any():
        raise InputError(
            f"{table.place(judgements.index[is_blank.argmax()])} does not say under "
            f"{layout.question!r} which quality it judges. Fill that in, or leave such rows out "
            f"with --where '{layout.question}!='."
        )
    found: dict[str | None, pd.DataFrame] = {
        str(name): own for name, own in judgements.groupby("question", sort=False)
    }
    check_limit(table.name, "labels", len(found))
    if layout.across != "questions":
        return found
    if empty := [column for column in layout.answers if column not in found]:
        raise InputError(
            f"{table.name} has no answers under {first_few(empty)}. Leave that out of --score."
        )
    return {column: found[column] for column in layout.answers}


def _ordered(items: Rankings, qualities: Mapping[str | None, Quality]) -> Rankings:
    if len(qualities) > 1:
        return items.with_qualities({str(name): own for name, own in qualities.items()})
    ((name, only),) = qualities.items()
    return replace(items, quality=name, **vars(only))


def _rated(judgements: pd.DataFrame, size: int, has_raters: bool) -> Quality:
    rows, ratings = judgements["row"].to_numpy(), judgements["answer"].to_numpy(float)
    counts, raters = judgements["count"].to_numpy(float), None
    if has_raters:
        each = np.arange(len(rows))
        if are_counts(counts):  # A row that stands for several judgements is as many of them.
            check_limit("The column of --count", "rows", counts.sum())
            each = each.repeat(counts.astype(int))
        raters = Judgements(rows[each], judgements["rater"].to_numpy(object)[each], ratings[each])
    return Quality(mean_ratings(ratings, rows, counts, size), raters=raters)


def _compared(judgements: pd.DataFrame) -> Quality:
    compared, counts = judgements[["row", "other_row"]].to_numpy(), judgements["count"].to_numpy()
    is_tie = (judgements["answer"] == TIED).to_numpy()
    preferred, ties = (np.repeat(compared, counts * kind, axis=0) for kind in (~is_tie, is_tie))
    return Quality(pairs=preferred, ties=ties if len(ties) else None)


def _questions_scored(
    pairs: Table, questions: Sequence[str | None], columns: Sequence[str]
) -> Sequence[str | None]:
    """Return the question of the pairs that goes with each column of scores."""
    if len(questions) == len(columns) == 1:
        return questions
    by_name = {folded(name): name for name in questions if name}
    if by_name.keys() != set(map(folded, columns)):
        raise InputError(
            f"--score names {first_few(columns)}, and {pairs.name} compares "
            f"{first_few(list(by_name.values())) or 'one quality'}. Beside pairs, --score takes "
            "one column for each --question, called as that is."
        )
    return [by_name[folded(column)] for column in columns]


def mean_ratings(
    ratings: Floats, items: Ints, counts: Floats | None = None, size: int = 0
) -> Floats:
    """Return each item's mean, or NaN where it has no rating."""
    totals = np.bincount(items, ratings if counts is None else ratings * counts, size)
    with np.errstate(invalid="ignore"):
        return totals / np.bincount(items, counts, size)
