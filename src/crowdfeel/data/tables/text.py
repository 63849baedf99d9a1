"""Text files, which may be packed and in any common encoding."""

import itertools
import re
from pathlib import Path

import chardet
import pyarrow as pa

from crowdfeel.data.tables.limits import check_limit
from crowdfeel.errors import InputError
from crowdfeel.progress import log

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030"),
)


def read_text(path: Path) -> str:
    """Return a file's text, unpacked first if its suffix is that of a compressed file."""
    check_limit(str(path), "bytes", path.stat().st_size)
    size = rows = 0
    with pa.input_stream(
        path
    ) as stream:  # Measuring first keeps a refusal from filling the memory.
        while block := stream.read(1 << 24):
            check_limit(str(path), "bytes", size := size + len(block))
            check_limit(
                str(path), "rows", rows := rows + (block.count(b"\n") or block.count(b"\r"))
            )
    with pa.input_stream(path) as stream:
        data = stream.read(size)
    guesses = chardet.detect_all(
        _telling_bytes(data), ignore_threshold=True, include_encodings=_ENCODINGS
    )
    # A word or two can fit several code pages, and the Western one is by far the most common.
    best = max(
        guesses, key=lambda g: g["confidence"] * (3 if g["encoding"] == "Windows-1252" else 1)
    )
    encoding = best["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not text. Save the table as CSV, .xlsx or .parquet.")
    if not encoding.lower().startswith("utf"):
        log.info("%s is not Unicode. Read it as %s.", path, encoding)
    return data.decode(encoding)


def _telling_bytes(data: bytes) -> bytes:
    """Return what shows a file's encoding: its few accented words would drown among the digits."""
    if b"\0" in data[:1000]:  # UTF-16, or no text at all.
        return data[:1000]
    if data.isascii():
        return b""
    accented = re.finditer(rb"(?<![A-Za-z])[A-Za-z]*[\x80-\xff][\x40-\xff]*", data)
    return b" ".join(word[0] for word in itertools.islice(accented, 1000))
