"""Grad-CAM (Selvaraju et al., 2017) as in SAMNet's eq. 14 and 15, for any predictor."""

from collections.abc import Callable

import numpy as np
import torch
from PIL import Image

from crowdfeel.arrays import Floats
from crowdfeel.encoders.backbone import Backbone
from crowdfeel.metrics.distribution import ZERO

STEP = 0.005
"""Of the central differences, as a share of a unit vector's typical coordinate."""


def grad_cam(
    backbone: Backbone, image: Image.Image, row: Floats, scalars: Callable[[Floats], Floats]
) -> Floats:
    """Return a map for each of the ``scalars`` of rows, before eq. 15 drops its negative values.

    Only the backbone's pooled vector, which opens the ``row``, follows from its last feature map.
    The rest of the row is held fixed.
    """
    pixels = torch.from_numpy(backbone.spec.preprocessing.pixels(image))
    feature_map, vector = backbone.map_and_vectors(pixels[None])
    maps = []
    for gradient in vector.new_tensor(_slopes(scalars, row, vector.shape[1])):
        (by_map,) = torch.autograd.grad(vector[0], feature_map, gradient, retain_graph=True)
        importance = by_map[0].mean(dim=(1, 2))
        maps.append(torch.einsum("k,kij->ij", importance, feature_map[0].detach()).numpy())
    return np.stack(maps)


def log_odds(shares: Floats) -> Floats:
    """Return ln(p / (1 - p)) of each share, where those of the last axis add up to 1.

    This is the scalar that eq. 14 differentiates. Unlike p, it does not flatten when a voter is
    sure; unlike a logit, it ignores what raises every label alike.
    """
    return np.log(shares + ZERO) - np.log(shares @ (1 - np.eye(shares.shape[-1])) + ZERO)


def _slopes(scalars: Callable[[Floats], Floats], row: Floats, width: int) -> Floats:
    """Return each scalar's gradient by the row's first ``width`` columns.

    Central differences need nothing but predictions, so a kernel model or a blend is explained
    as a network is, and none has to be written a second time in torch.
    """
    step = STEP / np.sqrt(width)
    steps = np.eye(width, len(row), dtype=np.float32) * np.float32(step)
    return (scalars(row + steps) - scalars(row - steps)).reshape(width, -1).T / (2 * step)
