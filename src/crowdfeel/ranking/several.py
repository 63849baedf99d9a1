"""Several qualities of the same items, with a ranker for each."""

from collections.abc import Mapping, Sequence
from typing import Any

from crowdfeel.arrays import Floats, Ints
from crowdfeel.predictors import Join, Predictor
from crowdfeel.ranking.base import Ranker


def fit_together(
    rankers: Sequence[Ranker],
    X: Floats,
    rows: Sequence[Ints],
    judgements: Sequence[Mapping[str, Any]],
) -> Predictor:
    """Fit each ranker in place, and return the predictor of all their scores.

    Args:
        rows: For each ranker, the rows of ``X`` that were judged for its quality.
        judgements: For each ranker, the other arguments of its ``fit``, for those rows.
    """
    for ranker, own, known in zip(rankers, rows, judgements, strict=True):
        ranker.fit(X[own], **known)
    return Join(tuple(ranker.as_predictor() for ranker in rankers))
