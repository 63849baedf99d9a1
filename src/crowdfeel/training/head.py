"""An estimator's head as a torch module."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.training.operations import Weights, no_dropout


class Head(torch.nn.Module):
    """Holds the weights that an estimator's forward pass and loss work on.

    In training mode it runs the weights being stepped, with dropout. Otherwise it runs
    ``average``, their running mean, which is the weights themselves if there is no averaging.
    """

    def __init__(
        self, estimator: NeuralEstimator, initial: Weights, rng: np.random.Generator
    ) -> None:
        super().__init__()
        self.estimator = estimator
        self.names = list(initial)
        self.stepped = _parameters(initial)
        self.average = _parameters(initial) if estimator.averaging else self.stepped
        self.generator = torch.Generator().manual_seed(int(rng.integers(2**63)))

    @property
    def weights(self) -> Weights:
        values = self.stepped if self.training else self.average
        return dict(zip(self.names, values.parameters(), strict=True))

    def forward(self, inputs: Tensor) -> Tensor:
        drop = self._drop if self.training else no_dropout
        return self.estimator._forward(self.weights, inputs, drop)

    def parameter_groups(self) -> list[dict[str, Any]]:
        return [
            {"params": [weight], **self.estimator._optimizer_options(name, weight)}
            for name, weight in zip(self.names, self.stepped, strict=True)
        ]

    def update_average(self, steps_per_epoch: int) -> None:
        if self.estimator.averaging:
            pull = min(1.0, 1 / (self.estimator.averaging * steps_per_epoch))
            for mean, weight in zip(self.average, self.stepped, strict=True):
                mean.data.lerp_(weight.data, pull)

    def arrays(self) -> Weights:
        """Return the weights to predict with, in NumPy."""
        return {name: value.numpy(force=True) for name, value in self.eval().weights.items()}

    def get_extra_state(self) -> Tensor:
        return self.generator.get_state()

    def set_extra_state(self, state: Tensor) -> None:
        self.generator.set_state(state)

    def _drop(self, values: Tensor, share: float) -> Tensor:
        if share == 0:
            return values
        kept = torch.rand(values.shape, generator=self.generator) >= share
        return values * kept.to(values.device) / (1 - share)


def _parameters(weights: Weights) -> torch.nn.ParameterList:
    return torch.nn.ParameterList(
        torch.tensor(value, dtype=torch.float32).contiguous() for value in weights.values()
    )
