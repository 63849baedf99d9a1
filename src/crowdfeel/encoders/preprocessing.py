"""How a picture becomes a network's input. It travels with the weights, and needs only Pillow."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels: TypeAlias = NDArray[np.uint8]
"""Height x width x (red, green, blue)."""

THIN_STRIP = 20
"""The ratio of a picture's sides beyond which only its centre is resized."""


@dataclass(frozen=True, kw_only=True)
class Preprocessing:
    """Resize, then keep the centre. The network itself applies ``bgr``, ``mean`` and ``std``.

    Attributes:
        size: The height and width that the network takes.
        resize: The length that the shorter side is scaled to, or a height and width to stretch to.
        resample: The number of Pillow's filter.
        mean: What is taken from each of the network's channels, on the scale of 0 to 255.
        std: What each channel is then divided by.
        bgr: Whether the network's first channel is blue.
        rounds_margins: Whether half of an odd margin is rounded, as in torchvision, or cut down.
    """

    size: tuple[int, int]
    resize: int | tuple[int, int]
    resample: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    bgr: bool = False
    rounds_margins: bool = False

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        settings: dict[str, Any] = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in fields.items()
        }
        return cls(**settings)

    @property
    def shorter_side(self) -> int:
        """The shorter side of the smallest picture that need not be enlarged."""
        return self.resize if isinstance(self.resize, int) else max(self.resize)

    @property
    def decoded_side(self) -> int:
        """The least shorter side to which a large picture is reduced while it is decoded."""
        return 2 * self.shorter_side

    def at_size(self, size: int, shorter_side: int | None = None) -> Self:
        """Return the steps for a square of ``size``, by default showing the same part as now."""
        zoom = size / min(self.size)
        if shorter_side is None and isinstance(self.resize, tuple):
            side = round(min(self.resize) * zoom)
            return replace(self, size=(size, size), resize=(side, side))
        shorter_side = shorter_side or round(self.shorter_side * zoom)
        return replace(self, size=(size, size), resize=shorter_side)

    def resized(self, image: Image.Image) -> Image.Image:
        """Return the whole picture at the scale at which it is cropped."""
        height, width = self._resized_shape(image)
        return image.resize((width, height), self.resample)

    def box(self, image: Image.Image) -> tuple[float, float, float, float]:
        """Return the left, top, right and bottom of the part of ``image`` that the network sees."""
        height, width = self._resized_shape(image)
        left, top, right, bottom = self._centre(height, width)
        return (
            left * image.width / width,
            top * image.height / height,
            right * image.width / width,
            bottom * image.height / height,
        )

    def pixels(self, image: Image.Image) -> Pixels:
        """Return the network's input for an RGB picture."""
        height, width = self._resized_shape(image)
        if max(height, width) > THIN_STRIP * min(height, width):
            # The whole could fill the memory. Its centre alone differs only in rounding.
            return np.array(image.resize(self.size[::-1], self.resample, self.box(image)))
        return np.array(self.resized(image).crop(self._centre(height, width)))

    def _centre(self, height: int, width: int) -> tuple[int, int, int, int]:
        whole = round if self.rounds_margins else math.floor
        top, left = whole((height - self.size[0]) / 2), whole((width - self.size[1]) / 2)
        return left, top, left + self.size[1], top + self.size[0]

    def _resized_shape(self, image: Image.Image) -> tuple[int, int]:
        if isinstance(self.resize, tuple):
            return self.resize
        shorter = min(image.size)
        return self.resize * image.height // shorter, self.resize * image.width // shorter
