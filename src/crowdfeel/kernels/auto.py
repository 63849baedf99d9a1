"""What the default methods for votes and for order share."""

from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError
from crowdfeel.kernels.blend import Blend
from crowdfeel.kernels.tastes import Tastes
from crowdfeel.training.checks import COUNT, NONE
from crowdfeel.training.estimator import Estimator, parameters


@parameters
class Auto(Estimator):
    """A text prior, a blend of models on top of it, and each known rater's tastes.

    It needs no tuning. docs/auto.md describes the method.

    Parameters:
        label_vectors: The text vector of each label, or of a scale's low end and its high end.
        phrase_vectors: For each of those, the vectors of its phrases, which are then preferred.
        concept_vectors: Text vectors of things that stir feelings, to compare images by.
        landmarks: The most training rows that the kernel keeps. By default all, up to 1,024 or
            12 times the root of their number.
        random_state: The seed of the inner folds and the landmarks.
    """

    name = "auto"
    _rules: ClassVar = {"landmarks": COUNT | NONE}

    label_vectors: Floats | None = None
    phrase_vectors: Sequence[Floats] | None = None
    concept_vectors: Floats | None = None
    landmarks: int | None = None
    random_state: int | None = 0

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

    def _start_blend(self) -> None:
        """Begin a fit with an empty blend, and with no tastes, as those rest on it."""
        self.blend_ = Blend(
            concept_vectors=self.concept_vectors,
            landmarks=self.landmarks,
            random_state=self.random_state,
        )
        self.tastes_: Tastes | None = None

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
