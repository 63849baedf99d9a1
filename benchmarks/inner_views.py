"""SAMNet and AffRankNet+ with and without the encoder's inner views, on the fixed folds.

python -m benchmarks.inner_views DATA_FOLDER
"""

import time
from types import SimpleNamespace

import crowdfeel
from benchmarks import datasets
from benchmarks.standings import POOLED, paired_gap, with_margin
from crowdfeel.learning.held_out import held_out_run
from crowdfeel.learning.recipe import Recipe

IMPRESSIONS = ("trustworthy", "dominant", "attractive")


def sets(data):
    """Yield each folder's name, its judgements and their metric."""
    for name, file, scores in (
        ("website_ratings", "means.csv", ["appeal"]),
        ("face_impressions", "means.csv", IMPRESSIONS),
    ):
        for score in scores:
            yield name, crowdfeel.read_rankings(data / name / file, score=score), "pearson"
    for scale in ("valence", "arousal"):
        yield "oasis", datasets.oasis(data, scale), "pearson"
    pairs = crowdfeel.read_rankings(data / "website_pairs" / "votes.csv")
    yield "website_pairs", pairs, "pair_accuracy"
    for name in datasets.VOTE_FILES:
        yield name, datasets.votes(data, name), "kl"


def measured(learner, examples, splits):
    fitted, began = [], time.process_time()
    run = held_out_run(learner, examples, splits, keep=fitted)
    seconds = (time.process_time() - began) / len(splits)
    shares = " ".join(f"{estimator.inner_share_:g}" for estimator in fitted)
    return SimpleNamespace(estimates=run.estimates(), seconds=seconds, shares=shares)


def row(data, name, dataset, metric):
    recipe, method = Recipe(), "samnet" if metric == "kl" else "affranknet"
    examples, splits = recipe.examples(dataset), datasets.fold_splits(data, name, dataset)
    recipe.learner(method, dataset, {"epochs": 1}).fit(examples)  # Imports are no part of the time.
    pooled, whole = (
        measured(recipe.learner(method, dataset, own), examples, splits) for own in (POOLED, {})
    )
    title = f"{name} {dataset.quality}" if metric == "pearson" else name
    figures = (with_margin(entry, metric) for entry in (pooled, whole))
    seconds = f"{pooled.seconds:.1f}, {whole.seconds:.1f}"
    return [title, metric, *figures, paired_gap(whole, pooled, metric), whole.shares, seconds]


def main():
    parser = datasets.arguments(__doc__.splitlines()[0])
    parser.add_argument("--sets", nargs="+", help="the names of some folders")
    options = parser.parse_args()
    header = ["Data", "Metric", "Pooled", "With views", "Gap", "Shares", "CPU seconds of a fit"]
    chosen = (found for found in sets(options.data) if not options.sets or found[0] in options.sets)
    datasets.print_table(header, (row(options.data, *found) for found in chosen))


if __name__ == "__main__":
    main()
