"""How many copies of a picture are found, and how many distinct pictures are taken for copies."""

import io
from contextlib import closing

import numpy as np
import pandas as pd
from PIL import Image

from benchmarks import templates
from benchmarks.datasets import arguments, print_table
from crowdfeel.media.copies import are_copies, copy_groups, signatures_of
from crowdfeel.media.images import open_image, reduction
from crowdfeel.media.reading import Clip
from crowdfeel.media.thumbnails import stacked, thumbnail_of
from crowdfeel.media.video import duration

DESIGNED_ON = ("flickr_ldl", "website_ratings", "ferplus", "expressions.mp4", "again.mkv")
DESIGNED_ON += tuple(templates.DESIGNED_ON)
UNTOUCHED = (
    *("abstract_paintings", "oasis", "website_pairs", "face_impressions"),
    *("bird.mkv", "bottle-detection.mp4"),
    *templates.UNTOUCHED,
)
FACES = 300


def copy_of(image, size=1.0, crops=0.0, quality=70):
    left, top, right, bottom = np.broadcast_to(crops, 4) * (image.size * 2)
    part = image.crop((left, top, image.width - right, image.height - bottom))
    small = part.resize([round(size * side) for side in part.size], Image.Resampling.LANCZOS)
    small.save(file := io.BytesIO(), "JPEG", quality=quality)
    return open_image(file.getvalue())


CHANGES = {
    "40% size": lambda image, rng: copy_of(image, 0.4, quality=95),
    "JPEG 70": lambda image, rng: copy_of(image),
    "5% crop": lambda image, rng: copy_of(image, crops=0.05, quality=95),
    "All three": lambda image, rng: copy_of(image, 0.4, 0.05),
    "Any mix": lambda image, rng: copy_of(image, rng.uniform(0.4, 1), rng.uniform(0, 0.05, 4)),
}


def pictures(data, name):
    """Return a set's pictures, or a frame for each second of a video."""
    if name in templates.ALL:
        photo = sorted((data / "oasis" / "images").iterdir())[0 if name == "memes" else 100]
        return templates.made_from(name, open_image(photo))
    if name == "ferplus":
        cells = pd.read_parquet(data / name / "test.parquet")["image"][:FACES]
        return [open_image(content) for content in dict.fromkeys(cell["bytes"] for cell in cells)]
    if (data / name).is_dir():
        return [open_image(path) for path in sorted((data / name / "images").iterdir())]
    with closing(Clip(path := data / "videos" / name, faces=False, at_least=None)) as clip:
        return [clip.at(time) for time in np.arange(0, duration(path) - 0.1)]


def by_dropping_pixels(image, rng):
    return image.resize([round(0.4 * side) for side in image.size], Image.Resampling.NEAREST)


def thumbnails(data, name):
    """Return those of the originals, of each kind of copy, and of the rough copies."""
    images, rng = pictures(data, name), np.random.default_rng(0)
    changes = [lambda image, rng: image, *CHANGES.values(), by_dropping_pixels]
    return [stacked([as_decoded(make(x, rng)) for x in images]) for make in changes]


def as_decoded(image):
    """Return the thumbnail of a picture at the size that it is decoded at for the encoder."""
    return thumbnail_of(image.reduce(reduction(image.size, 448)))


def row(name, originals, *copies):
    *copies, rough = copies
    count, signatures = len(originals), signatures_of(originals)
    known = [are_copies(each, signatures).mean() for each in (*copies, rough)]
    groups = copy_groups(np.concatenate([originals, *copies])).reshape(-1, count)
    together = (groups[1:] == groups[0]).mean()
    joined = (count - len(set(each)) for each in (copy_groups(originals), groups[0]))
    taken = (are_copies(each[1::2], signatures[::2]).sum() for each in (originals, copies[-1]))
    shares = [f"{share:.1%}" for share in (*known, together)]
    return [name, count, *shares, *joined, *(f"{each} of {count // 2}" for each in taken)]


def many(data, count=100_000):
    """FER+'s faces, turned four ways, are a hard set to search: they all have one layout."""
    cells = pd.read_parquet(data / "ferplus" / "train.parquet")["image"]
    faces = [open_image(content) for content in dict.fromkeys(cell["bytes"] for cell in cells)]
    originals = [face.rotate(turn) for turn in (0, 90, 180, 270) for face in faces]
    originals, rng = originals[: count * 9 // 10], np.random.default_rng(0)
    copies = [CHANGES["Any mix"](image, rng) for image in originals[::9]]
    groups = copy_groups(stacked([thumbnail_of(image) for image in originals + copies]))
    together = (groups[len(originals) :] == groups[: len(originals) : 9]).mean()
    largest = np.bincount(groups).max()
    print(f"Of {len(groups):,} pictures, {len(copies):,} are copies.")
    print(f"{together:.1%} of those are with their original. The largest group has {largest}.")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=("designed", "untouched", "many"))
    given = parser.parse_args()
    header = ["Pictures", "Count", *CHANGES, "Nearest neighbour", "In one fold"]
    header += ["Joined", "Joined amid copies", "Taken for trained", "The same, as copies"]
    for title, names in {"designed": DESIGNED_ON, "untouched": UNTOUCHED}.items():
        if given.only in (None, title):
            print_table(header, [row(name, *thumbnails(given.data, name)) for name in names])
    if given.only in (None, "many"):
        many(given.data)


if __name__ == "__main__":
    main()
