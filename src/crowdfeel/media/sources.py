"""Opening the file or the bytes that a picture points at."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, BytesIO
from pathlib import Path

from crowdfeel.errors import InputError, first_line


class UnreadableError(InputError):
    """An image or a video cannot be read. The message is the bare reason, without the name."""


@contextmanager
def unreadable_as(reason: str) -> Iterator[None]:
    """Make any failure of a decoder one file's problem. They raise errors of every type.

    Args:
        reason: ``{}`` stands for the decoder's own words.
    """
    try:
        yield
    except UnreadableError:
        raise
    except MemoryError as error:
        raise UnreadableError("too large for the memory that is free") from error
    except Exception as error:
        raise UnreadableError(reason.format(first_line(error))) from error


def open_source(source: Path | bytes) -> BufferedReader | BytesIO:
    """Open a file or its bytes for reading.

    Raises:
        UnreadableError: If there is nothing to read.
    """
    if isinstance(source, bytes):
        if not source:
            raise UnreadableError("the file is empty")
        return BytesIO(source)
    try:
        if not source.exists():
            raise UnreadableError("no such file")
        status = source.stat()
        if stat.S_ISDIR(status.st_mode):
            raise UnreadableError("a folder, where a file was expected")
        if not stat.S_ISREG(status.st_mode):  # Reading a pipe or a device may never end.
            raise UnreadableError("not a regular file")
        if status.st_size == 0:
            raise UnreadableError("the file is empty")
        return source.open("rb")
    except OSError as error:
        raise UnreadableError(str(error.strerror).lower()) from error
