"""Models on disk: ``model.json``, one safetensors file, a card and any tuned backbone.

The files that ``model.json`` points to are named after their content. A new model's files can
so lie beside an old one's, and replacing ``model.json`` swaps the models in one step. Saves to one
folder take turns. A load takes no lock, and starts again if a save overtakes it.
"""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import safetensors.numpy
from safetensors import SafetensorError

from crowdfeel.encoders.cache import stamp
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.encoders.weights import content_revision
from crowdfeel.errors import InputError
from crowdfeel.files import DRAFT_PREFIX, check_parent, locked, scratch_folder, written_atomically
from crowdfeel.model import private
from crowdfeel.model.card import write_card
from crowdfeel.model.contents import Contents
from crowdfeel.model.migration import contents_of_format_1
from crowdfeel.model.packing import Arrays, UnknownKindError, pack, unpack
from crowdfeel.progress import log
from crowdfeel.views import POOLED

FORMAT = "crowdfeel-model"
VERSION = 2
MANIFEST = "model.json"

OWN_FILE = re.compile(
    r"weights-#\.safetensors|backbone-#|private-#\.json".replace("#", "[0-9a-f]{16}")
)

EMPTY_CLONE = (".git", ".gitattributes")
"""What a clone of a new repository on the hub holds. A save touches neither."""


def check_destination(folder: Path) -> None:
    """Refuse a place that holds anything but a model."""
    check_parent(folder)
    # An interrupted first save may have left its own files.
    if not folder.exists() or (folder.is_dir() and all(map(_is_no_obstacle, folder.iterdir()))):
        return
    if not _manifest(folder):
        raise InputError(f"{folder} exists and is not a crowdfeel model. Name a new folder.")


def save(contents: Contents, encoder: Encoder | None, folder: Path) -> None:
    check_destination(folder)
    if not folder.exists():
        try:
            with written_atomically(folder) as draft:
                _write(contents, encoder, draft)
            return
        except OSError:
            if not _manifest(folder):  # Otherwise another save made the folder meanwhile.
                raise
    with locked(folder):
        _write(contents, encoder, folder)


def published_files(folder: Path) -> list[str]:
    """Return the files and folders that a manifest needs beside it, and no earlier model's."""
    manifest = _manifest(folder) or {}
    with _reporting_damage(folder):
        entries = [manifest, *manifest.get("encoders", ())]
        names = (entry.get(key) for entry in entries for key in ("weights", "backbone"))
        return [_own_file(folder, name).name for name in names if name]


def read(folder: Path) -> tuple[Contents, Encoder | None]:
    """Return a saved model's checked contents, and its encoder as it was in training."""
    while True:
        before = stamp(folder / MANIFEST)
        try:
            return _read(folder)
        except InputError:
            if stamp(folder / MANIFEST) == before:
                raise


def _read(folder: Path) -> tuple[Contents, Encoder | None]:
    manifest = _manifest(folder)
    if manifest is None:
        raise InputError(
            f"{folder} is not a crowdfeel model: its {MANIFEST} is missing or damaged. "
            "Name a folder that `crowdfeel train` wrote."
        )
    with _reporting_damage(folder):
        if manifest["version"] > VERSION:
            raise InputError(
                f"{folder} has model format {manifest['version']}, and this crowdfeel reads up to "
                f"{VERSION}. Upgrade crowdfeel."
            )
        if manifest.get("checksum") != checksum(manifest):
            raise ValueError(f"{MANIFEST} has changed")
        weights = _own_file(folder, manifest["weights"]).read_bytes()
        if _weights_name(weights) != manifest["weights"]:
            raise ValueError(f"{manifest['weights']} has changed")
        arrays = safetensors.numpy.load(weights)
        if manifest["version"] == 1:
            contents = contents_of_format_1(manifest, arrays)
            spec = manifest["encoder"]
            entries = [spec | {key: manifest[key] for key in ("faces", "backbone")}] if spec else []
        else:
            _restore_private(manifest, arrays, folder)
            contents, entries = unpack(Contents, manifest["model"], arrays), manifest["encoders"]
        encoder = _read_encoder(entries, folder) if entries else None
        width = encoder.width if encoder else len(contents.features or ())
        contents.check(width, encoder.pooled_width if encoder else width)
        return contents, encoder


def _restore_private(manifest: dict[str, Any], arrays: Arrays, folder: Path) -> None:
    if name := manifest.get("private"):
        try:
            content = _own_file(folder, name).read_bytes()
        except FileNotFoundError:
            if (_manifest(folder) or {}).get("private") != name:  # A save has overtaken this load.
                raise
            log.info(
                f"This is a public copy of the model, without {name}. It has no names of raters, "
                "signatures of pictures, local paths or conditions on rows."
            )
            return
        if _private_name(content) != name:
            raise ValueError(f"{name} has changed")
        private.restore(manifest, arrays, json.loads(content))


def _read_encoder(entries: list[dict[str, Any]], folder: Path) -> Encoder:
    views = [entry.get("views", [POOLED]) for entry in entries]
    specs = [_read_spec(entry, folder) for entry in entries]
    encoder = Encoder(specs, entries[0]["faces"], inner_views=any(own != [POOLED] for own in views))
    if views != _view_names(encoder):
        raise UnknownKindError("other views of a picture")
    return encoder


