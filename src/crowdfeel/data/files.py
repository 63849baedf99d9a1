"""Finding the files that a table names, and matching names however each was typed."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Generic, TypeAlias, TypeVar
from urllib.parse import unquote

from crowdfeel.errors import InputError, first_few
from crowdfeel.media.finding import MEDIA_SUFFIXES, find_media
from crowdfeel.names import folded

T = TypeVar("T", bound=Hashable)
Folders: TypeAlias = tuple[str, ...]

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")
"""What Label Studio puts before the name of an uploaded file."""

_EXTENSION = re.compile(r"(?<=.)\.([a-z][a-z0-9]{1,4}|3gp)(\.gz)?$", re.IGNORECASE)
_PADDED_NUMBER = re.compile(r"^0*(\d+?)(\.0+)?(?=$|\.[a-z])")


def is_file_name(name: str) -> bool:
    """Tell whether a name or an address is that of an image or a video."""
    return PurePosixPath(_without_query(name.strip())).suffix.lower() in MEDIA_SUFFIXES


def _without_query(name: str) -> str:
    """Return the path that a web address stands for. Any other name stays as it is."""
    is_address = name.startswith(("http://", "https://", "s3://", "gs://", "file://"))
    return unquote(name.partition("?")[0]) if is_address else name


def stem(name: str) -> str:
    """Return a file's name without its folders and extension."""
    return _EXTENSION.sub("", name.replace("\\", "/").rpartition("/")[2])


def _are_spellings(one: str, other: str) -> bool:
    """Tell whether two names could be of one file. ``001`` and ``1`` are two ids."""
    (folders, last), (other_folders, other_last) = _split(one), _split(other)
    shared = {last, *_shortened(last)} & {other_last, *_shortened(other_last)}
    return bool(shared) and _are_nested(folders, other_folders)


class NameIndex(Generic[T]):
    """Finds what a name stands for.

    A name that is there as typed wins. Otherwise case, Unicode form and slashes do not count, and
    one of the two names may lack the other's leading folders, extension or upload prefix. Only one
    may: ``cats/1.jpg`` is not ``dogs/1.jpg``. Last of all, a number may have lost its zeros,
    and a name its spaces and brackets, as web servers store it.
    """

    def __init__(self, names_and_values: Iterable[tuple[str, T]]) -> None:
        self._typed: dict[str, list[T]] = defaultdict(list)
        for name, value in names_and_values:
            self._typed[name].append(value)

    def find(self, name: str) -> list[T]:
        """Return the values that fit the name best: none, one or, if it is ambiguous, several."""
        return list(dict.fromkeys(self._typed.get(name) or self._nearest(*_split(name))))

    def find_any_format(self, name: str) -> list[T]:
        """Do as `find` does, and then allow for another extension."""
        return self.find(name) or self.find(_EXTENSION.sub("", name))

    def _nearest(self, folders: Folders, last: str) -> list[T]:
        for key in _keys_to_seek(last):
            by_folders = self._loose.get(key, {})
            if folders in by_folders:
                return by_folders[folders]
            if nested := [own for own in by_folders if _are_nested(own, folders)]:
                return [value for own in nested for value in by_folders[own]]
        return []

    @cached_property
    def _loose(self) -> dict[str, dict[Folders, list[T]]]:
        index: dict[str, dict[Folders, list[T]]] = defaultdict(dict)
        for name, values in self._typed.items():
            folders, last = _split(name)
            for key in _keys_to_file(last):
                index[key].setdefault(folders, []).extend(values)
        return index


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
    paths = index.find(name)
    if len(paths) > 1:
        raise InputError(
            f"{name!r} could be any of {first_few(paths)}. "
            "Write its folder and extension in the table, or give a narrower --media."
        )
    return paths[0] if paths else None


def _check_distinct(names: Sequence[str], paths: Sequence[Path | None]) -> None:
    """Refuse to let ``cats/1.jpg`` and ``dogs/1.jpg`` both stand for one ``1.jpg``."""
    first_name: dict[Path, str] = {}
    for name, path in zip(names, paths, strict=True):
        earlier = first_name.setdefault(path, name) if path else name
        if earlier != name and not _are_spellings(earlier, name):
            raise InputError(
                f"Both {earlier!r} and {name!r} would be the file {path}. Give --media the folder "
                "that these names start from, or name the file in one way."
            )


def _keys_to_file(last: str) -> set[str]:
    forms = [f"whole/{last}", *(f"short/{short}" for short in _shortened(last))]
    return {*forms, *map(_plainest, forms)}


def _keys_to_seek(last: str) -> Iterator[str]:
    """Yield the keys from the closest fit on. A shortened name is sought among whole ones only."""
    forms = [f"whole/{last}", f"short/{last}", *(f"whole/{short}" for short in _shortened(last))]
    yield from forms
    yield from map(_plainest, forms)


def _plainest(key: str) -> str:
    kind, _, last = key.partition("/")
    stored = re.sub(r"[^-\w.]", "", last.replace(" ", "_"))
    return f"{kind}/{_PADDED_NUMBER.sub(lambda number: number[1], stored)}/plain"


def _shortened(last: str) -> list[str]:
    plain = UPLOAD_PREFIX.sub("", last)
    forms = dict.fromkeys([_EXTENSION.sub("", last), plain, _EXTENSION.sub("", plain)])
    return [form for form in forms if form != last]


def _split(name: str) -> tuple[Folders, str]:
    *folders, last = folded(_without_query(name)).replace("\\", "/").split("/")
    return tuple(folder for folder in folders if folder not in ("", ".")), last


def _are_nested(one: Folders, other: Folders) -> bool:
    """Tell whether one list of folders is the end of the other."""
    return all(a == b for a, b in zip(reversed(one), reversed(other), strict=False))
