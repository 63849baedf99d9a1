"""The base of every neural method: a head and a loss, trained by the one loop."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, ClassVar, Generic, Protocol, Self, TypeVar, cast

import numpy as np
from sklearn.utils import gen_batches

from crowdfeel.arrays import Floats, Ints, Names
from crowdfeel.data.splits import group_codes, hold_out
from crowdfeel.errors import InputError
from crowdfeel.training.checks import (
    COUNT,
    FLAG,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    SHARE,
)
from crowdfeel.training.estimator import Estimator, parameters
from crowdfeel.training.operations import ROWS_AT_ONCE, Array, Dropout, Weights, no_dropout
from crowdfeel.training.scaler import Scaler
from crowdfeel.training.threads import torch_threads_for

if TYPE_CHECKING:
    from torch import Tensor

    from crowdfeel.training.loop import Run
    from crowdfeel.training.tuner import Tuner


class RowIndexed(Protocol):
    """What is known of the training rows, such as an array of votes."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Ints, /) -> Self: ...


Targets = TypeVar("Targets", bound=RowIndexed)


@parameters
class NeuralEstimator(Estimator, Generic[Targets]):
    """A subclass gives the head's weights, its forward pass and its loss.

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

    _needs_fitted_rows: ClassVar[bool] = False
    """Whether `_fit_head` must return the tuned vectors, which takes a pass over the pictures."""

    _tuner = cast("Tuner | None", None)

    @abstractmethod
    def _initial_weights(
        self, inputs: Floats, targets: Targets, groups: Ints, rng: np.random.Generator
    ) -> Weights:
        """Return float32 NumPy weights to start from, given the rows about to be trained on."""

    @abstractmethod
    def _forward(self, weights: Weights, inputs: Array, drop: Dropout) -> Array:
        """Return the outputs, rows first, for scaled inputs of NumPy or of torch."""

    @abstractmethod
    def _loss(
        self, weights: Weights, outputs: "Tensor", targets: Targets, rng: np.random.Generator
    ) -> "Tensor":
        """Return the loss of one batch."""

    @abstractmethod
    def _error(self, outputs: Floats, targets: Targets) -> float:
        """Return the validation error, or NaN where these rows cannot tell."""

    def _unscaled_inputs(self, X: Array) -> Array:
        """Return the columns that the head sees. Those added here follow a tuned backbone."""
        return X

    def _start_may_win(self) -> bool:
        """Say whether the initial weights are a fit of their own, which validation may prefer."""
        return True

    def _batches(self, targets: Targets, rng: np.random.Generator) -> Iterable[Ints]:
        """Return the rows of each step of one epoch."""
        steps = -(-len(targets) // self.batch_size)
        return np.array_split(rng.permutation(len(targets)), steps)

    def _optimizer_options(self, name: str, weight: Array) -> dict[str, float]:
        """Return Adam's settings for one weight."""
        decay = self.weight_decay if weight.ndim > 1 else 0.0
        return {"lr": self.learning_rate, "weight_decay": decay}

    @contextmanager
    def tuning(self, tuner: "Tuner") -> Iterator[None]:
        """Make `fit` train the backbone of ``tuner`` along with the head."""
        self._tuner = tuner
        try:
            yield
        finally:
            del self._tuner

    def _fit_head(self, X: Floats, targets: Targets, groups: Names | None) -> Floats:
        """Set ``scaler_``, ``weights_``, ``epochs_`` and ``history_``.

        Returns:
            ``X``, or after fine-tuning and with ``_needs_fitted_rows`` the tuned vectors.
        """
        rng = np.random.default_rng(self.random_state)
        codes = group_codes(groups, len(X))
        kept, held = hold_out(codes, self.validation_share, rng)
        if len(kept) == 0:
            raise InputError(f"validation_share={self.validation_share} leaves no row to train on.")
        if self._tuner:
            return self._tuner.fit(self, X, targets, codes, (kept, held), rng)
        self.scaler_ = Scaler().fit(self._unscaled_inputs(X))
        inputs = self._inputs(X)
        run = self._train(inputs, targets, codes, (kept, held), self.epochs, rng)
        self.epochs_, self.history_ = run.best_epoch, run.history
        if self.refit and len(held):
            everything = np.arange(len(X)), held[:0]
            run = self._train(inputs, targets, codes, everything, self.epochs_, rng)
        self.weights_ = run.weights
        return X

    def _train(
        self,
        inputs: Floats,
        targets: Targets,
        groups: Ints,
        split: tuple[Ints, Ints],
        epochs: int,
        rng: np.random.Generator,
    ) -> "Run":
        """Train a new head on scaled inputs that stay as they are."""
        from crowdfeel.training.loop import Loop
        from crowdfeel.training.rows import CachedRows

        initial = self._weights_to_start(inputs, targets, groups, split[0], rng)
        with torch_threads_for(sum(weight.size for weight in initial.values())):
            loop = Loop(self, initial, CachedRows(inputs), targets, split, rng)
            return loop.run(epochs, self._start_may_win())

    def _weights_to_start(
        self, inputs: Floats, targets: Targets, groups: Ints, kept: Ints, rng: np.random.Generator
    ) -> Weights:
        codes = np.unique(groups[kept], return_inverse=True)[1]
        return self._initial_weights(inputs[kept], targets[kept], codes, rng)

    def _inputs(self, X: Array) -> Array:
        return self.scaler_.transform(self._unscaled_inputs(X))

    def _outputs(self, rows: Floats) -> Floats:
        """Return the fitted head's outputs for checked rows."""
        return np.concatenate(
            [
                self._forward(self.weights_, self._inputs(rows[batch]), no_dropout)
                for batch in gen_batches(len(rows), ROWS_AT_ONCE)
            ]
        ).astype(float)
