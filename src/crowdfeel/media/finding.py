"""From the paths that a user gives to the images and videos that they mean."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from crowdfeel.media.picture import Picture

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif", ".avif"}
    | {".gif", ".bmp", ".tif", ".tiff", ".jp2", ".ppm", ".pgm", ".pbm"}
)
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".flv", ".ogv", ".3gp"}
    | {".mpg", ".mpeg", ".ts", ".mts", ".m2ts"}
)
MEDIA_SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES

SYSTEM_FOLDERS = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"})


def find_media(paths: Iterable[str | Path]) -> Iterator[Picture]:
    """Yield each file as given, even a missing one, and the media under each folder by name."""
    for path in paths:
        if Path(path).is_dir():
            yield from _walk(os.fspath(path), above=frozenset())
        else:
            yield _picture(os.fspath(path))


def is_video(picture: Picture) -> bool:
    """Tell a video by its file's suffix or, where it is given as bytes, by that of its name."""
    suffix = _suffix(picture)
    is_played = picture.plays or picture.time is not None
    return suffix in VIDEO_SUFFIXES or (suffix == ".gif" and is_played)


def playing(picture: Picture) -> Picture:
    """Make a video of an animated GIF. One that people judged as a whole stays its first frame."""
    if _suffix(picture) != ".gif":
        return picture
    from crowdfeel.media.images import is_animated_gif

    return replace(picture, plays=is_animated_gif(picture.source))


def is_junk(name: str) -> bool:
    """Tell whether a file or folder is hidden, or one that an operating system left behind."""
    return name.startswith(".") or name in SYSTEM_FOLDERS


def _walk(folder: str, above: frozenset[Path]) -> Iterator[Picture]:
    real = Path(folder).resolve()
    if real in above:  # A link that leads back up would never end.
        return
    try:
        names = sorted(os.listdir(folder))  # noqa: PTH208 (names take far less memory than paths)
    except OSError:
        yield _picture(folder)  # It becomes an unreadable row, where skipping would be silent.
        return
    for name in names:
        if is_junk(name):
            continue
        path = os.path.join(folder, name)  # noqa: PTH118 (keeps the folder as it was typed)
        picture = _picture(path)
        if os.path.isdir(path):  # noqa: PTH112 (never raises)
            yield from _walk(path, above | {real})
        elif Path(name).suffix.lower() in MEDIA_SUFFIXES:
            yield picture


def _picture(path: str) -> Picture:
    # The bytes of a name need not be valid text, which no result file could hold.
    return playing(Picture(os.fsencode(path).decode(errors="backslashreplace"), Path(path)))


def _suffix(picture: Picture) -> str:
    file = picture.source if isinstance(picture.source, Path) else Path(picture.name)
    return file.suffix.lower()
