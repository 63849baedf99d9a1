"""Fitting what `uncertainty` holds, on items that were held out."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import gammainc, ndtri
from sklearn.utils.extmath import randomized_svd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judged, Rankings, Votes
from crowdfeel.data.splits import group_codes, inner_splits
from crowdfeel.model.uncertainty import Familiarity, Intervals, discord_of, share_deviation
from crowdfeel.predictors import Linear, Predictor, Scaler
from crowdfeel.ranking.ridge import RidgeRanker
from crowdfeel.ranking.scale import BY_CHANCE, closed_ends
from crowdfeel.training.scaler import robust_scaler

AXES = 64
LEAST_ITEMS = 20
MOST_ITEMS = 4000
USUAL_SHARE = 0.99
SHRINKAGE = 0.05

KINDS = (
    *("a photograph", "a painting", "an abstract painting", "a pencil drawing"),
    *("a cartoon or comic", "a 3d render", "a video game screenshot"),
    *("a screenshot of an app or web page", "a chart or diagram", "a page of text"),
    *("a poster or advertisement", "a logo or icon", "a map", "a medical scan"),
    *("random noise", "a blank image"),
)
"""Kinds of picture, in model-written words."""

COVERAGE = 0.9


def fit_familiarity(X: Floats, groups: Ints, kind_vectors: Floats | None = None) -> Familiarity:
    """Set the limit of each way of being odd to what 99% of held-out items stay within.

    Args:
        kind_vectors: The text vectors of `KINDS`, where the encoder has any.
    """
    rng = np.random.default_rng(0)
    rows = np.sort(rng.permutation(len(X))[:MOST_ITEMS])
    X, groups = X[rows], group_codes(groups[rows], len(rows))
    usual = partial(_usual, robust_scaler(X), kind_vectors)
    if len(X) < LEAST_ITEMS:
        return usual(X)
    held_out = np.vstack([usual(X[a]).oddness(X[b]) for a, b in inner_splits(groups, rng)])
    return replace(usual(X), limits=np.quantile(held_out, USUAL_SHARE, axis=0))


def fit_intervals(
    X: Floats, held_out: Judged, predictions: Floats, means: Floats, whole: Judged
) -> Intervals:
    """Learn from items that the model behind ``predictions`` did not see.

    Args:
        means: What the mean of that model's training items predicts for them.
        whole: All the judged items, which show the ends of the scale.
    """
    if isinstance(held_out, Votes):
        errors = (np.abs(held_out.shares - p) / share_deviation(p) for p in (predictions, means))
        width, blind_width = (np.full(len(held_out.labels), _reach(each)) for each in errors)
        ends = np.outer([0.0, 1.0], np.ones_like(width))
        discord = _discord_ratio(held_out, predictions)
        return Intervals(COVERAGE, width, blind_width, ends, np.ones_like(ends, bool), discord)
    assert isinstance(whole, Rankings) and whole.scores is not None and held_out.scores is not None
    own, blind = (_reach(np.abs(held_out.scores - p)) for p in (predictions, means))
    given = np.sort(whole.raters.values if whole.raters else whole.scores)
    noise = own / ndtri((1 + COVERAGE) / 2)
    crowded = np.array([_crowd_at_top(side * given, noise) for side in (-1, 1)])
    return Intervals(
        coverage=COVERAGE,
        width=np.array([own]),
        blind_width=np.array([blind]),
        ends=given[[0, -1], None].astype(float),
        are_closed=(closed_ends(given) | crowded)[:, None],
        spread=_fit_spread(X, held_out),
    )


def fit_mean_intervals(
    held_out: Votes, points: Floats, predictions: Floats, means: Floats
) -> Intervals:
    """Do as `fit_intervals` does for a score, for the mean of a rating scale's histogram."""
    own, blind = (_reach(np.abs((held_out.shares - p) @ points)) for p in (predictions, means))
    ends = np.array([[points.min()], [points.max()]])
    return Intervals(COVERAGE, np.array([own]), np.array([blind]), ends, np.ones((2, 1), bool))


def _usual(scaler: Scaler, kind_vectors: Floats | None, X: Floats) -> Familiarity:
    scaled = scaler(X)
    centre = scaled.mean(axis=0)
    centred = scaled - centre
    count = max(min(AXES, len(X) // 4, X.shape[1]), 1)
    _, lengths, axes = randomized_svd(centred, count, n_iter=2, random_state=0)
    rest = ((centred**2).sum() - (lengths**2).sum()) / max(X.shape[1] - count, 1)
    variances = np.append(lengths**2, max(rest, 0)) / len(X) + SHRINKAGE
    kinds = None
    if kind_vectors is not None:
        directions = (kind_vectors - kind_vectors.mean(axis=0)).T
        likeness = X.astype(float) @ directions
        spread = likeness.std(axis=0) + 1e-4
        kinds = Linear(directions / spread, -likeness.mean(axis=0) / spread)
    return Familiarity(scaler, centre, axes, variances[:-1], float(variances[-1]), kinds)


def _reach(errors: Floats) -> float:
    level = min(COVERAGE * (1 + 1 / errors.size), 1)
    return float(np.quantile(errors, level, method="inverted_cdf"))


def _crowd_at_top(scores: Floats, noise: float) -> bool:
    """Tell whether the highest scores lie closer together than the model's errors would allow.

    Where nothing stops the scores, they thin out no faster than that noise alone would. Each gap
    between the highest, over that expected of noise, is then about exponential with a mean of 1
    or more (Renyi), and a sum of them has a gamma distribution.
    """
    step = np.diff(np.unique(scores)).min(initial=np.ptp(scores))
    # Ties that come of rounding are no crowd.
    unrounded = scores - step * np.random.default_rng(0).random(len(scores))
    top = np.sort(unrounded)[::-1][: 1 + round(len(scores) ** 0.5)]
    of_noise = -noise * ndtri((np.arange(len(top)) + 0.5) / len(scores))
    gaps = np.diff(top) / np.diff(of_noise) if noise else np.inf
    return bool(gammainc(np.arange(1, len(top)), np.cumsum(gaps)).min() < BY_CHANCE)


def _discord_ratio(votes: Votes, predictions: Floats) -> float:
    """Compare how often two different voters disagreed with what the predictions imply."""
    observed, implied = discord_of(votes.shares), discord_of(predictions)
    if (voters := votes.voters) is not None:
        implied = implied * (1 - 1 / voters)  # Two draws from a panel may be the same voter.
    return float(observed.sum() / implied.sum()) if implied.any() else 1.0


def _fit_spread(X: Floats, rankings: Rankings) -> Predictor | None:
    if rankings.raters is None:
        return None
    spreads = pd.Series(rankings.raters.values).groupby(rankings.raters.rows).std().dropna()
    if spreads.nunique() < 2:
        return None
    return RidgeRanker().fit(X[spreads.index], spreads).predictor_
