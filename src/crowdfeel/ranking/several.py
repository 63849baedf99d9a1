"""Several qualities of the same items, with a ranker for each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.predictors import Chain, Columns, Join, Linear, Predictor, Sum, chain
from crowdfeel.ranking.auto import AutoRanker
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
    if {type(ranker) for ranker in rankers} == {AutoRanker}:
        AutoRanker.fit_several(cast(Sequence[AutoRanker], rankers), X, rows, judgements)
        return _merged([ranker.predictor_ for ranker in rankers])
    for ranker, own, known in zip(rankers, rows, judgements, strict=True):
        ranker.fit(X[own], **known)
    return Join(tuple(ranker.as_predictor() for ranker in rankers))


def _merged(predictors: Sequence[Any]) -> Predictor:
    """Put the predictors of `auto` side by side, with each basis that they share run once.

    Each rounds the rows, makes them double, adds up terms that end in a line, and bends the sum.
    No two terms of one ranker have the same basis.
    """
    lines: dict[tuple[Predictor, ...], dict[int, Linear]] = defaultdict(dict)
    bends = []
    for place, predictor in enumerate(predictors):
        rounding, doubling, total, *bend = predictor.parts
        for term in total.parts:
            lines[term.parts[:-1]][place] = term.parts[-1]
        bends.append(chain(Columns(place, place + 1), *bend))
    terms = []
    for basis, own in lines.items():
        stacked = np.zeros((next(iter(own.values())).sizes["inputs"] + 1, len(predictors)))
        for place, line in own.items():
            stacked[:, place] = np.append(line.weights, 0 if line.bias is None else line.bias)
        terms.append(Chain((*basis, Linear.of(stacked))))
    return chain(rounding, doubling, Sum(tuple(terms)), Join(tuple(bends)))
