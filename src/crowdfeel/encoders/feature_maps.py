"""The last feature map of any vision network, found by watching it run."""

import math
from contextlib import ExitStack
from functools import partial

import torch
from torch import Tensor, nn

from crowdfeel.errors import InputError


def map_and_outputs(network: nn.Module, layer: str, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Return a layer's map, (n, channels, h, w), as a leaf of autograd, and the outputs."""
    maps = []

    def cut(module: nn.Module, arguments: object, output: Tensor) -> Tensor:
        output = output.detach()
        if output.ndim == 4:
            maps.append(output.requires_grad_())
            return output.clone()  # The next layer may work in place.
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

    def note(name: str, module: nn.Module, arguments: object, output: object) -> None:
        if isinstance(output, Tensor) and output.requires_grad and _is_spatial(module, output):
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


def _is_spatial(module: nn.Module, output: Tensor) -> bool:
    match output.shape:
        case (2, _, rows, columns):
            return rows * columns > 1
        case (2, tokens, _):
            return tokens > 1 and "Norm" in type(module).__name__
    return False


def _grid(tokens: int, height: int, width: int) -> tuple[int, int]:
    """Return the rows and columns of patches, which follow a few tokens that have no place."""
    rows = math.isqrt(tokens * height // width)
    return rows, rows * width // height
