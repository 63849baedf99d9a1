"""The state of an unfinished run, kept so that a kill loses minutes and not hours."""

import json
import time
from collections.abc import Callable
from typing import Any

from accelerate.utils import broadcast_object_list
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from crowdfeel.files import cache_folder, written_atomically

State = dict[Any, Any]
"""JSON data that may have tensors as the values of its dicts, at any depth."""


class Checkpoint:
    """One safetensors file in the cache folder, with JSON for all that is not a tensor.

    Args:
        key: Stands for the run's data and settings, so that only the same run finds the file.
        seconds: The least time between two saves.
        is_main: Every process holds the same state, and only the main one touches the file.
    """

    def __init__(self, key: str, seconds: float, is_main: bool) -> None:
        self.path = cache_folder() / "checkpoints" / f"{key}.safetensors"
        self.seconds = seconds
        self.is_main = is_main
        self.saved_at = time.monotonic()

    def save_if_due(self, state: Callable[[], State]) -> None:
        if self.is_main and time.monotonic() - self.saved_at >= self.seconds:
            tensors: dict[str, Tensor] = {}

            def set_aside(tensor: Tensor) -> dict[str, str]:
                name = str(len(tensors))
                # A copy, since safetensors refuses tensors that share their memory.
                tensors[name] = tensor.detach().to("cpu", copy=True).contiguous()
                return {"tensor": name}

            outline = json.dumps(state(), default=set_aside)
            with written_atomically(self.path) as draft:
                save_file(tensors, draft, metadata={"state": outline})
            self.saved_at = time.monotonic()

    def load(self) -> State | None:
        """Return the last saved state, if there is one, in every process."""
        state = None
        if self.is_main and self.path.exists():
            with safe_open(self.path, "pt") as file:

                def fetch(entry: State) -> Any:
                    return file.get_tensor(entry["tensor"]).clone() if "tensor" in entry else entry

                state = json.loads(file.metadata()["state"], object_hook=fetch)
        return broadcast_object_list([state])[0]

    def remove(self) -> None:
        if self.is_main:
            self.path.unlink(missing_ok=True)
