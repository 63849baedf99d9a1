"""Opening the file or the bytes that a picture points at."""

import stat
from io import BufferedReader, BytesIO
from pathlib import Path

from crowdfeel.errors import InputError


class UnreadableError(InputError):
    """An image or a video cannot be read. The message is the bare reason, without the name."""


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
