"""Turning a transformers image processor into plain settings, which are checked against it."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from transformers import AutoImageProcessor

from crowdfeel.arrays import Floats
from crowdfeel.encoders.preprocessing import Preprocessing
from crowdfeel.encoders.pretrained import reading
from crowdfeel.errors import InputError

CUSTOMARY_CROP = 224 / 256
ROUNDING = 0.1  # In levels of 255.


def read_preprocessing(folder: Path) -> Preprocessing:
    """Return the settings that do what the model's own processor does.

    Processors give the same option different meanings, so we trust what they do to a picture.
    """
    with reading(folder):
        processor = AutoImageProcessor.from_pretrained(
            folder, backend="pil", trust_remote_code=False
        )
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (301, 433, 3), np.uint8))
    black, white, expected = (
        _processed(processor, image)
        for image in (Image.new("RGB", noise.size), Image.new("RGB", noise.size, "white"), noise)
    )
    if expected.ndim == 3 and expected.shape[2] == 3:
        std = 255 / (white[0, 0] - black[0, 0])
        mean = -black[0, 0] * std
        # timm's processor has no settings of the usual names, and crops with torchvision.
        timm = getattr(processor, "data_config", None)
        resample = Image.Resampling[timm["interpolation"].upper()] if timm else processor.resample
        for resize, bgr in product(_likely_resizes(processor, timm), (False, True)):
            candidate = Preprocessing(
                size=expected.shape[:2],
                resize=resize,
                resample=int(resample),
                mean=tuple(mean.round(3).tolist()),
                std=tuple(std.round(3).tolist()),
                bgr=bgr,
                rounds_margins=bool(timm),
            )
            if np.any(np.less(resize, candidate.size)):
                continue
            pixels = candidate.pixels(noise)[..., :: -1 if bgr else 1]
            if np.abs(pixels - (expected * std + mean)).max() < ROUNDING:
                return candidate
    raise InputError(
        f"{folder} cannot be used as an encoder: its {type(processor).__name__} does more than "
        "resize, crop and normalise a picture to one fixed size. Choose another encoder."
    )


def _processed(processor: Any, image: Image.Image) -> Floats:
    return np.moveaxis(np.asarray(processor(image)["pixel_values"][0], float), 0, -1)


def _likely_resizes(processor: Any, timm: Any) -> Iterator[int | tuple[int, int]]:
    if timm:
        height, width = (int(side / timm["crop_pct"]) for side in timm["input_size"][1:])
        yield from (height, (height, width))
        return
    size = dict(processor.size)
    for crop in (1, getattr(processor, "crop_pct", None) or CUSTOMARY_CROP):
        if size.get("shortest_edge"):
            side = int(size["shortest_edge"] / crop)
            yield from (side, (side, side))
        elif size.get("height"):
            yield int(size["height"] / crop), int(size["width"] / crop)
