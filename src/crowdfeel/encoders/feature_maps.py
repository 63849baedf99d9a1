"""The feature maps of any vision network. The last is found by watching it run."""

import math
from contextlib import ExitStack
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from crowdfeel.errors import InputError


def inner_view(output: Tensor, inputs: Tensor) -> Tensor:
    """Return the mean of a block's tokens, or of its map's places, each layer-normalised."""
    if output.ndim == 4:
        are_channels_last = _is_grid(output.shape[1:3], inputs)
        are_channels_last &= not _is_grid(output.shape[2:], inputs)
        output = (output if are_channels_last else output.movedim(1, 3)).flatten(1, 2)
    return nn.functional.layer_norm(output.float(), output.shape[2:], eps=1e-6).mean(1)


def map_and_outputs(network: nn.Module, layer: str, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Return a layer's map, (n, channels, h, w), as a leaf of autograd, and the outputs."""
    maps = []

    def cut(module: nn.Module, arguments: object, output: Tensor) -> Tensor:
        output = output.detach()
        if output.ndim == 4:
            channels = 1 if _is_grid(output.shape[2:], inputs) else 3
            maps.append(output.movedim(channels, 1).requires_grad_())
            return maps[-1].movedim(1, channels).clone()  # The next layer may work in place.
        rows, columns = _grid(output.shape[1], *inputs.shape[2:])
        class_tokens, patches = output.tensor_split([-rows * columns], dim=1)
        maps.append(patches.mT.unflatten(2, (rows, columns)).requires_grad_())
        return torch.cat([class_tokens, maps[-1].flatten(2).mT], dim=1)

    with network.get_submodule(layer).register_forward_hook(cut):
        outputs = network(inputs)
    return maps[-1], outputs


def last_spatial_layer(network: nn.Module, example: Tensor) -> str:
    """Name the last layer whose output has places that bear on the result.

    That is a convolutional network's last stage, or a transformer's last normalisation. Where a
    class token is pooled, it is the one before the last attention: later patches have no gradient.
    """
    seen: list[tuple[str, Tensor]] = []

    def note(name: str, module: nn.Module, arguments: object, output: Any) -> None:
        is_traced = isinstance(output, Tensor) and output.requires_grad
        if is_traced and _is_spatial(module, output, example):
            seen.append((name, output))

    with ExitStack() as hooks:
        for name, module in network.named_modules():
            hooks.enter_context(module.register_forward_hook(partial(note, name)))
        # With two pictures, what is no function of them, such as a position bias, stands out.
        result = network(torch.stack([example, example]).detach().requires_grad_())[0, 0]
    for name, output in reversed(seen):
        (gradient,) = torch.autograd.grad(result, output, retain_graph=True, materialize_grads=True)
        if output.ndim == 4 or gradient[:, -1].any():
            return name
    raise InputError("This encoder has no feature map to explain its vectors with.")


def _is_spatial(module: nn.Module, output: Tensor, inputs: Tensor) -> bool:
    match output.shape:
        case (2, _, _, _):  # The channels come first or last. Attention's heads are neither.
            return _is_grid(output.shape[2:], inputs) or _is_grid(output.shape[1:3], inputs)
        case (2, tokens, _):
            return tokens > 1 and "Norm" in type(module).__name__
    return False


def _is_grid(sides: torch.Size, inputs: Tensor) -> bool:
    """Say whether these are several rows and columns, in the proportions of the picture."""
    (rows, columns), (height, width) = sides, inputs.shape[-2:]
    return rows * columns > 1 and abs(rows * width - columns * height) < max(height, width)


def _grid(tokens: int, height: int, width: int) -> tuple[int, int]:
    """Return the rows and columns of patches, which follow a few tokens that have no place."""
    rows = math.isqrt(tokens * height // width)
    return rows, rows * width // height
