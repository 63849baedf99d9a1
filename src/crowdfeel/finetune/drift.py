"""Input scaling for vectors that change as their backbone learns."""

import torch
from torch import Tensor

from crowdfeel.predictors import Scaler

PULL = 0.05
"""How far one batch moves the running statistics toward its own."""

DEVIATIONS = 8.0
"""Where a column is clipped, in standard deviations from its mean."""

FLOOR = 0.01
"""The share of the median variance added to each, so that a dead column is not blown up."""

SMALLEST_TELLING_BATCH = 8


class DriftingScaler(torch.nn.Module):
    """Standardises columns by running statistics, which follow the batches in training mode.

    A row's result does not depend on the rest of its batch, so training computes what prediction
    will. The gradient is that of batch normalisation, as in Ioffe's batch renormalisation: it
    does not send the backbone after a shift or a stretch that the statistics would then undo.
    """

    mean: Tensor
    variance: Tensor

    def __init__(self, columns: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", None)
        self.register_buffer("variance", None)
        self.fit(columns)

    def fit(self, columns: Tensor) -> None:
        """Forget the past, and take the statistics of these rows."""
        self.variance, self.mean = torch.var_mean(columns, dim=0, correction=0)

    def forward(self, columns: Tensor) -> Tensor:
        scaled = (columns - self.mean) / self._scale()
        if self.training:
            gaps = columns.detach() - self.mean
            self.mean += PULL * gaps.mean(0)
            self.variance.lerp_(gaps.square().mean(0), PULL)
            if len(columns) >= SMALLEST_TELLING_BATCH:
                variance, mean = torch.var_mean(scaled, dim=0, correction=0)
                spread = (variance + FLOOR).sqrt()
                scaled = (scaled - mean) / spread * spread.detach() + mean.detach()
        return scaled.clip(-DEVIATIONS, DEVIATIONS)

    def fixed(self) -> Scaler:
        """Return the scaler that does what this one now does."""
        mean, scale = self.mean.cpu().numpy().copy(), self._scale().cpu().numpy()
        return Scaler(mean - DEVIATIONS * scale, mean + DEVIATIONS * scale, mean, scale)

    def _scale(self) -> Tensor:
        # The median is that of the columns that vary at all: sparse vectors have many that do not.
        usual = self.variance.where(self.variance > 0, torch.nan).nanmedian().nan_to_num(1.0)
        return (self.variance + FLOOR * usual).sqrt()
