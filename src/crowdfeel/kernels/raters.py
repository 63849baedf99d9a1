"""Real raters: their ratings or votes, and what an estimator that knows them offers."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError
from crowdfeel.kernels.blend import Blend
from crowdfeel.kernels.tastes import Seen, Tastes
from crowdfeel.training.estimator import Estimator

LEAST_NOISE = 1e-3


class RatingTastes(Tastes):
    """A rating is the rater's output plus Gaussian noise, of the variance ``noise_``."""

    def _fit_unit(self, values: Floats) -> float:
        unit = float(values.std()) or 1.0
        self.noise_ = unit**2 / 2
        return unit

    def _derivatives(
        self, outputs: Floats, design: Floats, values: Floats
    ) -> tuple[Floats, Floats]:
        slopes = design[:, 0]
        return (values - outputs[:, 0]) @ slopes / self.noise_, slopes.T @ slopes / self.noise_

    def _expected(self, outputs: Floats) -> Floats:
        return outputs

    def _fit_noise(self, raters: list[Seen], weights: Floats, freedom: float) -> None:
        errors = np.concatenate(
            [
                seen.values - self._outputs(own, seen.traits, seen.crowd)[:, 0]
                for own, seen in zip(weights, raters, strict=True)
            ]
        )
        noise = float(errors @ errors) / max(len(errors) - freedom, 1)
        self.noise_ = max(noise, LEAST_NOISE * self.unit_**2)


class VotingTastes(Tastes):
    """A vote is drawn from the softmax of the rater's outputs."""

    def _fit_unit(self, values: Floats) -> float:
        return 1.0

    def _derivatives(
        self, outputs: Floats, design: Floats, values: Floats
    ) -> tuple[Floats, Floats]:
        chances = softmax(outputs, axis=1)
        centred = design - chances[:, None, :] @ design
        roots = (np.sqrt(chances)[:, :, None] * centred).reshape(-1, design.shape[2])
        return centred[np.arange(len(values)), values.astype(int)].sum(axis=0), roots.T @ roots

    def _expected(self, outputs: Floats) -> Floats:
        return softmax(outputs, axis=1)


class KnowsRaters(Estimator):
    """Adds single raters to an estimator of the crowd."""

    blend_: Blend
    tastes_: Tastes | None

    @abstractmethod
    def _crowd(self, X: Floats) -> Floats:
        """Return the crowd's outputs, in shape (rows, outputs)."""

    def _check_values(self, values: Floats) -> None:
        """Raise `InputError` for a finite number that cannot be a judgement."""

    @property
    def rater_names_(self) -> list[str]:
        """The raters that ``predict`` can answer for. There are none unless ``fit`` got some."""
        check_is_fitted(self)
        return [] if self.tastes_ is None else self.tastes_.names_.tolist()

    def adapt(self, X: ArrayLike, values: ArrayLike, name: str) -> Self:
        """Return a new estimator that also knows the person who gave these judgements.

        Args:
            X: The items that they judged, one row per judgement. A handful is of use.
            values: Their ratings, or for votes the column of each chosen label.
            name: What ``predict`` is to call them.
        """
        rows, judgements = self._new_rows(X), np.asarray(values)
        if judgements.shape != (len(rows),):
            raise InputError(f"Expected {len(rows)} judgements, but got shape {judgements.shape}.")
        if judgements.dtype.kind not in "iuf" or not np.isfinite(judgements).all():
            raise InputError("Expected a finite number for each judgement.")
        self._check_values(judgements)
        adapted = copy(self)
        adapted.tastes_ = self._tastes().adapted(*self._items(rows), judgements, str(name))
        return adapted

    def _predict_for(self, X: Floats, raters: str | Sequence[str]) -> Floats:
        names = [str(rater) for rater in np.atleast_1d(np.asarray(raters, dtype=object))]
        if not names:
            raise InputError("Expected at least one rater. Name none to predict for the crowd.")
        return self._tastes().predict(*self._items(X), names)

    def _items(self, X: Floats) -> tuple[Floats, Floats]:
        return self.blend_.space_.transform(X.astype(float)), self._crowd(X)

    def _tastes(self) -> Tastes:
        if self.tastes_ is None:
            raise InputError(
                "The model knows no raters. Train it on single judgements, and name the column "
                "that says who gave each with --rater."
            )
        return self.tastes_
