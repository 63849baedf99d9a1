"""Models on disk: ``model.json``, one safetensors file and, if it was tuned, the backbone.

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
from typing import TYPE_CHECKING, Any

import safetensors.numpy

from crowdfeel.encoders.cache import stamp
from crowdfeel.encoders.spec import EncoderSpec
from crowdfeel.encoders.weights import content_revision
from crowdfeel.errors import InputError
from crowdfeel.files import DRAFT_PREFIX, check_parent, locked, scratch_folder, written_atomically
from crowdfeel.model.migration import migrated

if TYPE_CHECKING:
    from crowdfeel.model.model import Model
    from crowdfeel.model.state import Tensors

FORMAT = "crowdfeel-model"
VERSION = 2
MANIFEST = "model.json"

PACKED = (
    *("summary", "estimator", "prior", "familiarity", "intervals"),
    *("fingerprints", "signatures", "groups"),
)
OWN_FILE = re.compile(r"weights-[0-9a-f]{16}\.safetensors|backbone-[0-9a-f]{16}")


def check_destination(folder: Path) -> None:
    """Refuse a place that holds anything but a model."""
    check_parent(folder)
    # An interrupted first save may have left its own files.
    if not folder.exists() or (folder.is_dir() and all(map(_is_ours, folder.iterdir()))):
        return
    if not _manifest(folder):
        raise InputError(f"{folder} exists and is not a crowdfeel model. Name a new folder.")


def save(model: "Model", folder: Path) -> None:
    check_destination(folder)
    if not folder.exists():
        try:
            with written_atomically(folder) as draft:
                _write(model, draft)
            return
        except OSError:
            if not _manifest(folder):  # Otherwise another save made the folder meanwhile.
                raise
    with locked(folder):
        _write(model, folder)


@contextmanager
def opened(folder: Path) -> Iterator[dict[str, Any]]:
    """Yield a model's checked manifest. What then fails to fit is reported as damage."""
    while True:
        before = stamp(folder / MANIFEST)
        try:
            manifest = _read_whole(folder)
            break
        except InputError:
            if stamp(folder / MANIFEST) == before:
                raise
    with _reporting_damage(folder):
        yield migrated(manifest)


def _read_whole(folder: Path) -> dict[str, Any]:
    """Return the manifest with the weights under ``tensors``, once all its files prove right."""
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
        if manifest["backbone"]:
            spec = read_spec(manifest, folder)
            backbone = Path(spec.name)
            if not backbone.is_dir() or content_revision(backbone) != spec.revision:
                raise ValueError(f"{backbone.name} is missing or has changed")
        return manifest | {"tensors": safetensors.numpy.load(weights)}


@contextmanager
def _reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The model {folder} is damaged ({error}). Restore a copy.") from error


def read_spec(manifest: dict[str, Any], folder: Path) -> EncoderSpec:
    """Return the encoder of a model of pictures."""
    spec = EncoderSpec.from_json(manifest["encoder"])
    if not manifest["backbone"]:
        return spec
    return replace(spec, name=str(_own_file(folder, manifest["backbone"]).absolute()))


def read_tensors(manifest: dict[str, Any], folder: Path) -> "Tensors":
    return manifest["tensors"]


def read_parts(manifest: dict[str, Any], tensors: "Tensors", folder: Path) -> dict[str, Any]:
    """Return all the fields of a model but its encoder."""
    from crowdfeel.model.state import UnknownEstimatorError, unpack

    names = {key: manifest[key] and tuple(manifest[key]) for key in ("labels", "features")}
    try:
        return names | {name: unpack(manifest[name], tensors) for name in PACKED}
    except UnknownEstimatorError as error:
        raise InputError(
            f"{folder} needs the estimator {error}, which this crowdfeel does not have. "
            "Use the version that trained it."
        ) from None


def checksum(manifest: dict[str, Any]) -> str:
    """Hash all but the encoder's name, which is a folder's path that its owner may have to mend."""
    encoder = manifest["encoder"] and manifest["encoder"] | {"name": None}
    text = json.dumps(manifest | {"encoder": encoder, "checksum": None}, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _write(model: "Model", folder: Path) -> None:
    from crowdfeel.model.state import pack

    tensors: Tensors = {}
    packed = {name: pack(getattr(model, name), tensors, name) for name in PACKED}
    weights = safetensors.numpy.save(tensors)
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "labels": model.labels,
        "features": model.features,
        "encoder": model.encoder and model.encoder.spec.to_json(),
        "faces": bool(model.encoder and model.encoder.faces),
        "backbone": None,
        "weights": _weights_name(weights),
        **packed,
    }
    with written_atomically(folder / manifest["weights"]) as draft:
        draft.write_bytes(weights)
    if model.encoder and model.summary["tuning"]:
        spec = model.encoder.spec
        name = manifest["encoder"]["name"] = manifest["backbone"] = f"backbone-{spec.key[:16]}"
        if not (folder / name).exists():
            with written_atomically(folder / name) as draft:
                draft.mkdir()
                # copytree would copy the permissions too.
                for file in filter(Path.is_file, Path(spec.name).iterdir()):
                    shutil.copyfile(file, draft / file.name)
    manifest["checksum"] = checksum(manifest)
    with written_atomically(folder / MANIFEST) as draft:
        draft.write_text(json.dumps(manifest, indent=1, ensure_ascii=False), "utf-8")
    with scratch_folder(folder) as discarded:  # A kill then leaves no half backbone to be reused.
        for path in folder.iterdir():
            if OWN_FILE.fullmatch(path.name) and path.name not in manifest.values():
                with suppress(PermissionError):  # On Windows a load may have it open.
                    path.rename(discarded / path.name)


def _manifest(folder: Path) -> dict[str, Any] | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except (OSError, ValueError):
        return None
    return manifest if isinstance(manifest, dict) and manifest.get("format") == FORMAT else None


def _is_ours(path: Path) -> bool:
    return bool(OWN_FILE.fullmatch(path.name)) or path.name.startswith(DRAFT_PREFIX)


def _own_file(folder: Path, name: str) -> Path:
    if not OWN_FILE.fullmatch(name):
        raise ValueError(f"{name!r} is no file of a model")
    return folder / name


def _weights_name(weights: bytes) -> str:
    return f"weights-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"
