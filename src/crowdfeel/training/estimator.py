"""The base of every estimator."""

from dataclasses import dataclass
from typing import ClassVar, TypeVar, cast, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from crowdfeel.arrays import Floats
from crowdfeel.training.checks import NONE, WHOLE, Rule, check_parameters
from crowdfeel.training.precision import as_float32, fit_shift

FLOATS = (np.float64, np.float32)
"""Rows keep either type, and any other becomes the first."""

Class = TypeVar("Class", bound=type)


@dataclass_transform(kw_only_default=True, eq_default=False)
def parameters(cls: Class) -> Class:
    """Turn a class's annotated attributes into a constructor that only stores them."""
    dataclass(kw_only=True, eq=False, repr=False)(cls)
    return cls


class Estimator(BaseEstimator):
    """A scikit-learn estimator that can be saved without pickle.

    Its parameters and its learned state, the attributes that end in ``_``, may hold only None,
    numbers, text, NumPy arrays, other estimators, and lists or text-keyed dicts of these.
    """

    name: ClassVar[str]
    """What ``--method`` calls it."""

    takes_privileged: ClassVar[bool] = False
    """Whether it learns from columns that are known at training time only."""

    _rules: ClassVar[dict[str, Rule]] = {"random_state": WHOLE | NONE}
    """What the parameters that a class adds may be."""

    shift_ = cast("Floats | None", None)
    """See `fit_shift`."""

    def check_settings(self) -> None:
        """Raise `InputError` for a parameter that breaks the rule of its class or of a base."""
        own = self.get_params(deep=False)
        for cls in type(self).__mro__:
            rules = vars(cls).get("_rules", {})
            check_parameters(self, **{name: rules[name] for name in rules if name in own})

    def _training_rows(self, X: ArrayLike) -> Floats:
        self.check_settings()
        rows = validate_data(self, X, dtype=FLOATS, ensure_all_finite=False)
        self.shift_ = fit_shift(rows)
        return as_float32(rows, self.shift_)

    def _new_rows(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        rows = validate_data(self, X, dtype=FLOATS, ensure_all_finite=False, reset=False)
        return as_float32(rows, self.shift_)
