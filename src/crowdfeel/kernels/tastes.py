"""One rater's most probable weights, given what is known of all raters. It needs only NumPy."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError
from crowdfeel.predictors import Raters
from crowdfeel.predictors.operations import softmax

JUDGEMENTS_AT_ONCE = 500


@dataclass(frozen=True)
class Seen:
    """One rater's judgements, with the traits of their items and the crowd's outputs for them."""

    traits: Floats
    crowd: Floats
    values: Floats


def with_rater(raters: Raters, rows: Floats, values: ArrayLike, name: str) -> Raters:
    """Return a copy that also knows the rater who gave these judgements, one for each row."""
    judgements = np.asarray(values)
    if judgements.shape != (len(rows),):
        raise InputError(f"Expected {len(rows)} judgements, but got shape {judgements.shape}.")
    if judgements.dtype.kind not in "iuf" or not np.isfinite(judgements).all():
        raise InputError("Expected a finite number for each judgement.")
    if raters.noise is None:
        check_votes(judgements, len(raters.centre))
    if name in raters.names:
        raise InputError(f"The model already knows a rater {name!r}. Choose another name.")
    weights = best_weights(raters, Seen(raters.traits(rows), raters.crowd(rows), judgements))
    return replace(
        raters, names=(*raters.names, name), weights=np.vstack([raters.weights, weights])
    )


def check_votes(values: Floats, labels: int) -> None:
    wrong = values[~np.isin(values, np.arange(labels))]
    if len(wrong):
        raise InputError(
            f"Expected each vote as its label's column, from 0 to {labels - 1}, "
            f"but got {wrong[0]:g}."
        )


def best_weights(raters: Raters, seen: Seen) -> Floats:
    weights = np.zeros(len(raters.precision))
    for _ in range(50):
        step = newton_step(raters, weights, seen)[0]
        weights += step
        if np.abs(step).max() < 1e-3:
            break
    return weights


def newton_step(raters: Raters, weights: Floats, seen: Seen) -> tuple[Floats, Floats]:
    """Return Newton's step from one rater's weights, and the log posterior's curvature."""
    gradient, curvature = -raters.precision @ weights, raters.precision.copy()
    outputs = raters.outputs(weights, seen.traits, seen.crowd)
    for start in range(0, len(outputs), JUDGEMENTS_AT_ONCE):
        rows = slice(start, start + JUDGEMENTS_AT_ONCE)
        slopes = design(raters, seen.traits[rows], seen.crowd[rows])
        slope, bend = _derivatives(raters.noise, outputs[rows], slopes, seen.values[rows])
        gradient += slope
        curvature += bend
    step = np.linalg.solve(curvature, gradient)
    # A softmax is far from quadratic, so no output may move far on one step's word.
    moves = raters.outputs(weights + step, seen.traits, seen.crowd) - outputs
    return step / max(np.abs(moves).max() / (2 * raters.unit), 1), curvature


def design(raters: Raters, traits: Floats, crowd: Floats) -> Floats:
    """Return the derivative of `Raters.outputs`, in shape (items, outputs, weights)."""
    leanings = np.kron(traits[:, None, :], raters.unit * np.eye(crowd.shape[1]))
    return np.concatenate([(crowd - raters.centre)[:, :, None], leanings], axis=2)


def _derivatives(
    noise: float | None, outputs: Floats, slopes: Floats, values: Floats
) -> tuple[Floats, Floats]:
    """Return the log likelihood's gradient in the weights, and minus its Hessian."""
    if noise is not None:
        own = slopes[:, 0]
        return (values - outputs[:, 0]) @ own / noise, own.T @ own / noise
    chances = softmax(outputs)
    centred = slopes - chances[:, None, :] @ slopes
    roots = (np.sqrt(chances)[:, :, None] * centred).reshape(-1, slopes.shape[2])
    return centred[np.arange(len(values)), values.astype(int)].sum(axis=0), roots.T @ roots
