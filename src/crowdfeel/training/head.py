"""An estimator's head as a torch module."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from crowdfeel.training.trainable import Trainable, Weights


class Head(torch.nn.Module):
    """Holds the weights that an estimator's forward pass and loss work on.

    In training mode it runs the weights being stepped, with dropout. Otherwise it runs
    ``average``, their running mean, which is the weights themselves if there is no averaging.
    """

    def __init__(self, estimator: Trainable, initial: Weights, rng: np.random.Generator) -> None:
        super().__init__()
        self.estimator = estimator
        self.stepped = _parameters(initial)
        self.average = _parameters(initial) if estimator.averaging else self.stepped
        # Walking a ParameterList is slow beside a small head's step, so it is done once.
        self._stepped = dict(zip(initial, self.stepped, strict=True))
        self._average = dict(zip(initial, self.average, strict=True))
        self.generator = torch.Generator().manual_seed(int(rng.integers(2**63)))

    @property
    def weights(self) -> Weights:
        return self._stepped if self.training else self._average

    def forward(self, inputs: Tensor) -> Tensor:
        drop = self._drop if self.training else None
        return self.estimator._forward(self.weights, inputs, drop)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """Group the weights by their options: Adam's overhead is paid once for each group."""
        groups: dict[tuple[tuple[str, float], ...], list[Tensor]] = {}
        for name, weight in self._stepped.items():
            options = self.estimator._optimizer_options(name, weight)
            groups.setdefault(tuple(options.items()), []).append(weight)
        return [{"params": weights, **dict(options)} for options, weights in groups.items()]

    def update_average(self, steps_per_epoch: int) -> None:
        if self.estimator.averaging:
            pull = min(1.0, 1 / (self.estimator.averaging * steps_per_epoch))
            for name, weight in self._stepped.items():
                self._average[name].data.lerp_(weight.data, pull)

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
