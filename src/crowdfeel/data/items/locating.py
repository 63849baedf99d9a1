"""Finding the files that a table names, however their names were typed."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from crowdfeel.data.items.matching import NameIndex, are_spellings
from crowdfeel.data.items.naming import without_query
from crowdfeel.errors import InputError, first_few
from crowdfeel.media.finding import find_media


def media_folders(beside: Path, media: Path | str | None) -> list[Path]:
    """Return where to look: in ``media``, or else in ``images`` beside the table and beside it."""
    if media is None:
        return [beside / "images", beside] if (beside / "images").is_dir() else [beside]
    if not (folder := Path(media).expanduser()).is_dir():
        raise InputError(f"--media {media} is not a folder, or a .parquet file from `embed`.")
    return [folder]


def locate(names: Sequence[str], folders: Sequence[Path]) -> list[Path]:
    """Return the file for each of these distinct names, or where it was expected if it is missing.

    A name that is no file's path is matched as `NameIndex` does. It is an error if several fit.
    """
    typed = [name.replace("\\", "/") for name in names]
    # Unlike Path.is_file, this takes a name that is too long to be a file for a missing one.
    exists = os.path.isfile
    hits = {folder: [exists(folder / name) for name in typed] for folder in folders}
    ranked = sorted(folders, key=lambda folder: -sum(hits[folder]))
    found = [
        next((folder / name for folder in ranked if hits[folder][place]), None)
        for place, name in enumerate(typed)
    ]
    for folder in ranked:
        if None in found:
            index = _index((Path(str(p.source)) for p in find_media([folder])), folder)
            found = [path or _find(name, index) for path, name in zip(found, typed, strict=True)]
        if any(found):
            break  # Further afield, a file of the same name would be another data set's.
    _check_distinct(typed, found)
    return [path or ranked[0] / name for path, name in zip(found, typed, strict=True)]


def locate_among(names: Sequence[str], paths: Iterable[Path]) -> list[Path]:
    """Do as `locate` does, with a list of files in place of the folders."""
    typed, index = [name.replace("\\", "/") for name in names], _index(paths, Path())
    found = [_find(name, index) for name in typed]
    _check_distinct(typed, found)
    return [path or Path(name) for path, name in zip(found, typed, strict=True)]


def _index(paths: Iterable[Path], folder: Path) -> NameIndex[Path]:
    depth = len(folder.parts)
    return NameIndex(("/".join(path.parts[depth:]), path) for path in paths)


def _find(name: str, index: NameIndex[Path]) -> Path | None:
    paths = index.find(without_query(name))
    if len(paths) > 1:
        raise InputError(
            f"{name!r} could be any of {first_few(paths)}. "
            "Write its folder and extension in the table, or give a narrower --media."
        )
    return paths[0] if paths else None


def _check_distinct(names: Sequence[str], paths: Sequence[Path | None]) -> None:
    """Refuse to let ``cats/1.jpg`` and ``dogs/1.jpg`` both stand for one ``1.jpg``."""
    first_name: dict[Path, str] = {}
    for name, path in zip(map(without_query, names), paths, strict=True):
        earlier = first_name.setdefault(path, name) if path else name
        if earlier != name and not are_spellings(earlier, name):
            raise InputError(
                f"Both {earlier!r} and {name!r} would be the file {path}. Give --media the folder "
                "that these names start from, or name the file in one way."
            )
