"""What the int8 graph needs to know of the activations. Users' pictures play no part in it."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from crowdfeel.arrays import Floats
from crowdfeel.encoders.backbone import Backbone
from crowdfeel.encoders.preprocessing import Pixels

MEASURED = ("q_proj", "out_proj", "fc1", "fc2")


def measure_activations(backbone: Backbone, pictures: Iterable[Pixels]) -> dict[str, Floats]:
    """Return two rows for each dense layer of SigLIP's blocks: its inputs' mean and reach."""
    seen: dict[str, list[Tensor]] = defaultdict(list)

    def note(name: str, layer: nn.Module, inputs: tuple[Tensor]) -> None:
        tokens = inputs[0][0]
        seen[name].append(torch.stack([tokens.mean(0), tokens.amin(0), tokens.amax(0)]))

    with ExitStack() as hooks, torch.no_grad():
        for name, layer in backbone.get_submodule("network.tower").named_modules():
            if name.startswith("encoder.") and name.endswith(MEASURED):
                hooks.enter_context(layer.register_forward_pre_hook(partial(note, name)))
        for pixels in pictures:
            backbone(torch.from_numpy(pixels)[None])
    return {name: _mean_and_reach(torch.stack(rows).numpy()) for name, rows in seen.items()}


def _mean_and_reach(summaries: Floats) -> Floats:
    mean = summaries[:, 0].mean(0)
    return np.stack([mean, np.abs(summaries - mean).max((0, 1))]).astype(np.float16)
