"""The head's inputs from a backbone that is being trained, in one process or several.

Each process runs the backbone on its part of a batch, and all of them run the head on the whole.
So a ranker sees every pair of the batch, and the number of processes does not change the loss.
"""

import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn.modules.batchnorm import _BatchNorm
from torch.optim import Optimizer
from torch.utils.checkpoint import checkpoint

from crowdfeel.arrays import Ints
from crowdfeel.encoders.backbone import Backbone
from crowdfeel.finetune.crops import Crops
from crowdfeel.finetune.drift import DriftingScaler
from crowdfeel.finetune.tuning import Tuning
from crowdfeel.progress import log, track
from crowdfeel.training.rows import Rows

PIXELS_AT_ONCE = 16 * 224 * 224
ROWS_FOR_STATISTICS = 1024

RAMP = 0.15
"""The share of the run over which the learning rates rise from zero. Then they fall back."""


class TunedRows(Rows):
    """Pictures, through the backbone, the head's added columns and the drifting scaler.

    Args:
        columns: Turns vectors into the columns that the head sees, such as its text prior.
        seed: Of the random crops.
    """

    rate_settings = "backbone_rate or head_rate"

    def __init__(
        self,
        backbone: Backbone,
        crops: Crops,
        columns: Callable[[Tensor], Tensor],
        scaler: DriftingScaler,
        tuning: Tuning,
        accelerator: Accelerator,
        seed: int,
    ) -> None:
        super().__init__()
        self.crops, self.columns, self.tuning, self.seed = crops, columns, tuning, seed
        self.accelerator, self.device = accelerator, accelerator.device
        self.scaler = scaler.to(self.device)
        fitting = max(1, PIXELS_AT_ONCE // math.prod(crops.preprocessing.size))
        self.read_at_once = tuning.pictures_at_once or fitting
        piece = tuning.pictures_at_once if self.device.type == "cuda" else self.read_at_once
        self.backbone = backbone
        if accelerator.num_processes > 1:
            _freeze_unused(backbone)
        # A function and no submodule, so that saved names do not depend on how it is wrapped.
        self.run_backbone = accelerator.prepare(_InPieces(backbone, piece)).__call__

    def stream(self, batches: Sequence[Ints], epoch: int) -> Iterator[Tensor]:
        self.eval()  # No dropout in the backbone, which would draw on torch's global seed.
        self.scaler.train()
        for module in self.backbone.modules():
            if isinstance(module, _BatchNorm):
                module.train(self.tuning.update_norms)
        for vectors in self._vectors(batches, f"Epoch {epoch + 1}", (self.seed, epoch)):
            yield self.scaler(self.columns(vectors))

    def read(self, rows: Ints) -> Tensor:
        vectors = self.vectors(rows)
        return self.scaler(self.columns(vectors))

    def settle(self, rows: Ints) -> None:
        """Fit the scaler to what prediction will see: centre crops, in evaluation mode."""
        sample = np.random.default_rng(self.seed).permutation(rows)[:ROWS_FOR_STATISTICS]
        self.scaler.fit(self.columns(self.vectors(sample)))

    @torch.no_grad()
    def vectors(self, rows: Ints) -> Tensor:
        """Return what the backbone, as it is now, gives for these rows at prediction time."""
        self.eval()
        size = self.read_at_once * self.accelerator.num_processes
        batches = np.array_split(rows, math.ceil(len(rows) / size))
        return torch.cat(list(self._vectors(batches, "Evaluating")))

    def report(self, epoch: int, loss: float, error: float) -> None:
        if self.accelerator.is_main_process:
            validation = "" if np.isnan(error) else f", validation error {error:.4f}"
            log.info(f"Fine-tuning, epoch {epoch}: loss {loss:.4f}{validation}.")

    def rate_factor(self, progress: float) -> float:
        return min(progress / RAMP, (1 - progress) / (1 - RAMP))

    def parameter_groups(self) -> list[dict[str, Any]]:
        weights = list(self.backbone.parameters())
        rate, decay = self.tuning.backbone_rate, self.tuning.backbone_decay
        return [
            {"params": [w for w in weights if w.ndim > 1], "lr": rate, "weight_decay": decay},
            {"params": [w for w in weights if w.ndim <= 1], "lr": rate, "weight_decay": 0.0},
        ]

    def prepare(self, optimizer: Optimizer) -> Optimizer:
        return self.accelerator.prepare(optimizer)

    def backward(self, loss: Tensor, head: torch.nn.Module) -> None:
        with warnings.catch_warnings():
            # A false alarm for 1 x 1 convolutions, whose strides differ on axes of length one.
            warnings.filterwarnings("ignore", "Grad strides do not match")
            self.accelerator.backward(loss)
        if self.accelerator.num_processes > 1:
            # The heads' gradients differ by rounding at most, but that too would add up.
            for weight in head.parameters():
                if weight.grad is not None:
                    weight.grad = self.accelerator.reduce(weight.grad, "mean")

    def _vectors(
        self, batches: Sequence[Ints], description: str, seed: Sequence[int] = ()
    ) -> Iterator[Tensor]:
        count, place = self.accelerator.num_processes, self.accelerator.process_index
        # Parts must be of one length, so a batch that does not divide repeats its first rows.
        parts = (np.resize(rows, (count, math.ceil(len(rows) / count)))[place] for rows in batches)
        shown = track(batches, description) if self.accelerator.is_main_process else batches
        for rows, pixels in zip(shown, self.crops.batches(parts, seed), strict=True):
            own = self.run_backbone(torch.from_numpy(pixels).to(self.device))
            if own.requires_grad:
                # The processes' gradients will be averaged, but are parts of one sum.
                own.register_hook(lambda gradient: gradient * count)
            everyone = list(self.accelerator.gather(own.detach()).chunk(count))
            everyone[place] = own
            yield torch.cat(everyone)[: len(rows)]


def _freeze_unused(backbone: Backbone) -> None:
    """Spare the processes waiting for the gradient of a weight that has none, as a mask token."""
    backbone(torch.zeros(1, *backbone.spec.preprocessing.size, 3)).sum().backward()
    for weight in backbone.parameters():
        weight.requires_grad_(weight.grad is not None)
    backbone.zero_grad()


class _InPieces(torch.nn.Module):
    """Holds the activations of ``piece`` pictures at most, by computing them a second time."""

    def __init__(self, backbone: Backbone, piece: int | None) -> None:
        super().__init__()
        self.backbone, self.piece = backbone, piece

    def forward(self, pixels: Tensor) -> Tensor:
        if self.piece is None or len(pixels) <= self.piece:
            return self.backbone(pixels)
        *early, last = pixels.tensor_split(math.ceil(len(pixels) / self.piece))
        vectors = [checkpoint(self.backbone, piece, use_reentrant=False) for piece in early]
        # The backward pass starts with the last piece, and frees it before it redoes another.
        return torch.cat([*vectors, self.backbone(last)])
