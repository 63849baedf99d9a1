"""crowdfeel's own table of judgements, as `inspect` writes it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Flags
from crowdfeel.data.exports.export import Export
from crowdfeel.data.judgements import COLUMNS, tidy
from crowdfeel.data.options import Options
from crowdfeel.data.tables.table import Table


def adapt(table: Table) -> Export | None:
    if not all(map(table.find, COLUMNS)):
        return None
    item, other, _, _, _, answer, count = map(table.column, COLUMNS)
    counts = table.loose_numbers(count)
    has_ticks = np.isin(counts, (0, 1)).all() and not table.is_blank(answer).any()
    if has_ticks and table.are_equal(table.column("question"), answer).all():
        return _of_ticks(table, counts == 1)
    judged = table.take(counts != 0)
    roles = {role: role for role in ("rater", "time") if not judged.is_blank(role).any()}
    defaults = Options.of(item=item, count=count, question="question", **roles)
    export = Export(table=table, tool="crowdfeel", bookkeeping=[*map(table.column, COLUMNS[1:])])
    if not table.is_blank(other).all():
        table = table.with_columns({"tie": table.text(answer)})
        return replace(
            export, table=table, defaults=replace(defaults, item=None, winner=item, loser=other)
        )
    if not table.is_numeric(answer) or ((counts == 0) | (counts % 1 > 0)).any():
        labels = _listed_labels(table.text(item), table.text(answer))
        return replace(export, table=judged, defaults=replace(defaults, labels=[answer, *labels]))
    defaults = replace(defaults, score=[answer])
    if "time" not in roles or not table.is_blank(answer).any():
        return replace(export, defaults=defaults)
    # An empty answer marks where a trace ends.
    traces = pd.Series(table.loose_numbers(answer)).groupby([table.text(item), table.text("rater")])
    spans = traces.agg(["min", "max"]).query("min < max")
    is_stretched = len(spans) > 0 and (spans == [0, 1]).all(axis=None)
    return replace(export, defaults=defaults, traces="relative" if is_stretched else "absolute")


def _of_ticks(table: Table, is_ticked: Flags) -> Export:
    """Gather the rows of each answer, one for each label, into a row that lists its ticks."""
    item, _, rater, _, time, answer, _ = map(table.column, COLUMNS)
    rows = pd.DataFrame({column: table.codes(column)[0] for column in (item, rater, time)})
    labels = table.names(answer)
    rows["repeat"] = rows.groupby([*rows, labels]).cumcount()
    of_row = rows.groupby([*rows], sort=False).ngroup().to_numpy()
    firsts = np.unique(of_row, return_index=True)[1]
    ticks: list[list[str]] = [[] for _ in firsts]
    for place, label in zip(of_row[is_ticked], labels[is_ticked], strict=True):
        ticks[place].append(label)
    cells = np.array(list(map(json.dumps, ticks)), dtype=object)
    roles = {role: role for role in ("rater", "time") if not table.is_blank(role).any()}
    defaults = Options.of(
        item=item,
        labels=[answer, *pd.unique(labels)],
        votes="ticks",
        count="none",
        question="none",
        **roles,
    )
    return Export(
        table=table.take(firsts).with_columns({answer: cells}),
        tool="crowdfeel",
        answers=[answer],
        defaults=defaults,
        bookkeeping=[*map(table.column, COLUMNS[1:])],
    )


def with_labels_listed(votes: pd.DataFrame) -> pd.DataFrame:
    """Let the first item list every label in order, if the votes would not show them otherwise.

    A row with a count of 0 also tells labels that are numbers from ratings.
    """
    labels = list(votes["answer"].cat.categories)
    are_numbers = pd.to_numeric(pd.Series(labels), errors="coerce").notna().any()
    shown = _listed_labels(votes["item"].to_numpy(), votes["answer"].to_numpy())
    if (shown or sorted(set(votes["answer"]), key=str.casefold)) == labels and not are_numbers:
        return votes
    is_first = votes["item"] == votes["item"].iloc[0]
    unchosen = [label for label in labels if label not in set(votes["answer"][is_first])]
    zeros = pd.Categorical(unchosen or labels[: int(are_numbers)], labels)
    listed = pd.DataFrame({"item": votes["item"].iloc[0], "answer": zeros, "count": 0})
    first = pd.concat([votes[is_first], tidy(listed)]).sort_values("answer", kind="stable")
    return pd.concat([first, votes[~is_first]])


def _listed_labels(items: np.ndarray, answers: np.ndarray) -> list[str]:
    """Return the first item's labels, if they are all that there are."""
    first = list(filter(None, pd.unique(answers[items == items[0]])))
    return first if set(first) >= set(answers) - {""} else []
