"""Ratings, from a table with a column of scores."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements, Rankings
from crowdfeel.data.items.reading import ItemOptions
from crowdfeel.data.items.unranked import read_unranked
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError
from crowdfeel.progress import log


def read_scores(table: Table, options: ItemOptions, score: str, rater: str | None) -> Rankings:
    """Read one score for each item. Rows without one are left out."""
    score = table.column(score)
    taken = [score, rater] if rater else [score]
    items, of_row = read_unranked(table, options, taken=taken, merge=True if rater else None)

    ratings = table.numbers(score, missing_ok=True)
    rated = np.flatnonzero(~np.isnan(ratings))
    if len(rated) == 0:
        raise InputError(f"{table.name} has no number in its column {score!r}.")
    if unrated := len(table) - len(rated):
        first = table.place(int(np.isnan(ratings).argmax()), score)
        log.warning("Left out %d rows without a score. The first is %s.", unrated, first)

    scores, raters = mean_by_item(ratings, of_row), None
    if rater:
        raters = Judgements(of_row[rated], table.take(rated).names(rater), ratings[rated])
    rankings = replace(items, quality=score, scores=scores, raters=raters)
    return rankings.take(np.flatnonzero(~np.isnan(scores))) if unrated else rankings


def mean_by_item(ratings: Floats, item_of_row: Ints) -> Floats:
    return pd.Series(ratings).groupby(item_of_row).mean().to_numpy()
