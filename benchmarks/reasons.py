"""Whether the reasons name a planted concept, and stay silent on shuffled judgements.

    python -m benchmarks.reasons DATA_FOLDER

Pictures of oasis get made-up scores: noise, and two deviations of it more if they have the concept.
Every third picture is held out and explained.
"""

import io
import logging
from dataclasses import replace

import numpy as np
from PIL import Image, ImageFilter

import crowdfeel
from benchmarks.datasets import arguments, oasis, print_table
from crowdfeel.media.picture import Picture

ITEMS = 150
EFFECT = 2
THEMES = {
    "cats": (("Cat ",), {"a cat", "a kitten"}),
    "fire": (("Fire ", "Explosion"), {"fire", "an explosion", "smoke"}),
    "storms": (("Thunderstorm", "Lightning", "Tornado"), {"a storm", "lightning", "clouds"}),
}
"""How the pictures' names begin, and the phrases that count as right."""

LOOKS = {
    "no colour": (lambda image: image.convert("L"), {"black and white", "grey"}),
    "blur": (
        lambda image: image.filter(ImageFilter.GaussianBlur(5)),
        {"a blurry picture", "motion blur", "a blurred background"},
    ),
}


LATER = {
    "babies": (("Baby ", "Mother "), {"a baby", "a child"}, 1),
    "flowers": (("Flowers ",), {"flowers"}, 1),
    "guns, which lower it": (("Gun ",), {"a gun"}, -1),
    "outer space, which lowers it": (("Galaxy ",), {"outer space", "a starry sky"}, -1),
}
"""These were first tried once the thresholds were fixed. Each has its sign."""


def changed(picture, change):
    change(Image.open(picture.source).convert("RGB")).save(file := io.BytesIO(), "PNG")
    return Picture(picture.name, file.getvalue())


def planted_row(pictures, has_it, right, rng, sign=1):
    scores, rows = sign * EFFECT * has_it + rng.normal(size=len(pictures)), np.arange(len(pictures))
    items = np.array([picture.name for picture in pictures])
    dataset = crowdfeel.Rankings(items=items, pictures=pictures, scores=scores)
    model, test = crowdfeel.train(dataset.take(rows[rows % 3 > 0])), rows[::3]
    found = crowdfeel.reasons(model, dataset.take(test))
    is_right = found["reason"].isin(right) & (sign * found["effect"] > 0)
    named = np.isin(items[test], found["item"][is_right])
    first = np.isin(items[test], found["item"][is_right & ~found["item"].duplicated()])
    ends, own = crowdfeel.drivers(model), has_it[test]
    ends = ends[sign * ends["effect"] > 0]
    shares = first[own].mean(), named[own].mean(), named[~own].mean()
    others = np.isin(items[test], found["item"][~is_right])[~own].mean()
    return [own.sum(), *shares, others, ", ".join(ends["reason"][:3])]


def theme_row(everything, rng, starts, right, sign=1):
    has_it = np.array([item.startswith(starts) for item in everything.items])
    order = np.lexsort((rng.random(len(has_it)), ~has_it))[:ITEMS]
    return planted_row([everything.pictures[row] for row in order], has_it[order], right, rng, sign)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--shuffles", type=int, default=20)
    given, rng = parser.parse_args(), np.random.default_rng(0)
    logging.getLogger("crowdfeel").setLevel(logging.ERROR)
    everything, rows = oasis(given.data, "valence"), []
    rows += [[concept, *theme_row(everything, rng, *own)] for concept, own in THEMES.items()]
    for concept, (change, right) in LOOKS.items():
        has_it = np.arange(ITEMS) < ITEMS // 4
        pictures = [everything.pictures[row] for row in rng.permutation(len(everything))[:ITEMS]]
        pictures = [
            changed(p, change) if own else p for p, own in zip(pictures, has_it, strict=True)
        ]
        rows.append([concept, *planted_row(pictures, has_it, right, rng)])
    rows += [[concept, *theme_row(everything, rng, *own)] for concept, own in LATER.items()]
    header = [
        "Held out with it",
        "First reason",
        "Among the reasons",
        "Named without it",
        "Any other",
    ]
    print_table(["Concept", *header, "Its end"], rows)

    speaking = 0
    for _ in range(given.shuffles):
        some = everything.take(rng.permutation(len(everything))[:ITEMS])
        model = crowdfeel.train(replace(some, scores=rng.permutation(some.scores)))
        speaking += len(crowdfeel.reasons(model, some)) + len(crowdfeel.drivers(model)) > 0
    print_table(["Models of shuffled scores", "With any reason"], [[given.shuffles, speaking]])


if __name__ == "__main__":
    main()
