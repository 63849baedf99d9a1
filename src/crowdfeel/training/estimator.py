"""The base of every estimator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, TypeVar, cast, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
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
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: Class) -> Class:
    """Turn a class's annotated attributes into a constructor that only stores them."""
    dataclass(kw_only=True, eq=False, repr=False)(cls)
    return cls


def runs_predictor(predict: Function) -> Function:
    """Mark a ``predict`` whose answers are those of ``predictor_``, which can so stand for it."""
    vars(predict)["runs_predictor"] = True
    return predict


@frozen
class OwnMethod(Predictor):
    """Stands for a user's or another library's code. It can be neither saved nor exported."""

    kind = "own method"

    predict: Callable[[Floats], Floats]
    outputs: int

    def forward(self, rows: Floats) -> Floats:
        return np.reshape(self.predict(rows), (len(rows), self.outputs))

    def width_after(self, width: int) -> int:
        return self.outputs


class _ClassName:
    """The name of a method that was given none."""

    def __get__(self, instance: object, owner: type) -> str:
        return owner.__name__


class Estimator(BaseEstimator):
    """A scikit-learn estimator whose ``fit`` ends in a predictor, which ``predict`` then runs.

    Attributes:
        predictor_: From rows to an array of shape (rows, outputs).
        raters_: The same for each known rater, where the method models any.
        rounding_: The predictor's first step, after which it sees rows as ``_fit`` did.
    """

    name = cast(str, _ClassName())
    """What ``--method`` calls it."""

    takes_privileged: ClassVar[bool] = False
    """Whether it learns from columns that are known at training time only."""

    _rules: ClassVar[dict[str, Rule]] = {"random_state": WHOLE | NONE}
    """What the parameters that a class adds may be."""

    predictor_: Predictor
    rounding_: Float32
    raters_ = cast("Raters | None", None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def get_settings(self) -> dict[str, Any]:
        """Return the parameters that a user's settings can reach."""
        return self.get_params()

    def take_settings(self, settings: Mapping[str, Any]) -> None:
        """Take those of the settings that are its own."""
        self.set_params(**{key: settings[key] for key in self.get_settings() if key in settings})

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
        if self._has_own_predict():
            return OwnMethod(self.predict, getattr(self, "n_labels_", 1))
        return self.predictor_

    def runs_own_code(self) -> bool:
        """Tell whether it predicts by code that no saved model can hold."""
        return self._has_own_predict()

    def _has_own_predict(self) -> bool:
        return not hasattr(self.predict, "runs_predictor")

    def _training_rows(self, X: ArrayLike) -> Floats:
        self.check_settings()
        rows = validate_data(self, X, dtype=FLOATS, ensure_all_finite=False)
        if len(rows) < 2:
            raise InputError("Learning takes at least 2 items, but got 1 sample.")
        self.rounding_ = fit_rounding(rows)
        if self.rounding_.shift is not None and self._has_own_predict():
            nearest = next(c for c in type(self).__mro__ if {"_fit", "predict"} & vars(c).keys())
            if "_fit" in vars(nearest):  # It must see rows as its predict will: not shifted.
                self.rounding_ = Float32()
                return rows
        return self.rounding_.forward(rows)

    def _end_in(self, predictor: Predictor | None) -> None:
        """Keep what ``_fit`` made of the rows that `_training_rows` gave it."""
        if not isinstance(predictor, Predictor):
            if self._has_own_predict():
                return
            raise InputError(
                f"{type(self).__name__}._fit returned no predictor. Return one, such as that of "
                "super()._fit, or write predict(X) too."
            )
        self.predictor_ = chain(self.rounding_, predictor)
        self.predictor_.width_after(self.n_features_in_)

    def _new_rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return validate_data(self, X, dtype=FLOATS, ensure_all_finite=False, reset=False)


def _missing_predictor(rows: Floats) -> Floats:
    raise InputError(
        "This method's _fit returned no predictor. Return one, such as that of super()._fit."
    )
