"""Large gradients written to memory that is used again at the next step.

On the CPU, torch asks the system anew for each large array, and at the paper's size touching those
fresh pages takes longer than the products that fill them.
"""

import weakref
from typing import Any

import numpy as np
import torch
from torch import Tensor

LARGE = 2**22
"""With fewer elements than this, the C allocator recycles the memory by itself."""


def product(inputs: Tensor, weight: Tensor) -> Tensor:
    """Return ``inputs @ weight``, for two matrices or two equal stacks of them."""
    plain = not _is_large(weight) or torch.is_autocast_enabled("cpu")
    return inputs @ weight if plain else _Product.apply(inputs, weight)


def room_for_gradient(weight: Tensor) -> Tensor:
    """Return an unfilled array like ``weight``. It is lent again only once nothing refers to it."""
    if not _is_large(weight):
        return weight.new_empty(weight.shape)
    # The spares hang on the weight, so that they are freed with it.
    spares = vars(weight).setdefault("spare_gradients", [])
    memory = spares.pop() if spares else np.empty(weight.numel(), dtype=np.float32)
    lent = memory.reshape(weight.shape)
    weakref.finalize(lent, spares.append, memory)
    return torch.from_numpy(lent)


def _is_large(weight: Tensor) -> bool:
    return weight.is_cpu and weight.dtype == torch.float32 and weight.numel() >= LARGE


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(inputs, weight)
        return inputs @ weight

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        inputs, weight = context.saved_tensors
        of_inputs = gradient @ weight.mT if context.needs_input_grad[0] else None
        return of_inputs, torch.matmul(inputs.mT, gradient, out=room_for_gradient(weight))
