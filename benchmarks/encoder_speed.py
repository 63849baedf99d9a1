"""Files to vectors with an empty cache, against transformers as its documentation uses it.

    python -m benchmarks.encoder_speed DATA_FOLDER

Both run on all of the CPU's cores, and are loaded and warmed up before the clock starts.
"""

import os
import tempfile
import time
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image, ImageChops, ImageOps

from benchmarks.datasets import arguments, print_table
from benchmarks.transformers_peer import peers
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.spec import SIGLIP_2
from crowdfeel.media.finding import find_media

BATCH_SIZES = (1, 8, 32)
PHOTO_SIZE = (4000, 3000)
HEADER = ["Files", "Pipeline", "Images a second", "Speed-up", "Mean cosine", "Least cosine"]


def embed_in_batches(peer, size, files):
    batches = (files[start : start + size] for start in range(0, len(files), size))
    opened = ([Image.open(file).convert("RGB") for file in batch] for batch in batches)
    return np.concatenate([peer.embed(images) for images in opened])


def embed_afresh(encoder, files):
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, CROWDFEEL_CACHE=empty):
        return np.stack([row.vector for row in encoder.embed(find_media(files))])


def timed(embed, files):
    """Return the images a second, and the vectors."""
    embed(files[:2])
    began = time.perf_counter()
    vectors = embed(files)
    return len(files) / (time.perf_counter() - began), vectors


def write_photos(files, folder):
    """Enlarge pictures and add a sensor's grain, so that they decode as slowly as a phone's."""
    noise = np.random.default_rng(0).normal(128, 4, (*PHOTO_SIZE[::-1], 3))
    grain = Image.fromarray(noise.astype(np.uint8))
    for file in files:
        large = ImageOps.fit(Image.open(file).convert("RGB"), PHOTO_SIZE)
        ImageChops.add(large, grain, offset=-128).save(folder / f"{file.stem}.jpg", quality=92)
    return sorted(folder.iterdir())


def race(title, files, rivals, encoders):
    """Return the table's rows. The speed-up is over the fastest peer, at its best batch size."""
    runs = {}
    for peer in rivals:
        tried = {size: timed(partial(embed_in_batches, peer, size), files) for size in BATCH_SIZES}
        best = max(tried, key=lambda size: tried[size][0])
        runs[f"transformers, {peer.precision}, batches of {best}"] = tried[best]
    peer_speed, exact = max(speed for speed, _ in runs.values()), next(iter(runs.values()))[1]
    for encoder in encoders:
        runs[f"crowdfeel, {encoder.spec.precision}"] = timed(partial(embed_afresh, encoder), files)
    rows = []
    for pipeline, (speed, vectors) in runs.items():
        cosines = np.vecdot(vectors, exact)
        speeds = f"{speed:.1f}", f"{speed / peer_speed:.2f}"
        rows.append([title, pipeline, *speeds, cosines.mean(), cosines.min()])
    return rows


def main():
    parser = arguments(__doc__)
    parser.add_argument("--images", type=int, default=64, help="how many small JPEGs")
    parser.add_argument("--photos", type=int, default=16, help="how many large ones")
    options = parser.parse_args()
    files = sorted((options.data / "flickr_ldl" / "images").iterdir())
    files = [files[row] for row in np.random.default_rng(0).permutation(len(files))]
    rivals = peers()
    encoders = [Encoder(SIGLIP_2.at_precision(precision)) for precision in ("int8", "float32")]
    for encoder in encoders:
        encoder.start()

    small = files[: options.images]
    rows = race(f"{len(small)} JPEGs of 500 px", small, rivals, encoders)
    with tempfile.TemporaryDirectory() as folder:
        large = write_photos(files[-options.photos :], Path(folder))
        rows += race(f"{len(large)} photos of 12 megapixels", large, rivals, encoders)
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
