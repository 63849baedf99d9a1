"""A pointer to pixels, which is cheap to hold and is decoded only when needed."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TypeAlias

Box: TypeAlias = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels of the upright picture."""


class Status(StrEnum):
    """What became of an input."""

    OK = "ok"
    UNREADABLE = "unreadable"
    NO_FACE = "no_face"


@dataclass(frozen=True, slots=True)
class Picture:
    """An image, or one moment of a video.

    Attributes:
        name: What the user calls it.
        source: The file, which may be missing, or the file's bytes.
        time: For a video, the seconds from its start at which the wanted frame is on screen.
        face: The bounds of the face's landmarks, where a data set gives them.
        plays: Whether it is an animated GIF that is to be taken as a video.
    """

    name: str
    source: Path | bytes = field(repr=False)
    time: float | None = None
    face: Box | None = None
    plays: bool = False
