"""Fits a regressor or classifier of scikit-learn's kind, which knows nothing of groups or votes."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import FitFailedWarning
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.validation import has_fit_parameter

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.splits import Split, group_codes, inner_splits
from crowdfeel.errors import InputError, NotApplicableError, first_line
from crowdfeel.training.estimator import Estimator, parameters

MOST_REPEATS = 20
"""How many rows stand for one item's votes, where a classifier takes no weights."""

NEXT_TO_NO_WEIGHT = 1e-6


@dataclass(frozen=True)
class Fitted:
    """A fitted copy of the user's estimator.

    Attributes:
        names: The columns' names, if it selects columns.
        fill: What stands for each column's missing values, unless it takes them as they are.
    """

    model: Any
    names: tuple[str, ...] | None
    fill: Floats | None = None

    def table(self, X: Floats) -> Any:
        rows = np.where(np.isfinite(X), X, np.nan if self.fill is None else self.fill)
        return rows if self.names is None else pd.DataFrame(rows, columns=self.names)

    def first_of(self, *methods: str) -> str:
        """Return the first of these methods that the model has, or else ``predict``."""
        return next((method for method in methods if hasattr(self.model, method)), "predict")

    def answer(self, X: Floats, method: str = "predict") -> Floats:
        with _blamed_on(self.model):
            values = np.asarray(getattr(self.model, method)(self.table(X)), dtype=float)
            if not np.isfinite(values).all():
                raise ValueError("Some of its predictions are no finite numbers")
        return values.reshape(len(X), -1)


@parameters
class External(Estimator):
    """The base of the two methods that stand for an estimator from another library.

    Parameters:
        model: That estimator, which is never changed.
        feature_names: For a `ColumnTransformer` in it to select by.
        random_state: The seed of the inner folds, and of each part of ``model`` that has none.
    """

    model: Any
    feature_names: tuple[str, ...] | None = None
    random_state: int | None = 0

    @property
    def name(self) -> str:  # type: ignore[override]
        return name_of(self.model)

    def get_settings(self) -> dict[str, Any]:
        return self.model.get_params()

    def take_settings(self, settings: Mapping[str, Any]) -> None:
        self.model.set_params(
            **{key: settings[key] for key in self.get_settings() if key in settings}
        )

    def runs_own_code(self) -> bool:
        return True

    def _classifies(self) -> bool:
        """Tell a classifier from a regressor, and refuse what is neither."""
        last, kind = last_step(self.model), None
        with suppress(AttributeError):  # It need not inherit from scikit-learn.
            kind = get_tags(last).estimator_type
        if kind is None and hasattr(last, "predict"):
            kind = "classifier" if hasattr(last, "predict_proba") else "regressor"
        if kind not in ("classifier", "regressor"):
            raise NotApplicableError(f"{self.name} is neither a regressor nor a classifier.")
        return kind == "classifier"

    def _fit_values(self, X: Floats, y: Floats, groups: Ints) -> Fitted:
        """Fit a regressor on one row for each item."""
        return self._fit_copy(X, y, np.arange(len(X))[:, None], groups)

    def _fit_classes(self, X: Floats, counts: Floats, items: Ints, groups: Ints) -> Fitted:
        """Fit a classifier on how often each row was given each class, by weights or by repeats.

        Args:
            items: For each row, the one or two items that it is of.
            groups: Each item's group.
        """
        rng, keyword = np.random.default_rng(self.random_state), _weight_keyword(self.model)
        counts = counts.astype(float) if keyword else _whole_votes(counts, rng)
        needs_a_row: list[Ints] = [np.arange(len(X))]
        for owner in _fold_owners(self.model):
            needs_a_row += [test for _, test in self._folds(owner, items, groups)]
        for rows in needs_a_row:  # Classifiers and their scorers fail on a fold that lacks a class.
            counts[rows[0], ~counts[rows].any(axis=0)] = NEXT_TO_NO_WEIGHT if keyword else 1
        rows, classes = np.nonzero(counts)
        weights = counts[rows, classes]
        if keyword:
            return self._fit_copy(X[rows], classes, items[rows], groups, **{keyword: weights})
        # An item's votes are shuffled, or ties among neighbours would go to the first class.
        votes = rng.permutation(np.arange(len(rows)).repeat(weights.astype(int)))
        votes = votes[rows[votes].argsort(kind="stable")]
        return self._fit_copy(X[rows[votes]], classes[votes], items[rows[votes]], groups)

    def _fit_copy(self, X: Floats, y: Any, items: Ints, groups: Ints, **weights: Floats) -> Fitted:
        model = clone(self.model)
        parts = {"": model, **model.get_params()}
        unseeded = [k for k, v in parts.items() if k.endswith("random_state") and v is None]
        model.set_params(**dict.fromkeys(unseeded, self.random_state))
        independent = items.shape[1] == 1 and len(np.unique(groups[items])) == len(X)
        for owner in _fold_owners(model):
            if not (independent and isinstance(owner.cv, Integral | None)):
                owner.set_params(cv=self._folds(owner, items, groups))
        # Otherwise it gets arrays, as the libraries of boosted trees refuse many names.
        selects = any(isinstance(part, ColumnTransformer) for part in parts.values())
        as_given = Fitted(model, self.feature_names if selects else None)
        medians = pd.DataFrame(np.where(np.isfinite(X), X, np.nan)).median().fillna(0)
        filled = replace(as_given, fill=medians.to_numpy(X.dtype))

        def fit(form: Fitted) -> Fitted:
            with _blamed_on(model), config_context(enable_metadata_routing=False):
                (copy := clone(model)).fit(form.table(X), y, **weights)
            return replace(form, model=copy)

        # The tags of a pipeline or a search do not tell whether it takes NaN, so it is tried.
        if np.isfinite(X).all():
            fitted = fit(as_given)
        else:
            try:
                with warnings.catch_warnings(record=True) as caught:
                    # A search only warns if some of its fits fail.
                    warnings.simplefilter("error", FitFailedWarning)
                    fitted = fit(as_given)
            except InputError:
                return fit(filled)
            for warning in caught:  # Those of a try that failed would only mislead.
                warnings.warn(warning.message, stacklevel=1)
        try:
            fitted.answer(np.full_like(X[:1], np.nan))
        except InputError:
            return replace(filled, model=fitted.model)
        return fitted

    def _folds(self, owner: Any, items: Ints, groups: Ints) -> list[Split]:
        """Return as many folds of the rows as ``owner`` asks for, which part no item or group."""
        count = owner.cv if isinstance(owner.cv, Integral) else getattr(owner.cv, "n_splits", 5)
        rng, folds = np.random.default_rng(self.random_state), []
        for _, held in inner_splits(group_codes(groups, len(groups)), rng, int(count)):
            is_held = np.isin(items, held)
            # A search is tested on pairs of two unseen items. A stack must predict every row once.
            tested = is_held.all(axis=1) if hasattr(owner, "scoring") else is_held[:, 0]
            folds.append((np.flatnonzero(~is_held.any(axis=1)), np.flatnonzero(tested)))
        return [(kept, held) for kept, held in folds if len(kept) and len(held)]


