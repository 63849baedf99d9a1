"""Which unlabelled items to send for labelling next."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.extmath import randomized_svd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.duplicates import copies_of
from crowdfeel.data.new_items import feature_names
from crowdfeel.data.tables.reading import sources_in
from crowdfeel.errors import InputError
from crowdfeel.kernels.spaces import fit_space
from crowdfeel.media.picture import Status
from crowdfeel.media.thumbnails import stacked
from crowdfeel.model.model import Model, check_model
from crowdfeel.progress import log, track
from crowdfeel.vectors.batches import Batch, feature_batches, picture_batches
from crowdfeel.vectors.embedding import EncoderNames, open_encoder
from crowdfeel.vectors.examples import fingerprints_of
from crowdfeel.vectors.inputs import Inputs, feature_rows_in, tables_in

AXES = 256
NOISE = 2.0
"""A label's noise, as a multiple of the variance that a linear model can explain."""

STAND_INS = 2000


def suggest(
    inputs: Inputs,
    count: int,
    model: Model | None = None,
    *,
    encoder: EncoderNames = None,
    precision: str | None = None,
    features: Sequence[str] | None = None,
    fps: float = 1.0,
    seed: int = 0,
) -> pd.DataFrame:
    """Return ``count`` of the inputs, the most useful first. Copies are never picked twice.

    Args:
        model: Pick what this model lacks, by its encoder or features, and none of the items
            that it was trained on.
        features: Without a model, pick the rows of a table by these columns.
    """
    if count < 1:
        raise InputError(f"The count must be at least 1, not {count}.")
    if model and (encoder or features):
        raise InputError("A model has its own encoder or features. Drop --encoder and --features.")
    if model:
        check_model(model)
        batches = list(model.batches(inputs, fps, thumbnails=True))
    elif features:
        batches = list(_feature_batches(list(tables_in(inputs)), features))
    else:
        opened = open_encoder(encoder, precision).pooled_only()
        batches = list(picture_batches(inputs, opened, fps, thumbnails=True))
    rows = pd.concat([batch.rows for batch in batches], ignore_index=True)
    usable = rows[rows["status"] == Status.OK]
    if len(usable) < len(rows):
        log.warning(f"{len(rows) - len(usable):,} of {len(rows):,} inputs cannot be used.")
    vectors = np.concatenate([batch.vectors for batch in batches])
    pooled = model.pooled(vectors) if model else vectors
    digests = [digest.encode() for batch in batches for digest in batch.digests]
    fingerprints = fingerprints_of(digests)
    thumbnails = stacked([each for batch in batches for each in batch.thumbnails])
    # Each item stands for all of its copies, of which any one may be a training item.
    copies = copies_of(pooled, thumbnails)
    fresh = ~pd.Series(copies).duplicated().to_numpy()
    if model:
        fresh &= ~np.isin(copies, copies[model.has_seen(fingerprints, vectors, thumbnails)])
    if not fresh.any():
        raise InputError("There is nothing to pick: no input is both readable and new.")
    if fresh.sum() < count:
        log.warning(f"There are only {fresh.sum():,} distinct new items to pick from.")
    picks = most_informative(pooled[fresh], count, model, seed)
    return usable[fresh].iloc[picks].assign(rank=range(1, len(picks) + 1)).reset_index(drop=True)


def _feature_batches(tables: list[Any], patterns: Sequence[str]) -> Iterator[Batch]:
    for rows in feature_rows_in(tables, feature_names(sources_in(tables[0])[0], patterns)):
        yield from feature_batches(rows)


def most_informative(pool: Floats, count: int, model: Model | None = None, seed: int = 0) -> Ints:
    """Return the rows whose labels would tell a linear model the most about the whole pool."""
    space = fit_space(pool).plain
    points = space(pool)
    sample = points[np.random.default_rng(seed).permutation(len(points))[: 5 * STAND_INS]]
    axes = randomized_svd(sample, min(AXES, *sample.shape), random_state=seed)[2].T
    known = np.zeros((axes.shape[1],) * 2)
    if model:
        stand_ins = model.familiarity.sample(STAND_INS, np.random.default_rng(seed))
        seen = (space(stand_ins) @ axes).astype(float)
        known = seen.T @ seen * model.training.items / STAND_INS
    return variance_reducers((points @ axes).astype(float), count, known)


def variance_reducers(points: Floats, count: int, known: Floats) -> Ints:
    """Pick, one at a time, the row that most lowers the mean predictive variance of all rows.

    This is a greedy A-optimal design for Bayesian linear regression. With the weights' covariance
    S and the pool's second moment C, a row x lowers it by x'SCSx / (noise + x'Sx). Both terms are
    kept up to date by rank-one steps, so a pick takes time linear in the size of the pool.

    Args:
        known: The sum of xx' over the rows that have labels already.
    """
    moment = points.T @ points / len(points)
    covariance = np.linalg.inv(np.eye(len(known)) + known / NOISE)
    spread = points @ covariance
    variances, gains = (spread * points).sum(axis=1), (spread @ moment * spread).sum(axis=1)
    picks: list[int] = []
    for _ in track(range(min(count, len(points))), "Picking"):
        worth = gains / (NOISE + variances)
        worth[picks] = -np.inf
        picks.append(best := int(worth.argmax()))
        step = covariance @ points[best] / np.sqrt(NOISE + variances[best])
        overlap, cross = (points @ np.column_stack([step, covariance @ (moment @ step)])).T
        gains += overlap**2 * (step @ moment @ step) - 2 * overlap * cross
        variances -= overlap**2
        covariance -= np.outer(step, step)
    return np.array(picks)
