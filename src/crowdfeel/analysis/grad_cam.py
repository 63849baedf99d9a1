"""Grad-CAM (Selvaraju et al., 2017) for any estimator on top of a backbone."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.metrics.distribution import ZERO

if TYPE_CHECKING:
    from torch import Tensor

STEP = 0.005
"""Of the central differences, as a share of a unit vector's typical coordinate."""


def log_odds(shares: Floats, votes: Ints) -> Floats:
    """Return ln(p / (1 - p)) of each voter's vote, from shares of shape (rows, voters, labels).

    This is the scalar that eq. 14 differentiates. Unlike p, it does not flatten when a voter is
    sure; unlike a logit, it ignores what raises every label alike.
    """
    voted = np.arange(shares.shape[2]) == votes[:, None]
    return np.log((shares * voted).sum(2) + ZERO) - np.log((shares * ~voted).sum(2) + ZERO)


def slopes(scalars: Callable[[Floats], Floats], vector: Floats) -> Floats:
    """Return the gradient at ``vector`` of each of a function's scalars, one to a row.

    Central differences need nothing but predictions, so a kernel model or a blend is explained
    as a network is, and none has to be written a second time in torch.
    """
    width = len(vector)
    step = STEP / np.sqrt(width)
    steps = np.eye(width, dtype=np.float32) * np.float32(step)
    return (scalars(vector + steps) - scalars(vector - steps)).reshape(width, -1).T / (2 * step)


def grad_cam(feature_map: "Tensor", vector: "Tensor", gradients: Floats) -> Floats:
    """Eq. 14 and 15, with each map scaled to a peak of 1.

    Args:
        feature_map: A, of shape (1, channels, h, w).
        vector: Shape (1, width), computed from ``feature_map`` under autograd.
        gradients: Shape (scalars, width): each scalar's gradient by the vector.

    Returns:
        Shape (scalars, h, w).
    """
    import torch

    maps = []
    for gradient in vector.new_tensor(gradients):
        (by_map,) = torch.autograd.grad(vector[0], feature_map, gradient, retain_graph=True)
        importance = by_map[0].mean(dim=(1, 2))
        heat = torch.einsum("k,kij->ij", importance, feature_map[0].detach()).relu().numpy()
        maps.append(heat / (heat.max() or 1))
    return np.stack(maps)
