"""What learning several qualities needs beyond learning one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Rankings, unjudged
from crowdfeel.errors import InputError, first_few
from crowdfeel.methods.prior import Descriptions
from crowdfeel.names import folded
from crowdfeel.predictors import Activation, Constant, Float32, Float64, Linear, Predictor, chain
from crowdfeel.ranking.base import Ranker
from crowdfeel.results import RESERVED_COLUMNS
from crowdfeel.vectors.batches import ENDS
from crowdfeel.vectors.examples import Examples

SCALE_ENDS = ("low", "high")


@dataclass(frozen=True)
class Rankers:
    """A fitted ranker for each quality, and the predictor of all their scores.

    Attributes:
        rankers: By the qualities' names. One whose items have no order has none.
    """

    rankers: dict[str, Ranker]
    predictor_: Predictor
    rounding_: Float32

    def as_predictor(self) -> Predictor:
        return self.predictor_

    def predict(self, X: Floats) -> Floats:
        """Return shape (rows, qualities)."""
        return self.predictor_(np.asarray(X))


def check_quality_names(qualities: Sequence[str]) -> None:
    """Refuse a quality whose column would be another's in some table of results."""
    further = {name + end for name in qualities for end in (*ENDS, "_disagreement")}
    if taken := [name for name in qualities if name in further or name in RESERVED_COLUMNS]:
        raise InputError(
            f"Each quality gets a column of its name, and results have {first_few(taken)} for "
            "another use. Rename that column or question in the file."
        )


def examples_of(examples: Examples, quality: str) -> Examples:
    """Return the items that were judged for one of several qualities, in the groups of all."""
    dataset = examples.dataset
    assert isinstance(dataset, Rankings)
    part = replace(examples, dataset=unjudged(dataset), known_groups=examples.groups)
    if len(rows := dataset.rows_of(quality)) < len(dataset):
        part = part.take(rows)
    return replace(part, dataset=dataset.only(quality))


def without_vectors(examples: Examples) -> Examples:
    """Return the same items, in a form whose parts are quick to take."""
    blank = examples.vectors[:, :0]
    return replace(examples, vectors=blank, known_groups=examples.groups, thumbnails=None)


def has_order(dataset: Rankings) -> bool:
    """Tell whether the judgements of one quality put any two items in order."""
    if dataset.pairs is not None:
        return len(dataset.pairs) > 0
    assert dataset.scores is not None
    return len(dataset) > 1 and bool(np.ptp(dataset.scores))


def one_answer(dataset: Rankings) -> Predictor:
    """Predict for a quality without an order: its one score, or NaN if it has none at all."""
    scores = np.zeros(1) if dataset.scores is None else dataset.scores
    return chain(Float64(), Constant(np.array([scores.mean() if len(scores) else np.nan])))


def from_0_to_1(predictor: Predictor, width: int) -> Predictor:
    """Cut scores off at the ends of a share, whatever the method knows of them."""
    half = Activation("relu"), Linear(-np.eye(width), np.ones(width))
    return chain(predictor, Float64(), *half, *half)


def descriptions_by_quality(
    descriptions: Descriptions | None, qualities: Sequence[str]
) -> dict[str, dict[str, Sequence[str]]]:
    """Part phrases whose keys are ``QUALITY.low``, ``QUALITY.high``, or ``QUALITY`` for the latter.

    With one quality, ``low`` and ``high`` do too.
    """
    keys = {end: (qualities[0], end) for end in SCALE_ENDS if len(qualities) == 1}
    keys |= {folded(f"{name}.{end}"): (name, end) for name in qualities for end in SCALE_ENDS}
    keys = {folded(name): (name, "high") for name in qualities} | keys
    found: dict[str, dict[str, Sequence[str]]] = {name: {} for name in qualities}
    for key, phrases in (descriptions or {}).items():
        if folded(key) not in keys:
            ends = [f"{name}.{end}" for name in qualities for end in SCALE_ENDS]
            raise InputError(
                f"There are descriptions of {key!r}, but what can be described is "
                f"{first_few(ends if len(qualities) > 1 else SCALE_ENDS, 20)}."
            )
        name, end = keys[folded(key)]
        listed = [phrases] if isinstance(phrases, str) else phrases
        found[name][end] = [*found[name].get(end, ()), *listed]
    return found
