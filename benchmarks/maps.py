"""Whether the maps of `explain` point at what the answer comes from, and how long they take.

    python -m benchmarks.maps DATA_FOLDER

The starter explains pictures of oasis, which it has not learned from. These have the even places
in the order of their names. The maps' constants were chosen on others, with odd places.
"""

import time

import numpy as np
from PIL import Image, ImageFilter
from scipy.stats import sem

import crowdfeel
from benchmarks.datasets import arguments, print_table

SIDE = 448
HALF = SIDE // 2
PLANTED = 8
WHOLE = 20
DRAWS = 3
CANVASES = ("white", "grey", "black")
BACKGROUNDS = ("Wall", "Bark", "Grass", "Rocks", "Sidewalk")


def opened(file):
    return Image.open(file).convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC)


def enlarged(heat):
    return np.asarray(Image.fromarray(heat.astype(np.float32)).resize((SIDE, SIDE), 0))


def answers(model, images):
    return model.predictor(model.encoder.embed_images(images))


def heat_on_planted(model, photos, canvases, corners, maps):
    """Return the mean share of the heat on a photo, for the label that it raises most."""
    shares = []
    for photo, canvas, (left, top) in zip(photos, canvases, corners, strict=True):
        planted = canvas.copy()
        planted.paste(photo.resize((HALF, HALF)), (left, top))
        before, after = answers(model, [canvas, planted])
        label = model.outputs[(after - before).argmax()]
        (found,) = crowdfeel.explain(model, planted, output=label, maps=maps)
        heat = enlarged(found.overall.map)
        shares.append(heat[top : top + HALF, left : left + HALF].sum() / (heat.sum() or 1))
    return f"{np.mean(shares):.0%} ± {sem(shares):.0%}"


def falls(model, image, overall, rng):
    """Return how far the top label falls, for each fill and each way to choose a quarter."""
    heat = overall.effects[model.outputs.index(overall.output)]
    hottest = enlarged(heat > np.quantile(heat, 0.75)) > 0
    moved = [np.roll(hottest, rng.integers(SIDE, size=2), (0, 1)) for _ in range(DRAWS)]
    squares = np.zeros((DRAWS, SIDE, SIDE), bool)
    for square, (top, left) in zip(squares, rng.integers(HALF, size=(DRAWS, 2)), strict=True):
        square[top : top + HALF, left : left + HALF] = True
    pixels, found = np.asarray(image), []
    for fill in (np.median(pixels, axis=(0, 1)), image.filter(ImageFilter.GaussianBlur(SIDE / 16))):
        covered = (np.where(mask[..., None], fill, pixels) for mask in (hottest, *squares, *moved))
        after = answers(model, [Image.fromarray(each.astype(np.uint8)) for each in covered])
        fall = overall.values.max() - after[:, overall.values.argmax()]
        found.append([fall[0], *fall[1:].reshape(2, DRAWS).mean(axis=1)])
    return found


def main():
    parser = arguments(__doc__)
    parser.add_argument("--time", action="store_true", help="measure nothing but the time")
    given = parser.parse_args()
    files, rng = sorted((given.data / "oasis" / "images").iterdir())[::2], np.random.default_rng(0)
    model = crowdfeel.load()
    picks = [opened(file) for file in rng.permutation(files)[: PLANTED + WHOLE]]
    photos, whole = picks[:PLANTED], picks[PLANTED:]
    blank = [Image.new("RGB", (SIDE, SIDE), CANVASES[n % len(CANVASES)]) for n in range(PLANTED)]
    quarters = [(n % 2 * HALF, n // 2 % 2 * HALF) for n in range(PLANTED)]
    behind = rng.choice([file for file in files if file.name.startswith(BACKGROUNDS)], PLANTED)
    anywhere = rng.integers(HALF, size=(PLANTED, 2)).tolist()
    settings = (blank, quarters), (list(map(opened, behind)), anywhere)
    planted, covered, times = [], [], []
    for maps in ("cover", "grad-cam"):
        stream = crowdfeel.explanations(model, [photos[0], *whole], maps=maps)
        next(stream)  # It starts the encoder.
        start = np.array([time.perf_counter(), time.process_time()])
        found = list(stream)
        times.append([maps, *([time.perf_counter(), time.process_time()] - start) / WHOLE])
        if given.time:
            continue
        planted.append([maps, *(heat_on_planted(model, photos, *each, maps) for each in settings)])
        pairs = zip(whole, found, strict=True)
        means = np.mean([falls(model, image, each.overall, rng) for image, each in pairs], axis=0)
        covered += [
            [maps, fill, *fall, fall[0] / fall[1], fall[0] / fall[2]]
            for fill, fall in zip(("median colour", "blur"), means, strict=True)
        ]
    print_table(["Maps", "Heat on the photo: blank canvas", "Another photo behind"], planted)
    quarter = ["Fall: hottest quarter", "Random square", "Same shape, moved"]
    print_table(["Maps", "Fill", *quarter, "Times the square's", "Times the moved"], covered)
    print_table(["Maps", "Seconds a picture", "Of CPU"], times)


if __name__ == "__main__":
    main()
