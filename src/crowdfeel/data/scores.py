"""Ratings, from a table with a column of scores, or one for each rater or picture."""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements, Rankings
from crowdfeel.data.items.reading import ItemOptions
from crowdfeel.data.items.stacking import ANSWER, RATER, by_picture, by_rater, pictures_in_headings
from crowdfeel.data.items.unranked import read_unranked
from crowdfeel.data.tables.headings import find_by_words, quality_in, variants_of
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError, counted, first_few
from crowdfeel.names import listed
from crowdfeel.progress import log

_QUESTIONS = ("question", "attribute", "dimension", "scale", "measure", "variable", "emotion")
_NO_ANSWER = (-999, -99, -9, 98, 99, 999, 9999)
_WIDEST_SCALE = 10


def read_scores(table: Table, options: ItemOptions, score: str, rater: str | None) -> Rankings:
    """Read one score for each item. Rows without one are left out."""
    quality = table.find(score)
    if quality is None:
        table, score, rater = _in_one_column(table, score, rater, options.group)
    score = table.column(score)
    table = table.without_anchors(score)
    answers = listed(quality_in(score))
    giveaways = [] if answers else variants_of(score, table.columns)
    items, of_row = read_unranked(
        table,
        replace(options, answers=answers, giveaways=giveaways),
        taken=[score, rater] if rater else [score],
        merge=True if rater else None,
    )
    _check_one_question(table, items, of_row)

    ratings = table.numbers(score, missing_ok=True)
    rated = np.flatnonzero(~np.isnan(ratings))
    if len(rated) == 0:
        raise InputError(f"{table.name} has no number in its column {score!r}.")
    table.refuse(_is_code(ratings), score, "that looks like a code for no answer. Empty the cell")
    if unrated := len(table) - len(rated):
        first = table.place(int(np.isnan(ratings).argmax()), score)
        log.warning(f"Left out {counted(unrated, 'row')} without a score. The first is {first}.")

    scores, raters = mean_by_item(ratings, of_row), None
    if rater:
        raters = Judgements(of_row[rated], table.take(rated).names(rater), ratings[rated])
    rankings = replace(items, quality=quality, scores=scores, raters=raters)
    return rankings.take(np.flatnonzero(~np.isnan(scores))) if unrated else rankings


def mean_by_item(ratings: Floats, item_of_row: Ints) -> Floats:
    return pd.Series(ratings).groupby(item_of_row).mean().to_numpy()


def _in_one_column(
    table: Table, score: str, rater: str | None, group: str | None
) -> tuple[Table, str, str | None]:
    """Stack the columns that several names or a pattern stand for."""
    columns = table.matching(listed(score))
    if len(columns) == 1:
        return table, columns[0], rater
    if pictures := pictures_in_headings(columns):
        named = [table.column(name) for name in (rater, group) if name]
        return by_picture(table, pictures, named), ANSWER, rater
    if rater or len(set(map(quality_in, columns))) > 1:
        raise InputError(
            f"A model learns one score, and {first_few(columns)} are not several people's ratings "
            "of one thing. Give --score one of them."
        )
    return by_rater(table, columns), ANSWER, RATER


def _check_one_question(table: Table, items: Rankings, item_of_row: Ints) -> None:
    if column := find_by_words(items.left_out, _QUESTIONS):
        asked = pd.Series(table.text(column))
        if asked.groupby(item_of_row).nunique().mean() > 1.5:
            raise InputError(
                f"{table.name} rates each item for several things: {first_few(asked.unique())} in "
                f"the column {column!r}. A model learns one score, so keep the rows of one."
            )


def _is_code(ratings: Floats) -> np.ndarray:
    """Find a 99 among ratings from 1 to 7, as statistics packages mark a missing answer."""
    is_code = np.isin(ratings, _NO_ANSWER)
    rest = ratings[~is_code & ~np.isnan(ratings)]
    is_scale = len(rest) >= 20 and (rest % 1 == 0).all() and 1 < np.ptp(rest) <= _WIDEST_SCALE
    if not is_scale:
        return np.zeros_like(is_code)
    return is_code & (np.abs(ratings - np.median(rest)) > 2 * np.ptp(rest))
