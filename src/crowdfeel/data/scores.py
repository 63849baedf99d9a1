"""Ratings, from a table with a column of scores."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from crowdfeel.data.dataset import Judgements, Rankings
from crowdfeel.data.items.features import feature_columns, feature_frame
from crowdfeel.data.items.reading import read_items
from crowdfeel.data.tables.columns import listed
from crowdfeel.data.tables.reading import Source, read_table
from crowdfeel.errors import InputError
from crowdfeel.progress import log


def read_scores(
    source: Source,
    *,
    score: str,
    privileged: Sequence[str] | None = None,
    within_groups: bool = False,
    rater: str | None = None,
    media: Path | str | None = None,
    item: str | None = None,
    features: Sequence[str] | None = None,
    group: str | None = None,
    time: str | None = None,
) -> Rankings:
    """Read one score for each item: the mean of its rows, where it has several.

    Rows that differ in their time or their features are different items. Rows without a score are
    left out. The options are those of `read_rankings`.
    """
    table = read_table(source)
    score = table.column(score)
    if within_groups and not group:
        raise InputError("--within-groups needs --group, the column that holds the groups.")
    if table.is_mat:
        features = features or ["feature_*"]
    others = [table.column(name) for name in (score, rater, item, group) if name]
    others += filter(None, map(table.find, listed(features)))
    secret = feature_columns(table, privileged, others) if privileged else []
    items = read_items(
        table,
        media=media,
        item=item,
        features=features,
        group=group,
        time=time,
        taken=[score, *secret, *filter(None, [rater])],
        merge=True if rater else None,
        within_groups=within_groups,
    )

    ratings = table.numbers(score, missing_ok=True)
    rated = np.flatnonzero(~np.isnan(ratings))
    if len(rated) == 0:
        raise InputError(f"{table.name} has no number in its column {score!r}.")
    if unrated := len(table) - len(rated):
        first = table.place(int(np.isnan(ratings).argmax()), score)
        log.warning("Left out %d rows without a score. The first is %s.", unrated, first)

    scores = pd.Series(ratings).groupby(items.of_row).mean().to_numpy()
    raters = None
    if rater:
        raters = Judgements(items.of_row[rated], table.take(rated).names(rater), ratings[rated])
    rankings = Rankings(
        **items.fields,
        quality=score,
        scores=scores,
        raters=raters,
        privileged=feature_frame(table, secret).groupby(items.of_row).mean() if secret else None,
        within_groups=within_groups,
    )
    return rankings.take(np.flatnonzero(~np.isnan(scores))) if unrated else rankings
