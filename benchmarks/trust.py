"""Intervals' coverage, the fallback for unfamiliar items, and what `suggest` saves."""

import numpy as np
from scipy import stats

import crowdfeel
from benchmarks.datasets import EXACT, arguments, fold_splits, oasis, print_table, votes
from crowdfeel.analysis.suggest import most_informative
from crowdfeel.data.labels import bind
from crowdfeel.metrics.distribution import kl
from crowdfeel.metrics.scoring import measure
from crowdfeel.model.recipe import Recipe

POOLS_PER_FOLD = 3
POOL_SHARE = 0.9


def coverage(data):
    """Train a whole model on four folds and evaluate it on the fifth, as a user would."""
    sets = [(name, name, votes(data, name)) for name in ("flickr_ldl", "abstract_paintings")]
    sets += [(f"oasis {scale}", "oasis", oasis(data, scale)) for scale in ("valence", "arousal")]
    rows = []
    for title, name, dataset in sets:
        runs = [
            crowdfeel.evaluate(crowdfeel.train(dataset.take(a), **EXACT), dataset.take(b))
            for a, b in fold_splits(data, name, dataset)
        ]
        sizes = [len(run.dataset) for run in runs]
        metric = "pearson" if name == "oasis" else "kl"
        rows.append(
            [
                title,
                f"{np.average([run.coverage for run in runs], weights=sizes):.1%}",
                f"{sum(run.unfamiliar for run in runs) / sum(sizes):.1%}",
                f"{metric} {np.average([run.metrics[metric] for run in runs], weights=sizes):.3f}",
            ]
        )
    print_table(["Data", "Inside the 90% interval", "Marked unfamiliar", "Mean of folds"], rows)


def other_kind(data):
    photographs = votes(data, "flickr_ldl")
    paintings = bind(votes(data, "abstract_paintings"), photographs.labels)
    model = crowdfeel.train(photographs, **EXACT)
    found = crowdfeel.evaluate(model, paintings)
    unchecked = model.estimator.predict(model.examples(paintings).vectors)
    print_table(
        ["Trained on flickr_ldl, tested on the paintings", "KL"],
        [
            ["a uniform guess", measure(paintings, np.full_like(unchecked, 1 / 8))["kl"]],
            ["auto without the fallback", measure(paintings, unchecked)["kl"]],
            [f"auto, with {found.unfamiliar} of {len(paintings)} marked", found.metrics["kl"]],
        ],
    )


def picking(data, name, count):
    """Each run picks from its own draw of the training folds, so that runs differ."""
    recipe, rng = Recipe(**EXACT), np.random.default_rng(0)
    examples = recipe.examples(votes(data, name))
    runs = []
    for training, test in fold_splits(data, name, examples.dataset) * POOLS_PER_FOLD:
        pool = rng.permutation(training)[: round(POOL_SHARE * len(training))]
        at_random, picked = pool[:count], pool[most_informative(examples.vectors[pool], count)]
        trials = (("linear", at_random), ("auto", at_random), ("auto", picked))
        predictions = (
            recipe.learner(method, examples.dataset).predict_held_out(examples, rows, test)
            for method, rows in trials
        )
        runs.append([kl(examples.dataset.shares[test], each).mean() for each in predictions])
    _, random, suggested = figures = np.array(runs).T
    gain = (
        f"{np.mean(random - suggested):.3f} (p = {stats.ttest_rel(random, suggested).pvalue:.2g})"
    )
    return [f"{count} of {name}", *figures.mean(axis=1), gain]


def main():
    data = arguments(__doc__).parse_args().data
    other_kind(data)
    print_table(
        ["KL over 15 runs", "linear, random", "auto, random", "auto, suggested", "Gain"],
        [picking(data, "flickr_ldl", 100), picking(data, "abstract_paintings", 50)],
    )
    coverage(data)


if __name__ == "__main__":
    main()
