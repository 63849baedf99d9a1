"""How a picture becomes a network's input. It travels with the weights, and needs only Pillow."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels: TypeAlias = NDArray[np.uint8]
"""Height x width x (red, green, blue)."""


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
    """

    size: tuple[int, int]
    resize: int | tuple[int, int]
    resample: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    bgr: bool = False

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
        (height, width), (full_height, full_width) = self.size, self._resized_shape(image)
        left, top = (full_width - width) // 2, (full_height - height) // 2
        return (
            left * image.width / full_width,
            top * image.height / full_height,
            (left + width) * image.width / full_width,
            (top + height) * image.height / full_height,
        )

    def pixels(self, image: Image.Image) -> Pixels:
        """Return the network's input for an RGB picture."""
        # Resizing only the part that is kept spares a thin strip from becoming a huge picture.
        return np.array(image.resize(self.size[::-1], self.resample, self.box(image)))

    def _resized_shape(self, image: Image.Image) -> tuple[int, int]:
        if isinstance(self.resize, tuple):
            return self.resize
        shorter = min(image.size)
        return self.resize * image.height // shorter, self.resize * image.width // shorter
