"""The base of every neural method: a head and a loss, trained by the one loop."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, cast

import numpy as np

from crowdfeel.arrays import Floats, Ints, Names
from crowdfeel.data.splits import group_codes, hold_out
from crowdfeel.errors import InputError
from crowdfeel.predictors import Float64, Predictor, chain
from crowdfeel.training.estimator import parameters
from crowdfeel.training.scaler import robust_scaler
from crowdfeel.training.threads import torch_threads_for
from crowdfeel.training.trainable import Targets, Trainable, Weights

if TYPE_CHECKING:
    from crowdfeel.training.loop import Run


class Tunes(Protocol):
    """Does the work of `NeuralEstimator._fit_head`, and trains a backbone too."""

    def fit(
        self,
        head: Any,
        X: Floats,
        targets: Any,
        groups: Ints,
        split: tuple[Ints, Ints],
        rng: np.random.Generator,
    ) -> Floats: ...


@parameters
class NeuralEstimator(Trainable[Targets]):
    """A subclass gives the weights to start from, beside what `Trainable` asks for."""

    _needs_fitted_rows: ClassVar[bool] = False
    """Whether `_fit_head` must return the tuned vectors, which takes a pass over the pictures."""

    _tuner = cast("Tunes | None", None)

    @abstractmethod
    def _initial_weights(
        self, inputs: Floats, targets: Targets, groups: Ints, rng: np.random.Generator
    ) -> Weights:
        """Return float32 NumPy weights to start from, given the rows about to be trained on."""

    def _columns(self) -> Predictor:
        """Return what makes the head's columns. Those added here follow a tuned backbone."""
        return chain()

    def _start_may_win(self) -> bool:
        """Say whether the initial weights are a fit of their own, which validation may prefer."""
        return True

    @contextmanager
    def tuning(self, tuner: Tunes) -> Iterator[None]:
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
        self.scaler_ = robust_scaler(self._columns()(X))
        inputs = self._inputs()(X)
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

    def _inputs(self) -> Predictor:
        return chain(self._columns(), self.scaler_)

    def _fitted_network(self) -> Predictor:
        """Return the predictor of the network's scores, from the rows that `_fit_head` got."""
        # In single precision, a row's answer would depend on its place in the batch.
        return chain(self._inputs(), Float64(), self._network(self.weights_, None))
