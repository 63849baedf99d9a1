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

import joblib
import numpy as np
import torch
from PIL import Image, ImageChops, ImageOps
from transformers import AutoImageProcessor, AutoModel

from benchmarks.datasets import arguments, print_table
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.pretrained import quietly
from crowdfeel.encoders.spec import SIGLIP_2
from crowdfeel.media.finding import find_media

BATCH_SIZES = (1, 8, 32)
PHOTO_SIZE = (4000, 3000)
HEADER = ["Files", "Pipeline", "Images a second", "Speed-up", "Mean cosine", "Least cosine"]


class Peer:
    def __init__(self):
        torch.set_num_threads(joblib.cpu_count(only_physical_cores=True))
        name, revision = SIGLIP_2.name, SIGLIP_2.revision
        with quietly():
            self.model = AutoModel.from_pretrained(name, revision=revision)
            self.processor = AutoImageProcessor.from_pretrained(name, revision=revision)

    @torch.inference_mode()
    def embed(self, files, batch_size):
        vectors = []
        for start in range(0, len(files), batch_size):
            images = [Image.open(file).convert("RGB") for file in files[start : start + batch_size]]
            inputs = self.processor(images=images, return_tensors="pt")
            vectors.append(self.model.get_image_features(**inputs).pooler_output)
        return torch.nn.functional.normalize(torch.cat(vectors)).numpy()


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


def race(title, files, peer, batch_sizes, encoders):
    """Return the table's rows, and the peer's best batch size."""
    tried = {size: timed(partial(peer.embed, batch_size=size), files) for size in batch_sizes}
    best = max(tried, key=lambda size: tried[size][0])
    peer_speed, exact = tried[best]
    runs = {f"transformers, batches of {best}": tried[best]}
    for encoder in encoders:
        runs[f"crowdfeel, {encoder.spec.precision}"] = timed(partial(embed_afresh, encoder), files)
    rows = []
    for pipeline, (speed, vectors) in runs.items():
        cosines = np.vecdot(vectors, exact)
        speeds = f"{speed:.1f}", f"{speed / peer_speed:.2f}"
        rows.append([title, pipeline, *speeds, cosines.mean(), cosines.min()])
    return rows, best


def main():
    parser = arguments(__doc__)
    parser.add_argument("--images", type=int, default=64, help="how many small JPEGs")
    parser.add_argument("--photos", type=int, default=16, help="how many large ones")
    options = parser.parse_args()
    files = sorted((options.data / "flickr_ldl" / "images").iterdir())
    files = [files[row] for row in np.random.default_rng(0).permutation(len(files))]
    peer = Peer()
    encoders = [Encoder(SIGLIP_2.at_precision(precision)) for precision in ("int8", "float32")]
    for encoder in encoders:
        encoder.start()

    small = files[: options.images]
    rows, best = race(f"{len(small)} JPEGs of 500 px", small, peer, BATCH_SIZES, encoders)
    with tempfile.TemporaryDirectory() as folder:
        large = write_photos(files[-options.photos :], Path(folder))
        rows += race(f"{len(large)} photos of 12 megapixels", large, peer, [best], encoders)[0]
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
