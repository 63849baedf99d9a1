"""Finding the files that a table names, however their names were typed."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from crowdfeel.data.tables.label_studio import UPLOAD_PREFIX
from crowdfeel.data.tables.table import folded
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

    A name that is no file's path may still differ from one in case, Unicode form, slashes,
    leading folders or a missing extension. If several files fit it, that is an error.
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
            index = _Index((Path(str(p.source)) for p in find_media([folder])), folder)
            found = [path or index.find(name) for path, name in zip(found, typed, strict=True)]
        if any(found):
            break  # Further afield, a file of the same name would be another data set's.
    _check_distinct(typed, found)
    return [path or ranked[0] / name for path, name in zip(found, typed, strict=True)]


def locate_among(names: Sequence[str], paths: Iterable[Path]) -> list[Path]:
    """Do as `locate` does, with a list of files in place of the folders."""
    typed, known = [name.replace("\\", "/") for name in names], dict.fromkeys(paths)
    index = _Index(known, Path())
    found = [Path(name) if Path(name) in known else index.find(name) for name in typed]
    _check_distinct(typed, found)
    return [path or Path(name) for path, name in zip(found, typed, strict=True)]


def _parts(name: str) -> tuple[str, ...]:
    return PurePosixPath(folded(name)).parts or ("",)


def _nested(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Tell whether one list of folders is the end of the other."""
    return all(a == b for a, b in zip(reversed(one), reversed(other), strict=False))


def _check_distinct(names: Sequence[str], paths: Sequence[Path | None]) -> None:
    """Refuse to let ``cats/1.jpg`` and ``dogs/1.jpg`` both stand for one ``1.jpg``."""
    first_name: dict[Path, str] = {}
    for name, path in zip(names, paths, strict=True):
        earlier = first_name.setdefault(path, name) if path else name
        if earlier != name and not _nested(_parts(name)[:-1], _parts(earlier)[:-1]):
            raise InputError(
                f"Both {earlier!r} and {name!r} would be the file {path}. "
                "Give --media the folder that these names start from."
            )


class _Index:
    """The images and videos under a folder, by every name that could stand for them."""

    def __init__(self, paths: Iterable[Path], folder: Path) -> None:
        self.files: dict[str, list[tuple[tuple[str, ...], Path]]] = defaultdict(list)
        depth = len(folder.parts)
        for path in paths:
            *parents, name = _parts("/".join(path.parts[depth:]))
            for key in {name, name.rpartition(".")[0], UPLOAD_PREFIX.sub("", name)}:
                self.files[key].append((tuple(parents), path))

    def find(self, name: str) -> Path | None:
        is_address = name.startswith(("http://", "https://", "s3://", "gs://", "file://"))
        *folders, last = _parts(unquote(name.partition("?")[0]) if is_address else name)
        files = self.files.get(last) or self.files.get(UPLOAD_PREFIX.sub("", last), [])
        fits = [(parents, path) for parents, path in files if _nested(parents, tuple(folders))]
        exact = [path for parents, path in fits if parents == tuple(folders)]
        paths = exact or [path for _, path in fits]
        if len(paths) > 1:
            raise InputError(
                f"{name!r} could be any of {first_few(paths)}. "
                "Write its folder and extension in the table, or give a narrower --media."
            )
        return paths[0] if paths else None
