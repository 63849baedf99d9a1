"""AffRankNet+ as its paper draws it: two streams with tied weights, one pair at a time.

The scale benchmark times it, and the tests hold the library's loss and gradient against it.
"""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits


def two_stream_loss(h, x, x_other, t, g, g_other, lam, tau):
    """Eq. 5 for a batch of pairs, where ``t`` is 1 if ``x`` ranks higher and 0 if not."""
    first, second = h(x), h(x_other)
    cross_entropy = binary_cross_entropy_with_logits(first - second, t, reduction="none")
    privileged = torch.tanh((first - g) ** 2 / tau) + torch.tanh((second - g_other) ** 2 / tau)
    return (lam * cross_entropy + (1 - lam) * privileged).mean()
