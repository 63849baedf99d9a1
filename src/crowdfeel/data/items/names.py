"""Matching the names in one file to those in another, however each was typed."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from crowdfeel.data.tables.table import folded

_EXTENSION = re.compile(r"(?<=.)\.([a-z][a-z0-9]{1,4}|3gp)(\.gz)?$", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"0*(\d+?)(\.0+)?")


def stem(name: str) -> str:
    """Return a file's name without its folders and extension."""
    return _EXTENSION.sub("", name.replace("\\", "/").rpartition("/")[2])


class NameIndex:
    """Finds what a name stands for.

    A name that is there as typed wins. Otherwise case, Unicode form and leading zeros do not
    count, and one of the two names may lack the other's folders or extension. Only one may:
    ``cats/1.jpg`` is not ``dogs/1.jpg``.
    """

    def __init__(self, names_and_places: Iterable[tuple[str, int]]) -> None:
        self._typed: dict[str, list[int]] = defaultdict(list)
        for name, place in names_and_places:
            self._typed[name].append(place)

    def find(self, name: str) -> list[int]:
        """Return the places that fit the name best: none, one or, if it is ambiguous, several."""
        if name in self._typed:
            return sorted(set(self._typed[name]))
        whole, shortened = self._loose
        key = _key(name)
        fits = [whole.get(key), shortened.get(key), *map(whole.get, _shortened(key))]
        return sorted(set(next(filter(None, fits), [])))

    @cached_property
    def _loose(self) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        whole: dict[str, list[int]] = defaultdict(list)
        shortened: dict[str, list[int]] = defaultdict(list)
        for name, places in self._typed.items():
            whole[key := _key(name)] += places
            for short in _shortened(key):
                shortened[short] += places
        return whole, shortened


def _key(name: str) -> str:
    key = folded(name).replace("\\", "/")
    return number[1] if (number := _WHOLE_NUMBER.fullmatch(key)) else key


def _shortened(key: str) -> list[str]:
    parts = key.split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts))]
    stems = [_key(_EXTENSION.sub("", tail)) for tail in tails if _EXTENSION.search(tail)]
    return tails[1:] + stems
