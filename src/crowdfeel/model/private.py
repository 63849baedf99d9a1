"""What a model knows of its owner's people, pictures and folders, kept from being published."""

import base64
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import safetensors.numpy

from crowdfeel.encoders.spec import public_name
from crowdfeel.model.packing import Arrays

IGNORE_FILE = ".gitignore"
IGNORE_RULE = b"/private-*.json\n"
"""Git and the Hugging Face hub both follow it."""

Keys: TypeAlias = tuple[str | int, ...]


def withhold(manifest: dict[str, Any], arrays: Arrays) -> list[dict[str, Any]]:
    """Put stand-ins in a manifest and take out their arrays. Return what `restore` needs."""
    withheld = []
    for keys, stand_in in _stand_ins(manifest):
        parent = _at(manifest, keys[:-1])
        if (own := parent.get(keys[-1])) and own != stand_in:
            withheld.append({"at": keys, "public": stand_in, "private": own})
            parent[keys[-1]] = stand_in
            if stand_in is None:
                del parent[keys[-1]]
                content = safetensors.numpy.save({own["array"]: arrays.pop(own["array"])})
                withheld[-1]["arrays"] = base64.b64encode(content).decode()
    return withheld


def restore(manifest: dict[str, Any], arrays: Arrays, withheld: list[dict[str, Any]]) -> None:
    for entry in withheld:
        *above, key = entry["at"]
        parent = _at(manifest, tuple(above))
        if parent.get(key) == entry["public"]:  # Its owner may have mended an encoder's path.
            parent[key] = entry["private"]
        if "arrays" in entry:
            arrays.update(safetensors.numpy.load(base64.b64decode(entry["arrays"])))


def keep_from_uploads(folder: Path) -> None:
    """Add the rule to the folder's list of ignored files, after any of the user's own."""
    file = folder / IGNORE_FILE
    rules = file.read_bytes() if file.exists() else b""
    if IGNORE_RULE.strip() not in rules.splitlines():
        with file.open("ab") as stream:
            stream.write(b"\n" * bool(rules) + IGNORE_RULE)


def _stand_ins(manifest: dict[str, Any]) -> Iterator[tuple[Keys, Any]]:
    """Yield each private entry's place and what is published there, which for an array is None."""
    model = manifest["model"]
    yield ("model", "seen", "signatures"), None  # A rough icon of each picture can be drawn.
    for place, entry in enumerate(manifest["encoders"]):
        yield ("encoders", place, "name"), public_name(entry["name"])
    yield ("model", "training", "encoder"), public_name(model["training"].get("encoder", ""))
    panels = [("raters",), *(("raters_by_quality", q) for q in model.get("raters_by_quality", ()))]
    known = {keys: (_at(model, keys) or {}).get("names", []) for keys in panels}
    everyone = dict.fromkeys(name for names in known.values() for name in names)
    numbered = {name: f"rater-{n + 1}" for n, name in enumerate(everyone)}
    for keys, names in known.items():
        if names:
            yield ("model", *keys, "names"), [numbered[name] for name in names]

    # The conditions on rows quote cells, and a table may have a column for each person.
    at, layout = ("model", "training", "layout"), model["training"]["layout"]
    yield from [((*at, "keep"), {}), ((*at, "drop"), {})]
    yield from [((*at, "options", "where"), []), ((*at, "options", "rater_columns"), [])]
    if layout.get("across") == "raters":
        people = {*layout.get("answers", ()), *layout.get("left_out", ())}
        for role in ("answers", "left_out", "decimal_commas"):
            yield (*at, role), [name for name in layout.get(role, ()) if name not in people]


def _at(data: Any, keys: Keys) -> Any:
    for key in keys:
        data = data[key] if isinstance(key, int) else data.get(key, {})
    return data
