"""Where the loop gets the head's inputs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim import Optimizer

from crowdfeel.arrays import Floats, Ints


class Rows(torch.nn.Module, ABC):
    """The head's scaled inputs, by row number, and whatever is trained along with the head."""

    device = torch.device("cpu")
    rate_settings = "learning_rate"
    """What the user should lower if training diverges."""

    @abstractmethod
    def stream(self, batches: Sequence[Ints], epoch: int) -> Iterator[Tensor]:
        """Yield the inputs of each batch, for training."""

    @abstractmethod
    def read(self, rows: Ints) -> Tensor:
        """Return the inputs that these rows would give at prediction time."""

    def settle(self, rows: Ints) -> None:
        """Make `read` ready again after steps of training on these rows."""

    def report(self, epoch: int, loss: float, error: float) -> None:
        """Tell the user how an epoch went, if epochs are slow enough for that."""

    def rate_factor(self, progress: float) -> float:
        """Return the share of the learning rates to use, ``progress`` of the way through."""
        return 1.0

    def parameter_groups(self) -> list[dict[str, Any]]:
        return []

    def prepare(self, optimizer: Optimizer) -> Optimizer:
        return optimizer

    def backward(self, loss: Tensor, head: torch.nn.Module) -> None:
        loss.backward()


class CachedRows(Rows):
    """Vectors of a frozen encoder, or features, scaled once."""

    def __init__(self, inputs: Floats) -> None:
        super().__init__()
        self.inputs = torch.from_numpy(inputs)

    def stream(self, batches: Sequence[Ints], epoch: int) -> Iterator[Tensor]:
        return map(self.read, batches)

    def read(self, rows: Ints) -> Tensor:
        return self.inputs[rows]
