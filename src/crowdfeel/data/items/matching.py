"""Matching the names in one place to those in another, however each was typed."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Generic, TypeAlias, TypeVar

from crowdfeel.data.tables.label_studio import UPLOAD_PREFIX
from crowdfeel.names import folded

T = TypeVar("T", bound=Hashable)
Folders: TypeAlias = tuple[str, ...]

_EXTENSION = re.compile(r"(?<=.)\.([a-z][a-z0-9]{1,4}|3gp)(\.gz)?$", re.IGNORECASE)
_PADDED_NUMBER = re.compile(r"^0*(\d+?)(\.0+)?(?=$|\.[a-z])")


def stem(name: str) -> str:
    """Return a file's name without its folders and extension."""
    return _EXTENSION.sub("", name.replace("\\", "/").rpartition("/")[2])


def are_spellings(one: str, other: str) -> bool:
    """Tell whether two names could be of one file. ``001`` and ``1`` are two ids."""
    (folders, last), (other_folders, other_last) = _split(one), _split(other)
    shared = {last, *_shortened(last)} & {other_last, *_shortened(other_last)}
    return bool(shared) and _are_nested(folders, other_folders)


class NameIndex(Generic[T]):
    """Finds what a name stands for.

    A name that is there as typed wins. Otherwise case, Unicode form and slashes do not count, and
    one of the two names may lack the other's leading folders, extension or upload prefix. Only one
    may: ``cats/1.jpg`` is not ``dogs/1.jpg``. Last of all, a number may have lost its zeros.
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


def _keys_to_file(last: str) -> set[str]:
    forms = [f"whole/{last}", *(f"short/{short}" for short in _shortened(last))]
    return {*forms, *map(_unpadded, forms)}


def _keys_to_seek(last: str) -> Iterator[str]:
    """Yield the keys from the closest fit on. A shortened name is sought among whole ones only."""
    forms = [f"whole/{last}", f"short/{last}", *(f"whole/{short}" for short in _shortened(last))]
    yield from forms
    yield from map(_unpadded, forms)


def _unpadded(key: str) -> str:
    kind, _, last = key.partition("/")
    return f"{kind}/{_PADDED_NUMBER.sub(lambda number: number[1], last)}/unpadded"


def _shortened(last: str) -> list[str]:
    plain = UPLOAD_PREFIX.sub("", last)
    forms = dict.fromkeys([_EXTENSION.sub("", last), plain, _EXTENSION.sub("", plain)])
    return [form for form in forms if form != last]


def _split(name: str) -> tuple[Folders, str]:
    *folders, last = folded(name).replace("\\", "/").split("/")
    return tuple(folder for folder in folders if folder not in ("", ".")), last


def _are_nested(one: Folders, other: Folders) -> bool:
    """Tell whether one list of folders is the end of the other."""
    return all(a == b for a, b in zip(reversed(one), reversed(other), strict=False))
