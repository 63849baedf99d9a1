"""The three terms of eq. 13."""

import math
from typing import Any

import torch
from torch import Tensor

from crowdfeel.arrays import Ints
from crowdfeel.distribution.samnet.matching import NO_VOTE
from crowdfeel.distribution.samnet.recycling import room_for_gradient


def subjectivity_loss(memory: Tensor) -> Tensor:
    """Eq. 5 to 7, for memories of shape (N, d2, K). It lies between 2 - N and 1.

    Let G be the Gram matrix of the memories once they are rescaled to [0, 1]. The squared norm of
    their mean is mean(G), and their mean squared distance from it is mean(diag G) - mean(G).
    G follows from a few summaries of the raw memories, so no rescaled copy is ever made.
    """
    with torch.autocast(memory.device.type, enabled=False):
        gram, total, low, high = _Summaries.apply(memory)
        size = memory[0].numel()
        shifted = gram - low.outer(total) - total.outer(low) + size * low.outer(low)
        span = (high - low).clamp_min(1e-12)
        rescaled = shifted / span.outer(span)
        return 2 - rescaled.diagonal().mean() / rescaled.mean().clamp_min(1e-12)


def vote_loss(log_p: Tensor, votes: Ints) -> Tensor:
    """Eq. 10: the cross-entropy of each branch with its vote, averaged over an item's votes.

    Args:
        log_p: Shape (items, branches, labels).
        votes: Shape (items, branches): the label that each branch answers for, or `NO_VOTE`.
    """
    labels = torch.as_tensor(votes, device=log_p.device)
    cast = labels != NO_VOTE
    picked = log_p.gather(2, labels.clamp_min(0)[:, :, None])[:, :, 0]
    return -((picked * cast).sum(1) / cast.sum(1)).mean()


def distribution_loss(log_p: Tensor, shares: Tensor) -> Tensor:
    """Eq. 11 and 12: the cross-entropy of the branches' mean, which has the gradient of KL."""
    log_mean = log_p.logsumexp(1) - math.log(log_p.shape[1])
    return -(shares * log_mean).sum(1).mean()


class _Summaries(torch.autograd.Function):
    """The memories' Gram matrix, and each one's sum, minimum and maximum.

    Autograd would fill five arrays as large as the memories, and add them up. This fills one.
    """

    @staticmethod
    def forward(context: Any, memory: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        flat, branches = memory.flatten(1), torch.arange(len(memory), device=memory.device)
        # Finding an extreme's place is far slower than finding its value, so search one row only.
        low_row, high_row = memory.amin(2).argmin(1), memory.amax(2).argmax(1)
        lowest = low_row * memory.shape[2] + memory[branches, low_row].argmin(1)
        highest = high_row * memory.shape[2] + memory[branches, high_row].argmax(1)
        context.save_for_backward(memory, branches, lowest, highest)
        # One long, thin product is twice as slow as a short one for each row of the memories.
        by_row = memory.transpose(0, 1)
        gram = (by_row @ by_row.mT).sum(0)
        return gram, flat.sum(1), flat[branches, lowest], flat[branches, highest]

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        memory, branches, lowest, highest = context.saved_tensors
        of_gram, of_total, of_low, of_high = gradients
        gradient = room_for_gradient(memory)
        flat = gradient.flatten(1)
        torch.addmm(of_total[:, None], of_gram + of_gram.T, memory.flatten(1), out=flat)
        flat[branches, lowest] += of_low
        flat[branches, highest] += of_high
        return gradient
