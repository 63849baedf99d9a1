"""Notes and progress bars. Both go to stderr, so that stdout holds results alone."""

import logging
from collections.abc import Iterable
from typing import TypeVar

from tqdm.auto import tqdm

T = TypeVar("T")

log = logging.getLogger("crowdfeel")


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Show a bar while ``steps`` are taken, if someone is watching and the work proves long."""
    return tqdm(steps, description, total=total, delay=1, leave=False, disable=None)
