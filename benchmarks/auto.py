"""The default method beside a linear model, a tuned RBF kernel and tuned trees, on every set.

All run with default settings and precision. The whole table takes about half an hour of one core,
and as long again to embed the pictures the first time.
"""

import logging
import time
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import softmax

import crowdfeel
from benchmarks import peers
from benchmarks.datasets import arguments, fold_splits, game, oasis, print_table, votes
from benchmarks.processes import apart, peak_megabytes
from crowdfeel.data.dataset import Votes
from crowdfeel.data.splits import inner_splits
from crowdfeel.distribution import AutoDistribution
from crowdfeel.encoders.spec import DEFAULT_ENCODER
from crowdfeel.learning.held_out import held_out_run
from crowdfeel.learning.recipe import Recipe
from crowdfeel.metrics.scoring import estimate
from crowdfeel.ranking import AutoRanker

BOTH_SIZES = [DEFAULT_ENCODER, "google/siglip2-large-patch16-256"]
FER_FACES = 3000
SIZES = ((30_000, 30), (300_000, 30), (30_000, 768))


def ratings(data, name, score):
    return crowdfeel.read_rankings(data / name / "means.csv", score=score)


def website_pairs(data):
    folder = data / "website_pairs"
    return crowdfeel.read_rankings(folder / "images", pairs=folder / "votes.csv")


def ferplus(data):
    faces = crowdfeel.read_votes(data / "ferplus" / "train.parquet")
    return faces.take(np.sort(np.random.default_rng(0).permutation(len(faces))[:FER_FACES]))


def features(data, name):
    return crowdfeel.read_votes(data / "ldl_features" / f"{name}.mat")


def interaction(data):
    X = np.random.default_rng(0).normal(size=(30_000, 41))
    table = pd.DataFrame(X[:, :40]).add_prefix("x")
    table["y"] = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + X[:, 40] / 2
    return crowdfeel.read_rankings(table, score="y", features=["x*"])


# A name starts with the set's folder, where its fixed folds are if it has any.
SETS = {
    "website_ratings": partial(ratings, name="website_ratings", score="appeal"),
    "flickr_ldl": partial(votes, name="flickr_ldl"),
    **{f"oasis/{scale}": partial(oasis, scale=scale) for scale in ("valence", "arousal")},
    "again/fps": partial(game, name="fps"),
    "emotion6": partial(features, name="emotion6"),
    "generated": interaction,
    "website_pairs": website_pairs,
    "face_impressions": partial(ratings, name="face_impressions", score="*"),
    "abstract_paintings": partial(votes, name="abstract_paintings"),
    "ferplus": ferplus,
    "again/solid": partial(game, name="solid"),
    **{name: partial(features, name=name) for name in ("Painting", "SJAFFE", "Movie")},
}
DESIGNED_ON = list(SETS)[:8]
WITH_BOTH_SIZES = ("flickr_ldl", "abstract_paintings", "oasis/valence", "oasis/arousal")


def estimates(data, name, method, **options):
    """Return a method's figures, pooled over the fixed folds or else over five seeded ones."""
    dataset, recipe, folder = SETS[name](data), Recipe(**options), name.partition("/")[0]
    examples = recipe.examples(dataset)
    if (data / folder / "folds.csv").exists():
        splits = fold_splits(data, folder, examples.dataset)
    else:
        splits = inner_splits(examples.groups, np.random.default_rng(0))
    run = held_out_run(recipe.learner(method(dataset), dataset), examples, splits)
    if name != "website_pairs":
        return run.estimates()
    # The truth is the authors' fit to all the comparisons.
    truth = crowdfeel.read_rankings(data / name / "scores.csv", score="appeal")
    places = pd.Index(run.examples.dataset.items).get_indexer(truth.items)
    assert places.min() >= 0
    return estimate(truth, run.scored[places], np.arange(len(truth)))


def auto(dataset):
    return "auto"


def linear(dataset):
    return "linear" if isinstance(dataset, Votes) else "ridge"


def peer(learn, dataset):
    return (peers.PeerOfVotes if isinstance(dataset, Votes) else peers.PeerOfOrder)(learn)


def accuracy(data, names, alone):
    rivals = [] if alone else [linear, partial(peer, peers.rbf), partial(peer, peers.trees)]

    def row(name):
        ours, theirs = estimates(data, name, auto), [estimates(data, name, r) for r in rivals]
        metric = "kl" if "kl" in ours.values else "kendall" if "again" in name else "pearson"
        values = [each.values[metric] for each in theirs]
        cells = [
            f"{ours.values[metric]:.4f} ± {ours.margin(metric):.3f}",
            *map("{:.4f}".format, values),
        ]
        if theirs:
            best = theirs[(np.argmin if metric == "kl" else np.argmax)(values)]
            cells.append(f"{ours.p_value(best, metric):.2g}")
        return [name, "yes" if name in DESIGNED_ON else "no", metric, *cells]

    others = [] if alone else ["Linear", "RBF kernel", "Trees", "p, against the best"]
    print_table(["Data", "Used for the design", "Metric", "`auto`", *others], map(row, names))


def both_sizes(data, names, alone):
    def row(name):
        found = estimates(data, name, auto, encoder=BOTH_SIZES).values
        return [name, *next((key, found[key]) for key in ("kl", "pearson") if key in found)]

    chosen = (name for name in WITH_BOTH_SIZES if name in names)
    print_table(["Data", "Metric", "`auto` with both sizes"], map(row, chosen))


def cost_of_fit(task, size, width):
    """Return the processor seconds of one fit on generated rows, and the process's peak in GB."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((size, width), dtype=np.float32)
    signal = X[:, :8] + np.abs(X[:, 8:16]) * X[:, 16:24]
    if task == "votes":
        estimator, y = (
            AutoDistribution(),
            rng.multinomial(10, softmax(signal.astype(float), axis=1)),
        )
    else:
        estimator, y = AutoRanker(), signal.sum(axis=1) + rng.normal(size=size)
    began = time.process_time()
    estimator.fit(X, y)
    return time.process_time() - began, peak_megabytes() / 1000


def costs(*_):
    rows = []
    for size, width in SIZES:
        runs = (apart(cost_of_fit, task, size, width) for task in ("votes", "scores"))
        rows.append([f"{size:,} x {width}", *(f"{s:.0f} s, {peak:.1f} GB" for s, peak in runs)])
    print_table(["Rows x columns", "Votes for 8 labels", "Scores"], rows)


def main():
    parts = {part.__name__: part for part in (accuracy, both_sizes, costs)}
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=parts, help="print one of the tables")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--alone", action="store_true", help="leave the rivals out")
    options = parser.parse_args()
    logging.getLogger("crowdfeel").setLevel(logging.ERROR)
    for name in [options.only] if options.only else parts:
        parts[name](options.data, options.sets, options.alone)


if __name__ == "__main__":
    main()
