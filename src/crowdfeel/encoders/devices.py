"""Using a GPU for as long as it works. The CPU takes over from one that does not."""

import importlib.metadata
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from crowdfeel.errors import InputError, first_line
from crowdfeel.progress import log


class GpuAttempt:
    """Work on a GPU, from any number of threads, which the caller repeats on the CPU if it fails.

    Drivers, kernels and allocators raise errors of many types and wordings. So all are put down to
    the GPU: one that is no fault of the GPU's comes again on the CPU, in the open.

    Args:
        sequel: The note's last words, on what happens instead.
    """

    def __init__(self, sequel: str) -> None:
        self.has_failed = False
        self._sequel = sequel
        self._lock = threading.Lock()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        """End the block quietly at a failure, with a note if it is the first."""
        try:
            yield
        except (InputError, OSError):
            raise
        except Exception as error:
            with self._lock:
                if not self.has_failed:
                    log.warning(f"Cannot use the GPU ({first_line(error)}). {self._sequel}")
                self.has_failed = True


def has_gpu() -> bool:
    """Say whether torch can use CUDA. It is imported only given a driver and a CUDA build."""
    if shutil.which("nvidia-smi") is None:
        return False
    if not any("torch_cuda" in file.name for file in importlib.metadata.files("torch") or ()):
        return False
    import torch

    return torch.cuda.is_available() and _runs_a_kernel()


@cache
def _runs_a_kernel() -> bool:
    """torch calls a card available even if this build has no code for it, or its memory is full."""
    import torch

    with (attempt := GpuAttempt("The CPU is used instead.")).guarded():
        torch.ones(1, device="cuda").add(1).item()
    return not attempt.has_failed
