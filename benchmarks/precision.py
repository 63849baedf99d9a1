"""What the default int8 encoder costs in accuracy, also when a model changes precision."""

import numpy as np

from benchmarks.datasets import arguments, fold_splits, oasis, print_table, votes
from crowdfeel.learning.recipe import Recipe
from crowdfeel.metrics.scoring import measure

PRECISIONS = ("float32", "int8")


def row(data, title, name, dataset, method, metric):
    seen = [Recipe(precision=precision).examples(dataset) for precision in PRECISIONS]
    learner, splits = Recipe().learner(method, dataset), fold_splits(data, name, dataset)
    tested, figures = dataset.take(np.concatenate([test for _, test in splits])), []
    for trained_on in seen:
        fitted = [(learner.fit(trained_on.take(a))[0], b) for a, b in splits]
        for used_with in seen:
            predictions = [estimator.predict(used_with.vectors[b]) for estimator, b in fitted]
            figures.append(f"{measure(tested, np.concatenate(predictions))[metric]:.4f}")
    return [f"{title}, {metric}", method, np.vecdot(*(e.vectors for e in seen)).mean(), *figures]


def main():
    data = arguments(__doc__).parse_args().data
    flickr, paintings = "flickr_ldl", "abstract_paintings"
    rows = [
        row(data, flickr, flickr, votes(data, flickr), "auto", "kl"),
        row(data, flickr, flickr, votes(data, flickr), "linear", "kl"),
        row(data, paintings, paintings, votes(data, paintings), "auto", "kl"),
        row(data, "oasis valence", "oasis", oasis(data, "valence"), "auto", "pearson"),
        row(data, "oasis arousal", "oasis", oasis(data, "arousal"), "auto", "pearson"),
    ]
    ways = [f"{trained} → {used}" for trained in PRECISIONS for used in PRECISIONS]
    print_table(["Data", "Method", "Mean cosine", *ways], rows)


if __name__ == "__main__":
    main()
