"""Pictures as batches of pixels, decoded in threads a little ahead of the backbone."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageOps

from crowdfeel.arrays import Ints
from crowdfeel.encoders.preprocessing import Pixels, Preprocessing
from crowdfeel.errors import InputError
from crowdfeel.media.picture import Picture
from crowdfeel.media.reading import read_picture

BATCHES_AHEAD = 2
THREADS = 8


@dataclass(frozen=True)
class Crops:
    """The training pictures, and how they are cut. `Tuning` describes the settings."""

    pictures: Sequence[Picture]
    faces: bool
    preprocessing: Preprocessing
    least_crop: float
    flip: bool

    def batches(self, batches: Iterable[Ints], seed: Sequence[int] = ()) -> Iterator[Pixels]:
        """Yield the pixels of each batch of rows: random crops given a seed, or else the centres.

        A crop follows from the seed and its row alone, so it is the same in whichever thread or
        process it is cut, and after a resumption.
        """
        waiting: deque[list[Future[Pixels]]] = deque()
        with ThreadPoolExecutor(THREADS, "crowdfeel-crops") as pool:
            for rows in batches:
                waiting.append([pool.submit(self._pixels, row, seed) for row in rows])
                if len(waiting) > BATCHES_AHEAD:
                    yield np.stack([job.result() for job in waiting.popleft()])
            for jobs in waiting:
                yield np.stack([job.result() for job in jobs])

    def _pixels(self, row: int, seed: Sequence[int]) -> Pixels:
        picture = self.pictures[row]
        at_least = math.ceil(self.preprocessing.shorter_side / (self.least_crop if seed else 1))
        try:
            image = read_picture(picture, self.faces, at_least)
        except InputError as error:
            raise InputError(
                f"{picture.name} could be read before, but not now: {error}. "
                "Put it back and run the same command again to resume."
            ) from error
        if not seed:
            return self.preprocessing.pixels(image)
        return self._random_crop(image, np.random.default_rng([*seed, row]))

    def _random_crop(self, image: Image.Image, rng: np.random.Generator) -> Pixels:
        usual = np.reshape(self.preprocessing.box(image), (2, 2))
        sides = (usual[1] - usual[0]) * rng.uniform(self.least_crop, 1)
        corner = rng.random(2) * (image.size - sides).clip(0)
        box = (*corner, *np.minimum(corner + sides, image.size))
        crop = image.resize(self.preprocessing.size[::-1], self.preprocessing.resample, box)
        return np.asarray(ImageOps.mirror(crop) if self.flip and rng.random() < 0.5 else crop)
