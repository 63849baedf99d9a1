"""From a method's name to its estimator."""

from collections.abc import Iterator
from typing import TypeAlias

from sklearn.base import BaseEstimator, clone

from crowdfeel import distribution, ranking
from crowdfeel.data.dataset import Judged, Votes
from crowdfeel.distribution.base import DistributionEstimator
from crowdfeel.distribution.external import ExternalDistribution
from crowdfeel.errors import InputError
from crowdfeel.ranking.base import Ranker
from crowdfeel.ranking.external import ExternalRanker
from crowdfeel.training.estimator import Estimator

Method: TypeAlias = str | BaseEstimator


def estimator_of(method: Method, dataset: Judged, seed: int = 0) -> Estimator:
    """Return a new estimator of this name, or a copy of the user's own, fit for this data set."""
    if isinstance(method, str):
        return find_method(method, dataset)()
    kind = DistributionEstimator if isinstance(dataset, Votes) else Ranker
    if isinstance(method, kind):
        return clone(method)
    if isinstance(method, type):
        raise InputError(f"Expected an estimator, but got a class. Write {method.__name__}().")
    if isinstance(method, Estimator) or not hasattr(method, "get_params"):
        raise InputError(
            f"Expected a method's name or a {kind.__name__}, or a scikit-learn regressor or "
            f"classifier, but got {method!r}."
        )
    names = None if dataset.features is None else tuple(dataset.features.columns)
    given = {"model": clone(method), "feature_names": names, "random_state": seed}
    if isinstance(dataset, Votes):
        return ExternalDistribution(**given)
    return ExternalRanker(**given, within_groups=dataset.within_groups)


def find_method(name: str, dataset: Judged) -> type[Estimator]:
    """Return the estimator that learns from this kind of judgement under this name."""
    votes = isinstance(dataset, Votes)
    for method in _estimators_of(dataset):
        if method.name == name.strip().lower():
            return method
    names = ", ".join(method_names(dataset))
    hint = "A ranker needs --score or --pairs." if votes else "Votes take no --score or --pairs."
    kind = "votes" if votes else "rankings"
    raise InputError(f"There is no method {name!r} for {kind}. Choose from {names}. {hint}")


def method_names(dataset: Judged) -> list[str]:
    return sorted(method.name for method in _estimators_of(dataset))


def _estimators_of(dataset: Judged) -> Iterator[type[Estimator]]:
    """Yield the estimators that a package lists, importing each only when it is reached."""
    package = distribution if isinstance(dataset, Votes) else ranking
    for name in package.__all__:
        if name[0].isupper():
            yield getattr(package, name)
