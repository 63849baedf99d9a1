"""Keeping a study's items in step with the files. An answer belongs to a content, not to a name."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from crowdfeel.media.finding import find_media, is_video, playing
from crowdfeel.media.images import check_image
from crowdfeel.media.picture import Picture
from crowdfeel.media.sources import UnreadableError, open_source
from crowdfeel.media.video import duration
from crowdfeel.progress import track
from crowdfeel.study.storage import Item, Study


def found_again(study: Study) -> list[Item]:
    """Return the items under today's names. One whose content no file has is gone."""
    items = [replace(item, is_gone=not is_unchanged(study, item)) for item in study.items]
    lost = defaultdict(list)
    for item in reversed(items):
        if item.is_gone:
            lost[item.digest].append(item)
    sizes = {item.stamp.split()[0] for item in items if item.is_gone}
    for path, file in _other_files(study, items) if lost else ():
        if (stamp := stamp_of(file)).split()[0] in sizes and (same := lost[_digest(file)]):
            item = same.pop()
            items[item.id] = replace(item, path=path, stamp=stamp, is_gone=False)
    return [i if i.is_gone else replace(i, stamp=stamp_of(study.file_of(i))) for i in items]


def new_items(study: Study) -> tuple[list[Item], dict[str, str]]:
    """Return an item for each file that has none, and by name why other files cannot be one."""
    items: list[Item] = []
    problems, wants_videos = {}, study.design.kind == "trace"
    for path, file in track(list(_other_files(study, study.items)), "Reading new files"):
        item = Item(len(study.items) + len(items), path, "", stamp_of(file))
        try:
            if is_video(playing(Picture(item.name, file))) != wants_videos:
                needs = "--trace takes videos" if wants_videos else "videos take --trace"
                raise UnreadableError(needs)
            if not wants_videos:
                check_image(file)
            seconds = duration(file) if wants_videos else None
            items.append(replace(item, digest=_digest(file), seconds=seconds))
        except UnreadableError as error:
            problems[item.name] = str(error)
    return items, problems


def is_unchanged(study: Study, item: Item) -> bool:
    """Tell whether an item's file still has its content, without reading one that is untouched."""
    file = study.file_of(item)
    return stamp_of(file) == item.stamp or _digest(file) == item.digest


def stamp_of(file: Path) -> str:
    try:
        status = file.stat()
    except OSError:
        return "missing"
    return f"{status.st_size} {status.st_mtime_ns}"


def _digest(file: Path) -> str:
    try:
        with open_source(file) as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except UnreadableError:
        return ""


def _other_files(study: Study, items: list[Item]) -> Iterator[tuple[bytes, Path]]:
    """Yield the media that are none of these items, each with its path inside their folder."""
    taken, folder = {item.path for item in items if not item.is_gone}, study.media_folder
    for picture in find_media([study.media]):
        file = Path(str(picture.source))
        if (path := os.fsencode(file.relative_to(folder).as_posix())) not in taken:
            yield path, file
