"""Where each label lies on Mikels' wheel of emotions."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.data.labels import canonical
from crowdfeel.distribution.perceptron import Perceptron
from crowdfeel.errors import InputError, NotApplicableError, first_few
from crowdfeel.predictors import Predictor
from crowdfeel.training.estimator import parameters

Positions: TypeAlias = Mapping[str, float] | Sequence[float]
"""Angles in degrees, by label or in the order of the labels. Within 90 of 0 is negative."""

EMOTIONS = ("sadness", "fear", "excitement", "awe", "contentment", "amusement", "anger", "disgust")
WHEEL = {emotion: 45 * place + 22.5 for place, emotion in enumerate(EMOTIONS)}


@parameters
class OnTheWheel(Perceptron):
    """A head whose loss knows the labels' angles, ``angles_``.

    Parameters:
        positions: Each label's angle in degrees, in a list or by name. Mikels' eight are known.
        labels: The names of the labels.
    """

    positions: Positions | None = None
    labels: Sequence[str] | None = None

    def _fit(self, X: Floats, counts: Floats, groups: Ints, raters: Judgements | None) -> Predictor:
        self.angles_ = label_angles(self.name, self.positions, self.labels, self.n_labels_)
        return super()._fit(X, counts, groups, raters)


def label_angles(
    method: str, positions: Positions | None, labels: Sequence[str] | None, count: int
) -> Floats:
    """Return the angle of each of ``count`` labels, in radians from 0 to 2 pi."""
    if positions is None or isinstance(positions, Mapping):
        positions = _by_name(method, positions or {}, labels)
    try:
        degrees = np.asarray(positions, dtype=float)
    except (TypeError, ValueError):
        degrees = np.array(np.nan)
    if degrees.shape != (count,) or not np.isfinite(degrees).all():
        raise InputError(
            f"Expected an angle in degrees for each of the {count} labels, but got {positions!r}."
        )
    return np.radians(degrees % 360)


def _by_name(method: str, given: Mapping[str, float], labels: Sequence[str] | None) -> list[float]:
    if labels is None:
        raise NotApplicableError(
            f"{method} needs each label's place on a wheel of emotions. "
            "Name the labels with `labels`, or list their angles in degrees with `positions`."
        )
    known = WHEEL | {canonical(label): angle for label, angle in given.items()}
    if missing := [label for label in labels if canonical(label) not in known]:
        raise NotApplicableError(
            f"{method} needs each label's place on a wheel of emotions, and Mikels' wheel has none "
            f"for {first_few(missing)}. Give angles in degrees, as in "
            f"--set 'positions={{\"{missing[0]}\": 180}}'."
        )
    return [known[canonical(label)] for label in labels]
