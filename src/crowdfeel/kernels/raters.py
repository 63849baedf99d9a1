"""How raters differ: a hierarchical model, fitted by EM.

Each rater's weights are drawn from N(0, S), and the covariance S is learned from all raters. It
knows which tastes go together, and so lets a few judgements say much about a new person.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.kernels.bases import Features, landmarks
from crowdfeel.kernels.spaces import sample_of
from crowdfeel.kernels.tastes import Seen, best_weights, newton_step
from crowdfeel.predictors import Constant, Float64, Join, Linear, Predictor, Raters, chain
from crowdfeel.progress import track

LANDMARKS = 512
MOST_TRAITS = 64
MOST_WEIGHTS = 128

ROUNDS = 8
MOST_RATERS = 500
MOST_JUDGEMENTS = 500
"""The covariance is learned from this many raters, and this many judgements of each."""

USUAL_VARIANCES = np.array([0.05, 0.2, 0.3])
"""Of the weight on the crowd's output, on the constant, and on each component."""

PLAIN_RATERS = 20
"""The covariance is shrunk as if by this many raters whose tastes do not go together."""

LEAST_NOISE = 1e-3


def fit_raters(
    X: Floats,
    to_traits: Predictor,
    crowd: Predictor,
    outputs: Floats,
    judgements: Judgements,
    seed: int | None,
) -> Raters:
    """Learn each rater's weights, from ratings or, where there are several outputs, from votes.

    Args:
        to_traits: What `fit_traits` returned.
        outputs: What ``crowd`` says of the rows, or would have without having seen them.
    """
    rng, width = np.random.default_rng(seed), outputs.shape[1]
    traits = to_traits(X)
    codes, names = pd.factorize(np.asarray(judgements.raters).astype(str))
    own = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])

    def seen(places: Ints) -> Seen:
        rows = judgements.rows[places]
        return Seen(traits[rows], outputs[rows], judgements.values[places])

    kinds = np.repeat([0, 1, 2], [1, width, (traits.shape[1] - 1) * width])
    unit = 1.0 if width > 1 else float(judgements.values.std()) or 1.0
    raters = Raters(
        crowd=crowd,
        traits=to_traits,
        names=(),
        weights=np.zeros((0, len(kinds))),
        centre=outputs.mean(axis=0),
        unit=unit,
        precision=np.diag(1 / USUAL_VARIANCES[kinds]),
        noise=None if width > 1 else unit**2 / 2,
    )
    busiest = sorted(own, key=len, reverse=True)[:MOST_RATERS]
    sample = [seen(rng.permutation(places)[:MOST_JUDGEMENTS]) for places in busiest]
    raters = _with_covariance(raters, sample, kinds)
    weights = [best_weights(raters, seen(places)) for places in track(own, "Learning raters")]
    return replace(raters, names=tuple(map(str, names)), weights=np.array(weights))


def fit_traits(X: Floats, space: Predictor, outputs: int, seed: int | None) -> Predictor:
    """Return the map from a row to a constant and the main components of a kernel in a space."""
    sample = sample_of(X)
    kernel = landmarks(space, sample, LANDMARKS, seed)
    features = Features(kernel, sample)
    axes = np.linalg.eigh((features.values.T @ features.values).astype(float))[1][:, ::-1]
    traits = np.clip(MOST_WEIGHTS // outputs, 2, MOST_TRAITS)
    components = chain(kernel, Linear.of(features.of_basis(axes[:, : traits - 1])))
    return chain(Float64(), Join((Constant(np.ones(1)), components)))


def _with_covariance(raters: Raters, sample: list[Seen], kinds: Ints) -> Raters:
    weights = np.zeros((len(sample), len(kinds)))
    for _ in track(range(ROUNDS), "Learning how raters differ"):
        doubts = np.zeros_like(raters.precision)
        for own, seen in zip(weights, sample, strict=True):
            step, curvature = newton_step(raters, own, seen)
            own += step
            doubts += np.linalg.inv(curvature)
        freedom = weights.size - np.vdot(doubts, raters.precision)
        moments = weights.T @ weights + doubts
        by_kind = np.bincount(kinds, moments.diagonal()) / np.bincount(kinds)
        plain = np.diag((by_kind + USUAL_VARIANCES)[kinds] / (len(sample) + 1))
        covariance = (moments + PLAIN_RATERS * plain) / (len(sample) + PLAIN_RATERS)
        noise = None if raters.noise is None else _noise(raters, sample, weights, freedom)
        raters = replace(raters, precision=np.linalg.inv(covariance), noise=noise)
    return raters


def _noise(raters: Raters, sample: list[Seen], weights: Floats, freedom: float) -> float:
    """Return the variance that the weights leave, given the degrees of freedom that they took."""
    errors = np.concatenate(
        [
            seen.values - raters.outputs(own, seen.traits, seen.crowd)[:, 0]
            for own, seen in zip(weights, sample, strict=True)
        ]
    )
    noise = errors @ errors / max(len(errors) - freedom, 1)
    return float(max(noise, LEAST_NOISE * raters.unit**2))
