"""Whether judgements show the ends of a scale, and the bend that keeps scores on it."""

import numpy as np
from scipy.special import bdtrc, gammaincc

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.predictors import Float64, Predictor, SoftEnds, chain

MOST_STEPS = 11
"""Those of a rating scale from 0 to 10."""

BY_CHANCE = 0.001
"""How rarely chance alone may crowd scores together as tightly as the end of a scale does."""

LEANING = 1.1
"""How much nearer to an end than evenly spread values those of a slowing trend may well lie."""

EASING = 0.01
"""The share of a scale over which scores level out toward a closed end."""


def closed_ends(judgements: Floats) -> Flags:
    """Tell whether the lowest and the highest judgement are the ends of a scale.

    They are if a few steps come again and again, or if the judgements pile up at that end.
    """
    values, counts = np.unique(judgements, return_counts=True)
    if len(values) <= min(MOST_STEPS, len(judgements) / 3):
        return np.array([True, True])
    return np.array([_pile_at_start(values[::way], counts[::way]) for way in (1, -1)])


def onto_the_scale(predictor: Predictor, judgements: Floats) -> Predictor:
    """Keep scores inside the closed ends, if there are any, and in their order."""
    if not (np.ptp(judgements) and (closed := closed_ends(judgements)).any()):
        return predictor
    ends = np.array([judgements.min(), judgements.max()], dtype=float)
    margin, outward = EASING * float(np.ptp(ends)), np.array([-1, 1])
    bounds = np.where(closed, ends - outward * margin, outward * np.finfo(float).max)
    return chain(predictor, Float64(), SoftEnds(bounds[:, None], margin))


def _pile_at_start(values: Floats, counts: Ints) -> bool:
    """Test whether the first value is commoner than the next, or the values lie denser there."""
    first = counts[:MOST_STEPS]
    on_it = bdtrc(first[0] - 1, first.sum(), 1 / len(first))
    distances = np.abs(values[1 : 2 + len(values) // 2] - values[0])
    # Of evenly spread values, each of these logarithms is exponential with a mean of 1.
    nearness = np.log(distances[-1:] / distances[:-1])
    near_it = gammaincc(len(nearness), nearness.sum() / LEANING) if len(nearness) else 1
    return bool(min(on_it, near_it) < BY_CHANCE)
