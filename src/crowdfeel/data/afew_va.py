"""AFEW-VA as released: a folder for each clip, with its frames and a JSON file of their labels."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crowdfeel.data.dataset import Rankings
from crowdfeel.data.items.features import feature_frame
from crowdfeel.data.items.reading import ItemOptions
from crowdfeel.data.tables.table import Table
from crowdfeel.data.tables.text import read_text
from crowdfeel.errors import InputError
from crowdfeel.media.finding import is_junk
from crowdfeel.media.picture import Box, Picture
from crowdfeel.names import folded, listed

QUALITIES = ("arousal", "valence")
_GROUPS = {"clip": "clip", "video_id": "clip", "actor": "actor"}


def find_clips(folder: Path) -> list[Path]:
    """Return the JSON files under ``folder`` that are named after their folder or lie by frames."""
    return [
        path
        for path in sorted(folder.rglob("*.json"))
        if not any(map(is_junk, path.relative_to(folder).parts))
        and (path.stem == path.resolve().parent.name or any(path.parent.glob("[0-9]*.png")))
    ]


def read_afew_va(
    folder: Path, clips: Sequence[Path], score: str | None, options: ItemOptions
) -> Rankings:
    """Read every labelled frame of the ``clips``. Times are frame numbers: no rate is given."""
    if score is None or folded(score) not in QUALITIES:
        raise InputError(
            f"{folder} holds AFEW-VA clips, which are rated for two things. "
            "Choose one with --score arousal or --score valence."
        )
    if (group := _GROUPS.get(folded(options.group or "clip"))) is None:
        raise InputError(f"AFEW-VA is grouped by --group clip or actor, not by {options.group!r}.")
    if options.features:
        raise InputError(f"{folder} holds pictures, and no columns for --features to name.")

    quality = folded(score)
    frames = pd.DataFrame([frame for clip in clips for frame in _frames(clip, folder, quality)])
    if frames.empty:
        raise InputError(f"The clips in {folder} list no frames.")
    if (nameless := frames[group] == "").any():
        raise InputError(f"Clip {frames['clip'][nameless].iloc[0]} of {folder} names no actor.")
    ratings = Table(frames[list(QUALITIES)], str(folder))
    secret = ratings.matching(listed(options.privileged), without=[quality])
    return Rankings(
        items=np.array([picture.name for picture in frames["picture"]], dtype=object),
        pictures=list(frames["picture"]),
        groups=frames[group].to_numpy(dtype=object),
        times=frames["number"].to_numpy(dtype=float),
        left_out=tuple(name for name in QUALITIES if name not in (quality, *secret)),
        quality=quality,
        scores=frames[quality].to_numpy(),
        privileged=feature_frame(ratings, secret) if secret else None,
        within_groups=options.within_groups,
    )


def _frames(path: Path, root: Path, quality: str) -> list[dict[str, Any]]:
    text, place = read_text(path), str(path)
    try:
        clip = json.loads(text)
        frames = []
        for number in sorted(clip["frames"], key=int):
            place, labels = f"{path}, frame {number}", clip["frames"][number]
            if not np.isfinite(float(labels[quality])):
                raise ValueError(f"its {quality} is not a number")
            file = path.with_name(f"{number}.png")
            picture = Picture(file.relative_to(root).as_posix(), file)
            frames.append(
                {
                    "picture": replace(picture, face=_bounds(labels.get("landmarks"))),
                    "clip": str(clip.get("video_id") or path.stem),
                    "actor": " ".join(str(clip.get("actor") or "").split()),
                    "number": int(number),
                    **{name: float(labels.get(name, np.nan)) for name in QUALITIES},
                }
            )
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
