"""The base of every estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import ClassVar, TypeVar, cast, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from crowdfeel.arrays import Floats
from crowdfeel.errors import InputError
from crowdfeel.predictors import Float32, Predictor, Raters, chain
from crowdfeel.predictors.base import frozen
from crowdfeel.training.checks import NONE, WHOLE, Rule, check_parameters
from crowdfeel.training.precision import fit_rounding

FLOATS = (np.float64, np.float32)
"""Rows keep either type, and any other becomes the first."""

Class = TypeVar("Class", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: Class) -> Class:
    """Turn a class's annotated attributes into a constructor that only stores them."""
    dataclass(kw_only=True, eq=False, repr=False)(cls)
    return cls


@frozen
class OwnMethod(Predictor):
    """Stands for a ``predict`` that a user wrote. It can be neither saved nor exported."""

    kind = "own method"

    predict: Callable[[Floats], Floats]
    outputs: int

    def forward(self, rows: Floats) -> Floats:
        return np.reshape(self.predict(rows), (len(rows), self.outputs))

    def width_after(self, width: int) -> int:
        return self.outputs


class Estimator(BaseEstimator):
    """A scikit-learn estimator whose ``fit`` ends in a predictor, which ``predict`` then runs.

    Attributes:
        predictor_: From rows to an array of shape (rows, outputs).
        raters_: The same for each known rater, where the method models any.
        rounding_: The predictor's first step, after which it sees rows as ``_fit`` did.
    """

    name: ClassVar[str]
    """What ``--method`` calls it."""

    takes_privileged: ClassVar[bool] = False
    """Whether it learns from columns that are known at training time only."""

    _rules: ClassVar[dict[str, Rule]] = {"random_state": WHOLE | NONE}
    """What the parameters that a class adds may be."""

    predictor_: Predictor
    rounding_: Float32
    raters_ = cast("Raters | None", None)

    def check_settings(self) -> None:
        """Raise `InputError` for a parameter that breaks the rule of its class or of a base."""
        own = self.get_params(deep=False)
        for cls in type(self).__mro__:
            rules = vars(cls).get("_rules", {})
            check_parameters(self, **{name: rules[name] for name in rules if name in own})

    def chosen_settings(self) -> dict[str, float]:
        """Return the numbers that ``fit`` settled on, by the names of their parameters."""
        found = {name: getattr(self, f"{name}_", None) for name in self.get_params(deep=False)}
        return {name: np.asarray(v).item() for name, v in found.items() if isinstance(v, Real)}

    def as_predictor(self) -> Predictor:
        """Return what ``predict`` runs, also where a subclass has written its own."""
        is_ours = self.predict.__module__.startswith("crowdfeel.")
        if is_ours and not isinstance(self.predictor_, OwnMethod):
            return self.predictor_
        return OwnMethod(self.predict, getattr(self, "n_labels_", 1))

    def _training_rows(self, X: ArrayLike) -> Floats:
        self.check_settings()
        rows = validate_data(self, X, dtype=FLOATS, ensure_all_finite=False)
        self.rounding_ = fit_rounding(rows)
        return self.rounding_.forward(rows)

    def _end_in(self, predictor: Predictor | None) -> None:
        """Keep what ``_fit`` made of the rows that `_training_rows` gave it."""
        if predictor is None:  # Then the subclass must have a predict of its own.
            self.predictor_ = OwnMethod(_missing_predictor, 1)
            return
        self.predictor_ = chain(self.rounding_, predictor)
        self.predictor_.width_after(self.n_features_in_)

    def _new_rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, ensure_all_finite=False, reset=False)


def _missing_predictor(rows: Floats) -> Floats:
    raise InputError(
        "This method's _fit returned no predictor. Return one, such as that of super()._fit."
    )
