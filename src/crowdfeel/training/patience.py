"""Trying models from simple to flexible, for as long as that pays."""

from collections.abc import Iterable

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.progress import track


def until_no_gain(errors: Iterable[float], patience: int, least_gain: float = 0.0) -> Floats:
    """Take ``errors`` until ``patience`` of them in a row are no better than the best.

    Args:
        least_gain: The share by which an error has to fall to count as better.
    """
    taken: list[float] = []
    best = 0
    for step, error in enumerate(track(errors, "Choosing settings")):
        taken.append(error)
        if error < taken[best] * (1 - least_gain):
            best = step
        elif step - best >= patience:
            break
    return np.array(taken)
