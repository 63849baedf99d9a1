"""Where an evaluated model errs: by item, by label and by the size of its prediction."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Rankings, Votes
from crowdfeel.data.splits import group_codes
from crowdfeel.errors import InputError
from crowdfeel.metrics.distribution import kl
from crowdfeel.ranking.pools import centred

if TYPE_CHECKING:
    from crowdfeel.analysis.evaluate import Evaluation

MOST_BINS = 10
LEAST_IN_A_BIN = 10


def comparable_predictions(evaluation: "Evaluation") -> Floats:
    """Return the predictions, moved to each group's true level where only order inside counts."""
    if names := list(evaluation.qualities):
        raise InputError(f"This looks at one score. Give it evaluation.qualities[{names[0]!r}].")
    dataset, predictions = evaluation.dataset, evaluation.predictions
    if isinstance(dataset, Votes) or dataset.scores is None or not dataset.within_groups:
        return predictions
    groups = group_codes(dataset.groups, len(dataset))
    return dataset.scores + centred(predictions - dataset.scores, groups)


def item_errors(evaluation: "Evaluation") -> pd.DataFrame:
    """Return ``item`` and ``error``, best first, indexed by the row in the evaluation's data set.

    The error is KL for votes and the absolute gap for scores. With pairs alone it is the share of
    an item's ``pairs`` that are in the wrong order, and items without a pair are left out.
    """
    dataset, predictions = evaluation.dataset, comparable_predictions(evaluation)
    table = pd.DataFrame({"item": dataset.items})
    if isinstance(dataset, Votes):
        table["error"] = kl(dataset.shares, predictions)
    elif dataset.scores is not None:
        table["error"] = np.abs(predictions - dataset.scores)
    else:
        assert dataset.pairs is not None
        wrong = pd.Series(1 - _rightness(_gaps(dataset, predictions)).repeat(2))
        by_item = wrong.groupby(dataset.pairs.ravel()).agg(error="mean", pairs="size")
        table = table.join(by_item, how="inner")
        # Among equal shares, the item with more pairs is the clearer case.
        table = table.loc[((table["error"] - 0.5) * table["pairs"]).sort_values().index]
    return table.sort_values("error", kind="stable")


def label_errors(evaluation: "Evaluation") -> pd.DataFrame:
    """Return each label's mean share, and the mean absolute error of the model and baselines."""
    dataset, predictions = evaluation.dataset, evaluation.predictions
    if not isinstance(dataset, Votes):
        raise InputError("This model is a ranker, so it has no labels.")
    truth, usual = dataset.shares, evaluation.model.prior.mean[None]
    columns = {
        "true": truth,
        "predicted": predictions,
        "error": np.abs(predictions - truth),
        "baseline_error": np.abs(usual - truth),
        "constant_error": np.abs(truth.mean(axis=0) - truth),
    }
    means = {name: values.mean(axis=0) for name, values in columns.items()}
    return pd.DataFrame(means, index=list(dataset.labels))


def calibration(evaluation: "Evaluation") -> pd.DataFrame:
    """Return the mean ``predicted`` and ``true`` value and the ``count``, in bins of the former.

    With pairs alone, ``predicted`` is the gap between two scores and ``true`` is the share of such
    pairs that are in the right order.
    """
    dataset, predicted = evaluation.dataset, comparable_predictions(evaluation)
    if isinstance(dataset, Votes):
        true = dataset.shares
    elif dataset.scores is not None:
        true = dataset.scores
    else:
        gaps = _gaps(dataset, predicted)
        predicted, true = np.abs(gaps), _rightness(gaps)
    points = pd.DataFrame({"predicted": predicted.ravel(), "true": true.ravel()})
    count = int(np.clip(len(points) // LEAST_IN_A_BIN, 1, MOST_BINS))
    steps = np.linspace(0, 1, count + 1)[1:-1]
    if isinstance(dataset, Votes):
        # Most shares are near zero, so bins of one size would leave the large ones unchecked.
        steps = 1 - (1 - steps) ** 2
    edges = points["predicted"].quantile(steps).to_numpy()
    bins = points.groupby(np.searchsorted(edges, points["predicted"]))
    return bins.mean().assign(count=bins.size()).reset_index(drop=True)


def _gaps(dataset: Rankings, predictions: Floats) -> Floats:
    assert dataset.pairs is not None
    return predictions[dataset.pairs[:, 0]] - predictions[dataset.pairs[:, 1]]


def _rightness(gaps: Floats) -> Floats:
    """1 for the right order, 0 for the wrong one, and a half for equal scores."""
    return (np.sign(gaps) + 1) / 2
