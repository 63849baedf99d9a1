"""Whether memory maps on real photographs find their evidence, and differ between branches.

    python -m benchmarks.memory_maps DATA_FOLDER

The models learn from four folds of flickr_ldl, and pictures of the fifth are explained.
"""

import io
from itertools import combinations

import numpy as np
from PIL import Image

import crowdfeel
from benchmarks.datasets import EXACT, arguments, fold_splits, print_table, votes
from crowdfeel.media.picture import Picture
from crowdfeel.media.reading import read_picture

PICTURES = 20
SIDE = 224


def collage(evidence, fillers, corner):
    """Return four photographs as one, with ``evidence`` in this corner."""
    canvas = Image.new("RGB", (2 * SIDE, 2 * SIDE))
    for place, picture in enumerate([*fillers[:corner], evidence, *fillers[corner:]]):
        tile = read_picture(picture).resize((SIDE, SIDE))
        canvas.paste(tile, (place % 2 * SIDE, place // 2 * SIDE))
    file = io.BytesIO()
    canvas.save(file, "PNG")
    return Picture("collage.png", file.getvalue())


def corner_shares(heat):
    half = len(heat) // 2
    return heat.reshape(2, half, 2, half).sum(axis=(1, 3)).ravel() / heat.sum()


def planted_row(model, test):
    """Put each of the most negative pictures among three of the most positive."""
    negative = [label in ("Anger", "Disgust", "Fear", "Sadness") for label in model.labels]
    ranked = [test.pictures[row] for row in test.shares[:, negative].sum(axis=1).argsort()]
    collages = [collage(ranked[-1 - n], ranked[3 * n : 3 * n + 3], n % 4) for n in range(PICTURES)]
    found = [
        (corner_shares(appraisal.map), n % 4)
        for n, explanation in enumerate(crowdfeel.explain(model, collages))
        for appraisal in explanation.branches or [explanation.overall]
        if negative[appraisal.values.argmax()]
    ]
    hits = np.mean([shares.argmax() == corner for shares, corner in found])
    heat = np.mean([shares[corner] for shares, corner in found])
    return [model.training.method, len(found), hits, heat]


def print_differences(model, test):
    likeness = {True: [], False: []}
    for explanation in crowdfeel.explain(model, test.pictures[:PICTURES]):
        for one, other in combinations(explanation.branches, 2):
            correlation = np.corrcoef(one.map.ravel(), other.map.ravel())[0, 1]
            likeness[one.vote == other.vote].append(correlation)
    titles = {True: "the same vote", False: "different votes"}
    print_table(
        ["Two branches with", "Pairs", "Mean correlation of their maps"],
        [
            [title, len(likeness[same]), np.nanmean(likeness[same])]
            for same, title in titles.items()
        ],
    )


def main():
    data = arguments(__doc__).parse_args().data
    flickr = votes(data, "flickr_ldl")
    training, test = fold_splits(data, "flickr_ldl", flickr)[0]
    samnet, auto = (
        crowdfeel.train(flickr.take(training), method, calibrate=False, **EXACT)
        for method in ("samnet", "auto")
    )
    print_table(
        [
            "Method",
            "Maps of negative votes",
            "Hottest in the planted corner",
            "Share of heat there",
        ],
        [planted_row(model, flickr.take(test)) for model in (samnet, auto)],
    )
    print_differences(samnet, flickr.take(test))


if __name__ == "__main__":
    main()
