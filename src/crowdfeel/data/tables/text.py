"""Text files, which may be packed."""

import re
from pathlib import Path

import chardet
import pyarrow as pa

from crowdfeel.data.tables.limits import check_limit
from crowdfeel.errors import InputError
from crowdfeel.progress import log

# A table has too few words to tell one code page from another, so only the commonest is offered.
_WESTERN = "cp1252"
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", _WESTERN)
_GARBLED = re.compile(r"[^\x00-\x7f]{4}")
_REMEDY = "Save it as CSV UTF-8, or as .xlsx."


def read_text(path: Path) -> str:
    """Return a file's text, unpacked first if its suffix is that of a compressed file."""
    with pa.input_stream(path) as stream:
        data = stream.read(_checked_size(path))
    encoding = chardet.detect(
        data,
        max_bytes=len(data) + 1,
        include_encodings=_ENCODINGS,
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not text in Unicode or Windows-1252. {_REMEDY}")
    text = data.decode(encoding)
    if encoding == _WESTERN and not text.isascii():
        if _GARBLED.search(text):
            raise InputError(f"{path} is in a code page for another script. {_REMEDY}")
        log.info(f"{path} is not Unicode, so it was read as Windows-1252.")
    return text


def _checked_size(path: Path) -> int:
    """Measure the unpacked file block by block, so that a refusal does not fill the memory."""
    check_limit(str(path), "bytes", path.stat().st_size)
    size = rows = 0
    with pa.input_stream(path) as stream:
        while block := stream.read(1 << 24):
            size += len(block)
            rows += block.count(b"\n") or block.count(b"\r")
            check_limit(str(path), "bytes", size)
            check_limit(str(path), "rows", rows)
    return size
