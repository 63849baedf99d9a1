"""Names that are fit to pass on: a report must not tell where files lie on its author's disk."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

_LEAVES_THE_FOLDER = re.compile(r"[/\\]|~[^/\\]*[/\\]|\.\.[/\\]|[A-Za-z]:[/\\]|file:")


def public_names(names: Iterable[object]) -> list[str]:
    """Cut each absolute path down to its file's name, and the folders that tell it from others.

    So is a path that starts with ``..``. Any other name stays as it was typed.
    """
    typed = [str(name) for name in names]
    paths = {name: _parts(name) for name in set(typed) if _LEAVES_THE_FOLDER.match(name)}
    short = {}
    depth = 1
    while paths:
        tails = {name: "/".join(parts[-depth:]) for name, parts in paths.items()}
        counts = Counter(tails.values())
        depth += 1
        for name, tail in tails.items():
            if counts[tail] == 1 or depth >= len(paths[name]):
                short[name] = tail
                del paths[name]
    return [short.get(name, name) for name in typed]


def public_value(value: Any) -> str:
    """Write a setting or a word of a command, either of which may be or hold ``KEY=PATH``."""
    return "=".join(public_names([part])[0] for part in str(value).split("="))


def _parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part not in ("", "..")]
