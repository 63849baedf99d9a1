"""What the default methods for votes and for order share."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Judgements
from crowdfeel.errors import InputError
from crowdfeel.kernels.blend import Blend
from crowdfeel.kernels.raters import fit_raters
from crowdfeel.kernels.tastes import with_rater
from crowdfeel.predictors import Predictor, Raters, chain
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

    @property
    def rater_names_(self) -> list[str]:
        """The raters that ``predict`` can answer for. There are none unless ``fit`` got some."""
        check_is_fitted(self)
        return [] if self.raters_ is None else list(self.raters_.names)

    def adapt(self, X: ArrayLike, values: ArrayLike, name: str) -> Self:
        """Return a new estimator that also knows the person who gave these judgements.

        Args:
            X: The items that they judged, one row per judgement. A handful is of use.
            values: Their ratings, or for votes the column of each chosen label.
            name: What ``predict`` is to call them.
        """
        rows, adapted = self._new_rows(X), copy(self)
        adapted.raters_ = with_rater(self._known_raters(), rows, values, str(name))
        return adapted

    def _start_blend(self) -> None:
        """Begin a fit with an empty blend, and with no raters, as those rest on it."""
        self.blend_ = Blend(
            concept_vectors=self.concept_vectors,
            landmarks=self.landmarks,
            random_state=self.random_state,
        )
        self.raters_ = None

    def _fit_raters(
        self, X: Floats, crowd: Predictor, outputs: Floats, judgements: Judgements
    ) -> None:
        raters = fit_raters(X, self.blend_.space_, crowd, outputs, judgements, self.random_state)
        traits = chain(self.rounding_, raters.traits)
        self.raters_ = replace(raters, crowd=chain(self.rounding_, crowd), traits=traits)

    def _predict_for(self, X: ArrayLike, raters: str | Sequence[str] | None) -> Floats:
        rows = self._new_rows(X)
        return (self.predictor_ if raters is None else self._known_raters().only(raters))(rows)

    def _known_raters(self) -> Raters:
        if self.raters_ is None:
            raise InputError(
                "The model knows no raters. Train it on single judgements, and name the column "
                "that says who gave each with --rater."
            )
        return self.raters_
