"""Notes and progress bars. Both go to stderr, so that stdout holds results alone."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm.auto import tqdm

T = TypeVar("T")

log = logging.getLogger("crowdfeel")

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def note(decision: str) -> None:
    """Tell the user of a decision: through `collected_notes`, or else in the log."""
    if (notes := _notes.get()) is None:
        log.warning(decision)
    elif decision not in notes:
        notes.append(decision)


@contextmanager
def collected_notes() -> Iterator[list[str]]:
    """Yield the list that receives each `note` made meanwhile."""
    notes: list[str] = []
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


def track(steps: Iterable[T], description: str, total: int | None = None) -> Iterable[T]:
    """Show a bar while ``steps`` are taken, if someone is watching and the work proves long."""
    return tqdm(steps, description, total=total, delay=1, leave=False, disable=None)
