"""What the loop needs of a neural method: a network, a loss, and the settings of a run."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, Protocol, Self, TypeAlias, TypeVar

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.predictors.base import Predictor, frozen
from crowdfeel.predictors.operations import Array
from crowdfeel.training.checks import COUNT, FLAG, NONE, NOT_NEGATIVE, POSITIVE, SHARE
from crowdfeel.training.estimator import Estimator, parameters

if TYPE_CHECKING:
    from torch import Tensor

Weights: TypeAlias = dict[str, Array]
Drop: TypeAlias = Callable[[Array, float], Array] | None
"""Zeroes a share of an array's values. There is none but in training."""


@frozen
class Dropout(Predictor):
    kind = "dropout"

    drop: Callable[[Array, float], Array]
    share: float

    def forward(self, rows: Array) -> Array:
        return self.drop(rows, self.share)


def dropout(drop: Drop, share: float) -> Dropout | None:
    """Return a step for `chain`, which a network has in training only."""
    return drop and Dropout(drop, share)


def xavier(rng: np.random.Generator, *shape: int) -> Array:
    """Draw Glorot-uniform weights whose last two axes are the inputs and the outputs."""
    bound = np.sqrt(6 / max(shape[-2] + shape[-1], 1))
    return (2 * rng.random(shape, dtype=np.float32) - 1) * np.float32(bound)


class RowIndexed(Protocol):
    """What is known of the training rows, such as an array of votes."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Ints, /) -> Self: ...


Targets = TypeVar("Targets", bound=RowIndexed)


@parameters
class Trainable(Estimator, Generic[Targets]):
    """A subclass gives the network and its loss.

    Parameters:
        epochs: The most passes over the training rows.
        batch_size: Rows per step.
        learning_rate: Adam's step size.
        weight_decay: The pull of each matrix toward zero.
        decoupled_decay: Decay as AdamW does. Otherwise add it to the gradient, as Adam does.
        decay_every: Cut the learning rate to a tenth after this many epochs, again and again.
        averaging: Predict with a running mean of the weights over about this many epochs.
        validation_share: The share of the rows, in whole groups, that decides when to stop.
        patience: Stop after this many epochs with no better validation error.
        refit: Then train afresh on all rows, for the number of epochs that did best.
        random_state: The seed.
    """

    _rules: ClassVar = {
        "epochs": COUNT,
        "batch_size": COUNT,
        "learning_rate": POSITIVE,
        "weight_decay": NOT_NEGATIVE,
        "decoupled_decay": FLAG,
        "decay_every": COUNT | NONE,
        "averaging": NOT_NEGATIVE,
        "validation_share": SHARE,
        "patience": COUNT,
        "refit": FLAG,
    }

    epochs: int = 100
    batch_size: int = 64
    learning_rate: float = 1e-3
    weight_decay: float = 0.0
    decoupled_decay: bool = True
    decay_every: int | None = None
    averaging: float = 0.0
    validation_share: float = 0.1
    patience: int = 15
    refit: bool = False
    random_state: int | None = 0

    @abstractmethod
    def _network(self, weights: Weights, drop: Drop) -> Predictor:
        """Return the predictor of scaled inputs that has these weights, of NumPy or of torch."""

    @abstractmethod
    def _loss(
        self, weights: Weights, outputs: "Tensor", targets: Targets, rng: np.random.Generator
    ) -> "Tensor":
        """Return the loss of one batch."""

    @abstractmethod
    def _error(self, outputs: Floats, targets: Targets) -> float:
        """Return the validation error, or NaN where these rows cannot tell."""

    def _forward(self, weights: Weights, inputs: Array, drop: Drop) -> Array:
        """Return the outputs in the form that `_loss` and `_error` take."""
        return self._network(weights, drop).forward(inputs)

    def _batches(self, targets: Targets, rng: np.random.Generator) -> Iterable[Ints]:
        """Return the rows of each step of one epoch."""
        steps = -(-len(targets) // self.batch_size)
        return np.array_split(rng.permutation(len(targets)), steps)

    def _batch_targets(
        self, targets: Targets, batches: Sequence[Ints], rng: np.random.Generator
    ) -> Iterable[Targets]:
        """Return what each step learns from: by default, all that is known of its rows."""
        return (targets[rows] for rows in batches)

    def _optimizer_options(self, name: str, weight: Array) -> dict[str, float]:
        """Return Adam's settings for one weight."""
        decay = self.weight_decay if weight.ndim > 1 else 0.0
        return {"lr": self.learning_rate, "weight_decay": decay}
