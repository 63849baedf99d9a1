"""The one torch loop."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from crowdfeel.arrays import Floats, Ints
from crowdfeel.progress import track
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.training.operations import Weights, no_dropout


@dataclass
class Run:
    weights: Weights
    best_epoch: int
    history: dict[str, list[float]]


def train_head(
    head: NeuralEstimator,
    inputs: Floats,
    targets: Any,
    groups: Ints,
    kept: Ints,
    held: Ints,
    epochs: int,
    rng: np.random.Generator,
) -> Run:
    """Train on the ``kept`` rows, and return the weights that did best on the ``held`` ones."""
    kept_targets, held_targets = targets[kept], targets[held]
    codes = np.unique(groups[kept], return_inverse=True)[1]
    initial = head._initial_weights(inputs[kept], kept_targets, codes, rng)
    weights = {
        name: torch.tensor(value, dtype=torch.float32, requires_grad=True)
        for name, value in initial.items()
    }
    average = {name: w.detach().clone() if head.averaging else w for name, w in weights.items()}
    optimizer = (torch.optim.AdamW if head.decoupled_decay else torch.optim.Adam)(
        [{"params": [w], **head._optimizer_options(name, w)} for name, w in weights.items()],
        fused=True,
    )
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, head.decay_every or epochs + 1)
    generator = torch.Generator().manual_seed(int(rng.integers(2**63)))
    rows = torch.from_numpy(inputs)

    def drop(values: torch.Tensor, share: float) -> torch.Tensor:
        if share == 0:
            return values
        return values * (torch.rand(values.shape, generator=generator) >= share) / (1 - share)

    def error() -> float:
        if len(held) == 0:
            return np.nan
        with torch.no_grad():
            outputs = [head._forward(average, x, no_dropout) for x in rows[held].split(1024)]
        return head._error(torch.cat(outputs).double().numpy(), held_targets)

    def snapshot() -> Weights:
        return {name: value.detach().numpy().copy() for name, value in average.items()}

    run, best = Run(snapshot(), 0, {"loss": [], "validation": []}), error()
    for epoch in track(range(1, epochs + 1), f"Training {head.name}"):
        batches, losses = list(head._batches(kept_targets, rng)), []
        for batch in batches:
            outputs = head._forward(weights, rows[kept[batch]], drop)
            loss = head._loss(weights, outputs, kept_targets[batch], rng)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
            if head.averaging:
                pull = min(1.0, 1 / (head.averaging * len(batches)))
                for name, value in average.items():
                    value.lerp_(weights[name].detach(), pull)
        schedule.step()
        current = error()
        run.history["loss"].append(float(np.mean(losses)))
        run.history["validation"].append(current)
        if not current >= best:
            run.weights, run.best_epoch, best = snapshot(), epoch, current
        elif epoch - run.best_epoch >= head.patience:
            break
    return run
