"""The one torch loop."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from crowdfeel.arrays import Ints
from crowdfeel.errors import InputError
from crowdfeel.progress import log, track
from crowdfeel.training.head import Head
from crowdfeel.training.rows import Rows
from crowdfeel.training.trainable import Trainable, Weights

if TYPE_CHECKING:
    from crowdfeel.training.checkpoint import Checkpoint, State

ROWS_AT_ONCE = 1024


class DivergenceError(InputError):
    """Training ran off to values that are not finite."""


@dataclass
class Progress:
    """How far a run has come.

    Attributes:
        epoch: The number of finished epochs.
        batches: Those of the epoch under way, as places among the kept rows.
        losses: One for each of these batches that has been trained on.
    """

    epoch: int = 0
    batches: list[list[int]] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    best_epoch: int = 0
    best_error: float = np.nan
    history: dict[str, list[float]] = field(default_factory=lambda: {"loss": [], "validation": []})


@dataclass(frozen=True)
class Run:
    weights: Weights
    best_epoch: int
    history: dict[str, list[float]]


class Loop:
    """Trains on the ``kept`` rows, and ends with the weights that did best on the ``held`` ones.

    Args:
        estimator: Gives the head's forward pass and loss, and the settings of the run.
        initial: The head's weights to start from.
        rows: Cached vectors, or a backbone that is trained too.
    """

    def __init__(
        self,
        estimator: Trainable,
        initial: Weights,
        rows: Rows,
        targets: Any,
        split: tuple[Ints, Ints],
        rng: np.random.Generator,
    ) -> None:
        self.estimator, self.rows, self.rng = estimator, rows, rng
        self.kept, self.held = split
        self.kept_targets, self.held_targets = targets[self.kept], targets[self.held]
        self.head = Head(estimator, initial, rng).to(rows.device)
        adam = torch.optim.AdamW if estimator.decoupled_decay else torch.optim.Adam
        groups = self.head.parameter_groups() + rows.parameter_groups()
        self.rates = [group["lr"] for group in groups]
        self.optimizer = rows.prepare(_without_capture_check(adam(groups, fused=True)))
        self.result = torch.nn.ModuleDict({"head": self.head.average, "rows": rows})
        self.progress = Progress()
        self.best: dict[str, Tensor] = {}

    def run(self, epochs: int, start_may_win: bool, checkpoint: "Checkpoint | None" = None) -> Run:
        """Train for up to ``epochs``, going on from ``checkpoint`` if it holds anything.

        Args:
            start_may_win: Let the initial weights compete. Random ones could win by luck.
        """
        if checkpoint and (state := checkpoint.load()):
            self._restore(state)
        elif start_may_win:
            self._judge()
        progress = self.progress
        for _ in track(range(progress.epoch, epochs), f"Training {self.estimator.name}"):
            self._train_epoch(epochs, checkpoint)
            if len(self.held) or progress.epoch == epochs:
                self.rows.settle(self.kept)
            error = self._judge()
            progress.history["validation"].append(error)
            self.rows.report(progress.epoch, progress.history["loss"][-1], error)
            if progress.epoch - progress.best_epoch >= self.estimator.patience:
                break
        if self.best:
            self.result.load_state_dict(self.best)
        for weight in self.result.parameters():
            self._check_finite(weight)
        return Run(self.head.arrays(), progress.best_epoch, progress.history)

    def _train_epoch(self, epochs: int, checkpoint: "Checkpoint | None") -> None:
        progress = self.progress
        if not progress.batches:
            drawn = self.estimator._batches(self.kept_targets, self.rng)
            progress.batches = [batch.tolist() for batch in drawn]
        steps = len(progress.batches)
        batches = [np.array(batch, dtype=int) for batch in progress.batches[len(progress.losses) :]]
        stream = self.rows.stream([self.kept[batch] for batch in batches], progress.epoch)
        self.head.train()
        lessons = self.estimator._batch_targets(self.kept_targets, batches, self.rng)
        for inputs, targets in zip(stream, lessons, strict=True):
            self._set_rates((progress.epoch + (len(progress.losses) + 0.5) / steps) / epochs)
            progress.losses.append(self._step(inputs, targets))
            self.head.update_average(steps)
            if checkpoint:
                checkpoint.save_if_due(self._state)
        progress.history["loss"].append(float(np.mean(progress.losses)))
        progress.epoch, progress.batches, progress.losses = progress.epoch + 1, [], []

    def _set_rates(self, done: float) -> None:
        every = self.estimator.decay_every
        factor = 0.1 ** (self.progress.epoch // every) if every else self.rows.rate_factor(done)
        for group, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
            group["lr"] = rate * factor

    def _step(self, inputs: Tensor, targets: Any) -> float:
        outputs = self.head(inputs)
        self._check_finite(outputs)
        loss = self.estimator._loss(self.head.weights, outputs, targets, self.rng)
        self._check_finite(loss)
        self.rows.backward(loss, self.head)
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    def _check_finite(self, values: Tensor) -> None:
        if not values.isfinite().all():
            raise DivergenceError(
                f"Training {self.estimator.name} diverged: its numbers are no longer finite. "
                f"Use --set to lower {self.rows.rate_settings}."
            )

    @torch.no_grad()
    def _judge(self) -> float:
        """Return the validation error, and remember the weights if they are the best so far."""
        progress, error = self.progress, np.nan
        if len(self.held):
            self.head.eval()
            outputs = torch.cat([*map(self.head, self.rows.read(self.held).split(ROWS_AT_ONCE))])
            self._check_finite(outputs)
            error = float(self.estimator._error(outputs.cpu().double().numpy(), self.held_targets))
        # Where the error is NaN nothing can be told, and the latest weights count as the best.
        if not error >= progress.best_error:
            progress.best_epoch, progress.best_error = progress.epoch, error
            state = self.result.state_dict() if len(self.held) else {}
            self.best = {name: value.to("cpu", copy=True) for name, value in state.items()}
        return error

    def _state(self) -> "State":
        return {
            "head": self.head.state_dict(),
            "rows": self.rows.state_dict(),
            "optimizer": self.optimizer.state_dict()["state"],
            "best": self.best,
            "rng": self.rng.bit_generator.state,
            "progress": vars(self.progress),
        }

    def _restore(self, state: "State") -> None:
        self.head.load_state_dict(state["head"])
        self.rows.load_state_dict(state["rows"])
        moments = {int(place): values for place, values in state["optimizer"].items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.best = state["best"]
        self.rng.bit_generator.state = state["rng"]
        self.progress = Progress(**state["progress"])
        epoch, step = self.progress.epoch + 1, len(self.progress.losses)
        log.info(f"Resuming an unfinished run after step {step} of epoch {epoch}.")


def _without_capture_check(optimizer: torch.optim.Optimizer) -> torch.optim.Optimizer:
    """Keep steps on the CPU away from the GPU, which may be full or broken.

    At each step torch asks any visible GPU whether it is capturing a graph, which we never do.
    """
    for name in ("_cuda_graph_capture_health_check", "_accelerator_graph_capture_health_check"):
        setattr(optimizer, name, lambda: None)
    return optimizer
