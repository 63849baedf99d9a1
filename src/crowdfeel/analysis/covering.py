"""Maps from covering parts of a picture, which need nothing of an encoder but its answers."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image

from crowdfeel.arrays import Floats
from crowdfeel.encoders.encoder import Encoder

CELLS = 28
"""Along each side of a map."""

PATCH = 10, 4
PEEPHOLE = 12, 5
"""A square's side in cells, and over how many rows and columns of places it is moved."""

MOST_HEAT = 0.9
PIXELS_AT_ONCE = 2**25

SMOOTHNESS = 3.0
"""In cells, how far the effects of two places go together."""

NOISE = 0.1
"""The share of the answers' variance that is not taken to add up over places."""


class Covered:
    """A picture's rows with a patch on each place, and with all but a peephole there covered.

    A patch misses what the picture says twice, and a peephole misses what needs its surroundings.
    A map is the mean of the two. The cover is the median colour of what the encoder sees.

    Attributes:
        rows: The picture's own, those with patches, those with peepholes, and a blank one.
    """

    def __init__(self, image: Image.Image, encoder: Encoder) -> None:
        self._image, self._encoder = image, encoder
        left, top, right, bottom = encoder.spec.preprocessing.box(image)
        self._box = int(left), int(top), math.ceil(right), math.ceil(bottom)
        seen = np.asarray(image.crop(self._box))
        colour = np.median(seen.reshape(-1, 3), axis=0).astype(np.uint8)
        self._fill = Image.new("RGB", seen.shape[1::-1], tuple(colour))
        gaps = Image.fromarray(np.abs(seen - colour.astype(np.float32)).mean(axis=2))
        self._contrast = np.asarray(gaps.resize((CELLS, CELLS), Image.Resampling.BOX), float)
        self._patches, self._peepholes = _windows(*PATCH), _windows(*PEEPHOLE)
        nothing = np.zeros(CELLS**2)
        self.rows = self._embedded([nothing, *self._patches, *1 - self._peepholes, 1 - nothing])

    def effects(self, answers: Floats) -> Floats:
        """Return what each cell adds to each column of the ``answers`` for `rows`.

        The shape is (columns, `CELLS`, `CELLS`).
        """
        whole, patched, peeped, blank = np.split(
            answers.astype(float), [1, 1 + len(self._patches), -1]
        )
        # A blank picture is like none that the model knows, so it is trusted only among the middle
        # half of the peepholes. Their mean would make idle places the opposite of a strong one.
        gains = peeped - blank.clip(*np.quantile(peeped, [0.25, 0.75], axis=0))
        effects = self._spread(self._patches, whole - patched)
        effects += self._spread(self._peepholes, gains)
        return effects.T.reshape(-1, CELLS, CELLS) / 2

    def without_hottest(self, heat: Floats) -> Floats:
        """Return the row with the cells covered that hold most of a map's heat, as a test of it."""
        ranked = np.sort(heat, axis=None)
        least = ranked[np.searchsorted(ranked.cumsum(), (1 - MOST_HEAT) * ranked.sum())]
        return self._embedded([(heat >= least).astype(float)])

    def _embedded(self, masks: Sequence[Floats]) -> Floats:
        step = max(PIXELS_AT_ONCE // math.prod(self._image.size), 2)
        parts = (map(self._covered, masks[k : k + step]) for k in range(0, len(masks), step))
        return np.vstack([self._encoder.embed_images(part) for part in parts])

    def _covered(self, cells: Floats) -> Image.Image:
        """Return a copy in which the cells above 0 are covered."""
        mask, copy = Image.fromarray(cells.reshape(CELLS, CELLS) > 0), self._image.copy()
        copy.paste(self._fill, self._box, mask.resize(self._fill.size, Image.Resampling.NEAREST))
        return copy

    def _spread(self, windows: Floats, sums: Floats) -> Floats:
        """Return the smooth effects whose sums over the windows are nearly those measured.

        This is the mean of a Gaussian process whose variance follows how much each cell differs
        from the cover. A cell that covering leaves as it is can have had no effect.
        """
        deviations = np.sqrt(self._contrast.ravel())
        with_sums = deviations[:, None] * (_nearness() @ (windows * deviations).T)
        among_sums = windows @ with_sums
        noise = NOISE * among_sums.diagonal().mean() or 1
        return with_sums @ np.linalg.solve(among_sums + noise * np.eye(len(windows)), sums)


@cache
def _windows(side: int, places: int) -> Floats:
    """Return a row of cells for each place of a square, with 1 inside it."""
    starts, cells = np.linspace(0, CELLS - side, places).round()[:, None], np.arange(CELLS)
    inside = ((starts <= cells) & (cells < starts + side)).astype(float)
    return np.kron(inside, inside)


@cache
def _nearness() -> Floats:
    cells = np.arange(CELLS)
    along = np.exp(-0.5 * ((cells[:, None] - cells) / SMOOTHNESS) ** 2)
    return np.kron(along, along)
