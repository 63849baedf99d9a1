"""AFEW-VA as released: a folder for each clip, with its frames and a JSON file of their labels."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.data.exports.export import Export
from crowdfeel.data.options import Options
from crowdfeel.data.tables.delimited import read_text
from crowdfeel.data.tables.table import Table
from crowdfeel.errors import InputError
from crowdfeel.media.finding import is_junk
from crowdfeel.media.picture import Box

_QUALITIES = ("arousal", "valence")


def find_clips(folder: Path) -> list[Path]:
    """Return the JSON files under ``folder`` that are named after their folder or lie by frames."""
    return [
        path
        for path in sorted(folder.rglob("*.json"))
        if not any(map(is_junk, path.relative_to(folder).parts))
        and (path.stem == path.resolve().parent.name or any(path.parent.glob("[0-9]*.png")))
    ]


def adapt(folder: Path, clips: Sequence[Path]) -> Export:
    """Return a row for each labelled frame. Times are frame numbers: no rate is given."""
    frames = {key: frame for clip in clips for key, frame in _frames(clip, folder).items()}
    if not frames:
        raise InputError(f"The clips in {folder} list no frames.")
    return Export(
        table=Table(pd.DataFrame.from_dict(frames, "index"), str(folder), folder),
        tool="AFEW-VA",
        defaults=Options(item="image", group="clip", time="frame"),
        bookkeeping=["clip", "actor", "frame", "face"],
        answers=_QUALITIES,
        face="face",
    )


def _frames(path: Path, root: Path) -> dict[tuple[str, int], dict[str, Any]]:
    text, place, frames = read_text(path), str(path), {}
    try:
        clip = json.loads(text)
        for number in sorted(clip["frames"], key=int):
            place, labels = f"{path}, frame {number}", clip["frames"][number]
            frames[str(path), int(number)] = {
                "image": path.with_name(f"{number}.png").relative_to(root).as_posix(),
                "clip": str(clip.get("video_id") or path.stem),
                "actor": " ".join(str(clip.get("actor") or "").split()),
                "frame": int(number),
                "face": _bounds(labels.get("landmarks")),
                **{name: float(labels.get(name, np.nan)) for name in _QUALITIES},
            }
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        reason = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{place} is not in AFEW-VA's format: {reason}.") from error
    return frames


def _bounds(landmarks: list[list[float]] | None) -> Box | None:
    points = np.array(landmarks or [], dtype=float).reshape(-1, 2)
    if len(points) == 0 or not (np.ptp(points, axis=0) > 0).all():
        return None
    (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return left, top, right, bottom
