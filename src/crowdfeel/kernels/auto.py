"""What the default methods for votes and for order share."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import ClassVar, Self

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judgements
from crowdfeel.errors import InputError
from crowdfeel.kernels.blend import Blend, Blender
from crowdfeel.kernels.raters import fit_raters
from crowdfeel.kernels.tastes import with_rater
from crowdfeel.kernels.weighing import Outline
from crowdfeel.predictors import Predictor, Raters, chain
from crowdfeel.training.checks import COUNT, NONE
from crowdfeel.training.estimator import Estimator, parameters
from crowdfeel.views import View


@parameters
class Auto(Estimator):
    """A text prior, a blend of models on top of it, and each known rater's tastes.

    It needs no tuning. docs/auto.md describes the method.

    Parameters:
        label_vectors: The text vector of each label, or of a scale's low end and its high end.
        phrase_vectors: For each of those, the vectors of its phrases, which are then preferred.
        concept_vectors: Text vectors of things that stir feelings, to compare images by.
        views: What the columns of a row are, if they are more than one pooled vector.
        landmarks: The most training rows that the kernel keeps. By default all up to 1,024, and
            beyond that a multiple of the root of their number.
        random_state: The seed of the inner folds and the landmarks.
    """

    name = "auto"
    _rules: ClassVar = {"landmarks": COUNT | NONE}

    label_vectors: Floats | None = None
    phrase_vectors: Sequence[Floats] | None = None
    concept_vectors: Floats | None = None
    views: Sequence[View] | None = None
    landmarks: int | None = None
    random_state: int | None = 0

    @property
    def rater_names_(self) -> list[str]:
        """The raters that ``predict`` can answer for. There are none unless ``fit`` got some."""
        check_is_fitted(self)
        return [] if self.raters_ is None else list(self.raters_.names)

    def chosen_settings(self) -> dict[str, float]:
        """Return the weight of the text prior, and each view's share of the distance."""
        return {"text_weight": float(self.text_weight_)} | self.view_shares_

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

    def _blender(self, X: Floats, groups: Ints, outlines: Sequence[Outline]) -> Blender:
        return Blender(
            X,
            groups,
            outlines,
            views=self.views,
            concept_vectors=self.concept_vectors,
            most_landmarks=self.landmarks,
            seed=self.random_state,
        )

    def _keep(self, blender: Blender, blend: Blend, text_weight: float) -> None:
        """Note what was chosen, and forget any raters, as those rest on it."""
        self.blend_, self.text_weight_ = blend, text_weight
        self.view_shares_, self.raters_ = blender.view_shares, None

    def _fit_raters(
        self, X: Floats, traits: Predictor, crowd: Predictor, outputs: Floats, known: Judgements
    ) -> None:
        raters = fit_raters(X, traits, crowd, outputs, known, self.random_state)
        traits = chain(self.rounding_, traits)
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
