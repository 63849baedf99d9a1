"""From a request to pictures, which stay in memory and are checked before anything is decoded."""

import math
import sys
from collections.abc import Sequence
from typing import Any

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect, Request

from crowdfeel.errors import first_line
from crowdfeel.media.container import open_video
from crowdfeel.media.finding import is_video, playing
from crowdfeel.media.images import check_header
from crowdfeel.media.picture import Picture
from crowdfeel.media.sources import UnreadableError
from crowdfeel.media.video import duration
from crowdfeel.progress import log
from crowdfeel.web.limits import Limits

HOW_TO_UPLOAD = "Upload files as multipart/form-data, as in: curl -F files=@photo.jpg"

_FILE = {"type": "string", "format": "binary"}


class _InMemoryParser(MultiPartParser):
    spool_max_size = sys.maxsize  # Starlette would move a large file to the disk.


def upload_schema(several: bool) -> dict[str, Any]:
    """Describe the request for OpenAPI, which cannot see what `read_uploads` reads."""
    files = {"type": "array", "items": _FILE} if several else _FILE
    schema = {"type": "object", "required": ["files"], "properties": {"files": files}}
    content = {"multipart/form-data": {"schema": schema}}
    return {"requestBody": {"required": True, "content": content}}


async def read_uploads(request: Request, most: int) -> list[Picture]:
    """Return the uploaded files. A name is only ever a label: nothing is opened by it."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(415, HOW_TO_UPLOAD)
    try:
        form = await _InMemoryParser(request.headers, request.stream(), max_files=most).parse()
    except MultiPartException as error:
        raise HTTPException(400, error.message) from None
    except ClientDisconnect:
        raise HTTPException(400, "The upload was cut off.") from None
    parts = [part for _, part in form.multi_items()]
    files = [part for part in parts if isinstance(part, UploadFile)]
    try:
        if not files or len(files) < len(parts):
            raise HTTPException(422, f"Paths, addresses and text are not taken. {HOW_TO_UPLOAD}")
        return [playing(Picture(_label(file.filename), await file.read())) for file in files]
    finally:
        await form.close()


def screen(pictures: Sequence[Picture], limits: Limits, fps: float) -> dict[int, str]:
    """Say which uploads must not be decoded, by their place, and why. Refuse too much video."""
    problems, lengths = {}, []
    for place, picture in enumerate(pictures):
        try:
            if is_video(picture):
                lengths.append(_checked_length(picture, limits))
            else:
                check_header(picture.source, limits.image_pixels)
        except UnreadableError as error:
            problems[place] = str(error)
        except Exception as error:
            problems[place] = failure(picture, error)
    if sum(lengths) > limits.video_seconds + 1:
        raise too_much_video(f"{sum(lengths):.0f} s of video", f"{limits.video_seconds:g} s")
    if (frames := sum(math.floor(length * fps) for length in lengths)) > limits.frames:
        raise too_much_video(f"{frames:,} frames at {fps:g} a second", f"{limits.frames:,}")
    return problems


def failure(upload: Picture, error: Exception) -> str:
    """Make a fault of the server's own one file's problem, so that the others are answered."""
    log.warning(f"Failed on {upload.name}: {type(error).__name__}: {first_line(error)}")
    return f"the server failed on it ({first_line(error)})"


def too_much_video(amount: str, limit: str) -> HTTPException:
    remedy = "Send a shorter clip, or run: crowdfeel predict VIDEO --report report.html"
    return HTTPException(413, f"This is {amount}, and the limit is {limit}. {remedy}")


def _checked_length(video: Picture, limits: Limits) -> float:
    with open_video(video.source) as (_, stream):
        if stream.codec_context.width * stream.codec_context.height > limits.video_pixels:
            size = f"{limits.video_pixels / 1e6:g} megapixels"
            raise UnreadableError(f"its frames have more than {size}; save a smaller copy")
    return duration(video.source)


def _label(name: str | None) -> str:
    """Drop control characters, which would act on the terminal that shows the server's notes."""
    return "".join(sign for sign in name or "" if sign >= " " and not "\x7f" <= sign <= "\x9f")
