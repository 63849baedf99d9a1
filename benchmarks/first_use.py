"""What a user waits for with the default encoder, from an empty cache on."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.datasets import VOTE_FILES, arguments, print_table
from benchmarks.processes import crowdfeel, python
from crowdfeel.encoders.spec import SIGLIP_2

REPEATS = 3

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


def median(runs):
    middle = statistics.median_low(run.seconds for run in runs)
    return next(run for run in runs if run.seconds == middle)


def main():
    data = arguments(__doc__).parse_args().data.absolute()
    photos, flickr = sorted((data / "oasis" / "images").iterdir()), data / "flickr_ldl"
    thousand = [flickr / "images", *photos[-160:]]
    with tempfile.TemporaryDirectory() as folder:
        where = {"folder": folder, "cache": Path(folder) / "cache"}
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
        train = ("train", flickr / VOTE_FILES["flickr_ldl"], "--out", "model")
        for title, method in (
            ("the first `train`, which embeds the text prior", "auto"),
            ("a later `train`", "auto"),
            ("`train --method samnet`", "samnet"),
        ):
            run = crowdfeel(*train, "--method", method, **where)
            rows.append([f"840 cached images, {title}", run, ""])
    print_table(["Whole process", "Time and peak memory", "Speed-up"], rows)


if __name__ == "__main__":
    main()
