"""What a user waits for with the default encoder, from an empty cache on."""

import compileall
import os
import shutil
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import crowdfeel as library
from benchmarks.datasets import VOTE_FILES, arguments, print_table
from benchmarks.processes import apart, crowdfeel, median, python
from crowdfeel.encoders.spec import SIGLIP_2
from crowdfeel.media.picture import Picture

REPEATS = 5
CALLS = 200
LABELS = ("Amusement", "Awe", "Contentment", "Excitement", "Anger", "Disgust", "Fear", "Sadness")
OWN_PHRASES = [f"--describe={label}=a scene full of {label}" for label in LABELS]

# The least that a script with a linear probe must do. It loads only the image tower, and asks the
# hub nothing.
PEER = f"""
import sys, torch
from PIL import Image
from transformers import AutoImageProcessor, SiglipVisionModel
where = dict(revision="{SIGLIP_2.revision}", local_files_only=True)
model = SiglipVisionModel.from_pretrained("{SIGLIP_2.name}", **where)
processor = AutoImageProcessor.from_pretrained("{SIGLIP_2.name}", **where)
with torch.inference_mode():
    pixels = processor(images=Image.open(sys.argv[1]).convert("RGB"), return_tensors="pt")
    print(torch.nn.Linear(768, 8)(model(**pixels).pooler_output).softmax(-1))
"""


def call_times(model_folder, photo):
    """Return a row for each kind of call that a running program repeats."""
    model, picture = library.load(model_folder), Picture(photo.name, photo)
    vectors = next(model.encoder.embed([picture])).vector[np.newaxis]
    calls = {
        "One vector through the model of 840 images": lambda: model.predict_vectors(vectors),
        "A cached picture, `predict`": lambda: model.predict(photo),
        "Of that, finding its vector": lambda: list(model.encoder.embed([picture])),
    }
    rows = []
    for title, call in calls.items():
        call()
        clocks = time.perf_counter, time.process_time
        began = [clock() for clock in clocks]
        for _ in range(CALLS):
            call()
        spent = [clock() - start for clock, start in zip(clocks, began, strict=True)]
        rows.append([title, *(f"{1000 * seconds / CALLS:.2f}" for seconds in spent)])
    return rows


def main():
    # An installer compiles a package, which a checkout may never have been.
    compileall.compile_dir(Path(library.__file__).parent, quiet=1)
    data = arguments(__doc__).parse_args().data.absolute()
    photos, flickr = sorted((data / "oasis" / "images").iterdir()), data / "flickr_ldl"
    thousand = [flickr / "images", *photos[-160:]]
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CROWDFEEL_CACHE"] = cache = str(Path(folder) / "cache")
        where = {"folder": folder}
        rows = [["`--help`", crowdfeel("--help"), ""]]
        rows.append(["`demo`, which prepares the encoder", crowdfeel("demo", **where), ""])
        races = [
            (python("-c", PEER, photo), crowdfeel("predict", photo, **where))
            for photo in photos[:REPEATS]
        ]
        peer, ours = map(median, zip(*races, strict=True))
        rows.append(["One photo, a transformers script", peer, ""])
        rows.append(["One photo, `predict`", ours, f"{peer.seconds / ours.seconds:.1f}"])
        first = crowdfeel("predict", *thousand, **where)
        second = median([crowdfeel("predict", *thousand, **where) for _ in range(REPEATS)])
        rows.append(["1,000 images, the first `predict`", first, ""])
        rows.append(["1,000 images, the second", second, f"{first.seconds / second.seconds:.0f}"])
        votes = flickr / VOTE_FILES["flickr_ldl"]
        caches = [shutil.copytree(cache, f"{cache}-{turn}") for turn in range(REPEATS - 1)]
        for title in ("the first `train`, with the text prior", "a later `train`"):
            train = partial(crowdfeel, "train", votes, "--out", "auto", **where)
            run = median([train(cache=each) for each in (*caches, cache)])
            rows.append([f"840 cached images, {title}", run, ""])
        for title, options in (
            ("`train` with a phrase of its own for each label", ("--out", "own", *OWN_PHRASES)),
            ("`train --method samnet`", ("--out", "samnet", "--method", "samnet")),
        ):
            run = crowdfeel("train", votes, *options, **where)
            rows.append([f"840 cached images, {title}", run, ""])
        print_table(["Whole process", "Time and peak memory", "Speed-up"], rows)
        calls = apart(call_times, Path(folder) / "auto", photos[0])
    print_table(["From Python", "ms a call", "ms of CPU"], calls)


if __name__ == "__main__":
    main()