def _view_names(encoder: Encoder) -> list[list[str]]:
    """Say what is taken from each of the encoder's networks."""
    places = range(len(encoder.specs))
    return [[view.name for view in encoder.views if view.encoder == place] for place in places]


def _read_spec(entry: dict[str, Any], folder: Path) -> EncoderSpec:
    own = ("faces", "backbone", "views")
    spec = EncoderSpec.from_json({key: value for key, value in entry.items() if key not in own})
    if entry["backbone"]:
        backbone = _own_file(folder, entry["backbone"]).absolute()
        if not backbone.is_dir() or content_revision(backbone) != spec.revision:
            raise ValueError(f"{backbone.name} is missing or has changed")
        spec = replace(spec, name=str(backbone))
    return spec


@contextmanager
def _reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except UnknownKindError as error:
        raise InputError(
            f"{folder} needs {error}, which this crowdfeel does not have. "
            "Upgrade crowdfeel, or use the version that trained it."
        ) from None
    except (OSError, AttributeError, LookupError, TypeError, ValueError, SafetensorError) as error:
        raise InputError(f"The model {folder} is damaged ({error}). Restore a copy.") from error


def checksum(manifest: dict[str, Any]) -> str:
    """Hash all but an encoder's name, which is a folder's path that its owner may have to mend."""
    if manifest["version"] == 1:
        unnamed = {"encoder": manifest["encoder"] and manifest["encoder"] | {"name": None}}
    else:
        unnamed = {"encoders": [entry | {"name": None} for entry in manifest["encoders"]]}
    text = json.dumps(manifest | unnamed | {"checksum": None}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _write_encoders(encoder: Encoder, is_tuned: bool, folder: Path) -> list[dict[str, Any]]:
    """Copy a tuned encoder's files, and return each network's entry in the manifest."""
    entries = [
        spec.to_json() | {"faces": encoder.faces, "views": views, "backbone": None}
        for spec, views in zip(encoder.specs, _view_names(encoder), strict=True)
    ]
    if is_tuned:
        (spec,), (entry,) = encoder.specs, entries
        name = entry["name"] = entry["backbone"] = f"backbone-{spec.key[:16]}"
        if not (folder / name).exists():
            with written_atomically(folder / name) as draft:
                draft.mkdir()
                # copytree would copy the permissions too.
                for file in filter(Path.is_file, Path(spec.name).iterdir()):
                    shutil.copyfile(file, draft / file.name)
    return entries


def _write(contents: Contents, encoder: Encoder | None, folder: Path) -> None:
    packed, arrays = pack(contents, Contents)
    try:
        unpack(Contents, packed, arrays)
    except ValueError as error:
        raise InputError(f"Cannot save a model that would not open again: {error}.") from error
    is_tuned = bool(contents.training.tuning)
    encoders = _write_encoders(encoder, is_tuned, folder) if encoder else []
    manifest: dict[str, Any] = {
        "format": FORMAT,
        "version": VERSION,
        "encoders": encoders,
        "model": packed,
    }
    withheld = private.withhold(manifest, arrays)
    weights = safetensors.numpy.save(arrays)
    manifest["weights"] = _weights_name(weights)
    with written_atomically(folder / manifest["weights"]) as draft:
        draft.write_bytes(weights)
    in_use = [manifest["weights"], *(entry["backbone"] for entry in encoders)]
    if withheld:
        content = json.dumps(withheld, indent=1, ensure_ascii=False).encode()
        manifest["private"] = _private_name(content)
        in_use.append(manifest["private"])
        private.keep_from_uploads(folder)
        with written_atomically(folder / manifest["private"]) as draft:
            draft.write_bytes(content)
    manifest["checksum"] = checksum(manifest)
    with written_atomically(folder / MANIFEST) as draft:
        draft.write_text(json.dumps(manifest, indent=1, ensure_ascii=False), "utf-8")
    write_card(contents, encoder, folder)
    with scratch_folder(folder) as discarded:  # A kill then leaves no half backbone to be reused.
        for path in folder.iterdir():
            if OWN_FILE.fullmatch(path.name) and path.name not in in_use:
                with suppress(PermissionError):  # On Windows a load may have it open.
                    path.rename(discarded / path.name)


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else None


def _is_no_obstacle(path: Path) -> bool:
    if path.name in EMPTY_CLONE:
        return True
    if path.name == private.IGNORE_FILE:
        return path.is_file() and path.read_bytes() == private.IGNORE_RULE
    return bool(OWN_FILE.fullmatch(path.name)) or path.name.startswith(DRAFT_PREFIX)


def _own_file(folder: Path, name: str) -> Path:
    if not OWN_FILE.fullmatch(name):
        raise ValueError(f"{name!r} is no file of a model")
    return folder / name


def _weights_name(weights: bytes) -> str:
    return f"weights-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"


def _private_name(content: bytes) -> str:
    return f"private-{hashlib.sha256(content).hexdigest()[:16]}.json"