def name_of(model: Any) -> str:
    """Name an estimator by its classes: ``GridSearchCV(StandardScaler + Ridge)``."""
    if isinstance(model, Pipeline):
        return " + ".join(name_of(step) for _, step in model.steps if hasattr(step, "fit"))
    inner = getattr(model, "estimator", None)
    return type(model).__name__ + (f"({name_of(inner)})" if _is_search(model) else "")


def last_step(model: Any) -> Any:
    """Return the estimator that gives the answers of a pipeline or a search."""
    if isinstance(model, Pipeline):
        return last_step(model.steps[-1][1])
    return last_step(model.estimator) if _is_search(model) else model


def _is_search(model: Any) -> bool:
    return all(hasattr(model, name) for name in ("estimator", "cv", "refit"))


def _fold_owners(model: Any) -> list[Any]:
    """Return the parts that make folds of the rows, but none inside another, which sees fewer."""
    parts = {"": model, **{f"{key}__": part for key, part in model.get_params().items()}}
    keys = [key for key in parts if f"{key}cv__" in parts and parts[f"{key}cv__"] != "prefit"]
    return [parts[key] for key in keys if sum(map(key.startswith, keys)) == 1]


def _weight_keyword(model: Any) -> str | None:
    """Return the argument by which weights reach all that learns or scores, if there is one."""
    if isinstance(model, Pipeline):
        step, last = model.steps[-1]
        keyword = _weight_keyword(last)
        return keyword and f"{step}__{keyword}"
    learners = [part for part in model.get_params().values() if hasattr(part, "predict")]
    learners += [] if _is_search(model) else [model]
    takes_them = all(has_fit_parameter(learner, "sample_weight") for learner in learners)
    return "sample_weight" if takes_them else None


def _whole_votes(counts: Floats, rng: np.random.Generator) -> Floats:
    """Return small counts as they are, and otherwise a few votes that are right on average."""
    totals = counts.sum(axis=1, keepdims=True)
    if totals.max() <= MOST_REPEATS and np.allclose(counts, counts.round()):
        return counts.round().astype(float)
    ends = np.floor(MOST_REPEATS * (counts / totals).cumsum(axis=1) + rng.random(totals.shape))
    return np.diff(ends, axis=1, prepend=0)


@contextmanager
def _blamed_on(model: Any) -> Iterator[None]:
    """Make any failure of another library's code one that a comparison reports and survives."""
    try:
        yield
    except Exception as error:
        # A search's message quotes tracebacks, whose one line without indent is the cause.
        quoted = re.search(r"^Traceback.*\n(?: .*\n)+(.+)", str(error), re.MULTILINE)
        cause = first_line(ValueError(quoted[1].partition(": ")[2]) if quoted else error)
        raise InputError(f"{name_of(model)} failed on this data: {cause}.") from error
