"""Intervals' coverage, for items like the training items and unlike them, and `suggest`'s gain."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, softmax

import crowdfeel
from benchmarks.datasets import EXACT, arguments, fold_splits, oasis, print_table, votes
from crowdfeel.analysis.suggest import most_informative
from crowdfeel.data.dataset import Votes
from crowdfeel.data.labels import bind
from crowdfeel.data.splits import group_codes, inner_splits
from crowdfeel.learning.recipe import Recipe
from crowdfeel.metrics.distribution import kl

POOLS_PER_FOLD = 3
POOL_SHARE = 0.9
FACES = 600
NOISE_SETS = 200


def checked(model, dataset):
    """Return a row for each item: its mark, its interval's coverage and size, and its error."""
    examples = model.examples(dataset)
    predicted, doubt = model.predict_vectors(examples.vectors)
    truth = examples.dataset.shares if model.labels else examples.dataset.scores
    low, high = model.intervals.bounds(predicted, doubt)
    usual_low, usual_high = model.intervals.bounds(predicted, np.zeros_like(doubt))
    columns = {
        "covered": (low <= truth) & (truth <= high),
        "unwidened": (usual_low <= truth) & (truth <= usual_high),
        "width": high - low,
        "low": low,
        "high": high,
        "error": kl(truth, predicted) if model.labels else np.abs(truth - predicted),
    }
    means = {
        name: np.reshape(each, (len(doubt), -1)).mean(axis=1) for name, each in columns.items()
    }
    return pd.DataFrame(means).assign(marked=doubt > 0)


def coverage(data, options):
    """Train a whole model on four folds and test it on the fifth, as a user would."""
    sets = {name: votes(data, name) for name in ("flickr_ldl", "abstract_paintings")}
    splits = {name: fold_splits(data, name, dataset) for name, dataset in sets.items()}
    for scale in ("valence", "arousal"):
        sets[f"oasis {scale}"] = dataset = oasis(data, scale)
        splits[f"oasis {scale}"] = fold_splits(data, "oasis", dataset)
    for game in ("fps", "solid"):
        sets[f"AGAIN {game}"] = dataset = crowdfeel.read_rankings(
            data / "again" / f"{game}.csv",
            score="[output]arousal",
            features=["*"],
            group="[control]player_id",
        )
        players = group_codes(dataset.groups, len(dataset))
        splits[f"AGAIN {game}"] = inner_splits(players, np.random.default_rng(0))
    rows = []
    for name, dataset in sets.items():
        own = options if dataset.features is None else {}
        models = ((crowdfeel.train(dataset.take(a), **own), b) for a, b in splits[name])
        found = pd.concat(checked(model, dataset.take(b)) for model, b in models)
        span = f"{found['low'].min():.2f} to {found['high'].max():.2f}"
        shares = (f"{found[column].mean():.1%}" for column in ("covered", "marked"))
        rows.append([name, *shares, "" if isinstance(dataset, Votes) else span])
    print_table(["Data", "Inside the 90% interval", "Marked", "Span of all intervals"], rows)


def made_up_votes(X, shares, rng):
    labels = list("abc"[: shares.shape[1]])
    table = pd.DataFrame(X).add_prefix("x")
    table[labels] = rng.multinomial(20, shares)
    return crowdfeel.read_votes(table, features=["x*"], labels=labels)


def lognormal(size, rng, is_new):
    logs = rng.normal(size=(size, 5))
    return made_up_votes(np.exp(logs), softmax(logs[:, :3], axis=1), rng)


def rare_flag(size, rng, is_new):
    x, flag = rng.normal(size=size), rng.random(size) < (0.5 if is_new else 0.01)
    share = np.where(flag, 0.95, expit(x / 2 - 1))
    return made_up_votes(np.column_stack([x, flag]), np.column_stack([share, 1 - share]), rng)


def trend(size, rng, is_new):
    x = rng.uniform(0, 20 if is_new else 10, size)
    return made_up_votes(x, softmax(np.outer(x - 5, [0.6, 0]), axis=1), rng)


def scores_along(curve):
    def draw(size, rng, is_new):
        x = rng.uniform(0, 20 if is_new else 10, size)
        table = pd.DataFrame({"x": x, "y": curve(x) + rng.normal(0, 0.5, size)})
        return crowdfeel.read_rankings(table, features=["x"], score="y")

    return draw


MADE_UP = {
    "Lognormal features": lognormal,
    "A flag in 1% of rows, then in half": rare_flag,
    "Votes that rise with x": trend,
    "A score of x": scores_along(lambda x: x),
    "A score of x² / 10": scores_along(lambda x: x**2 / 10),
    "A score that turns down at x = 10": scores_along(lambda x: 10 - np.abs(x - 10)),
}


def shifts(data, options):
    photos, rng = votes(data, "flickr_ldl"), np.random.default_rng(0)
    paintings = bind(votes(data, "abstract_paintings"), photos.labels)
    trials = {
        "Photos to paintings": (crowdfeel.train(photos, **options), paintings),
        "Paintings to photos": (crowdfeel.train(paintings, **options), photos),
    }
    for title, draw in MADE_UP.items():
        trials[title] = crowdfeel.train(draw(600, rng, False)), draw(4000, rng, True)
    rows = []
    for title, trial in trials.items():
        found = checked(*trial)
        marked, rest = (found[found["marked"] == mark].mean() for mark in (True, False))
        cells = [f"{part['covered']:.0%}, {part['width']:.2f}" for part in (rest, marked)]
        share = f"{found['marked'].mean():.0%}"
        rows.append([title, share, *cells, f"{marked['unwidened']:.0%}", marked["error"]])
    header = ["Shift", "Marked", "Unmarked: inside, width", "Marked: inside, width"]
    print_table([*header, "Marked: inside if not widened", "Marked: KL or mean error"], rows)


def noise(size, rng):
    table = pd.DataFrame(rng.normal(size=(size, 4)), columns=["x0", "x1", "x2", "y"])
    return crowdfeel.read_rankings(table, features=["x*"], score="y")


def false_findings(data, options):
    """Count how often the 95% interval of `ridge` excludes zero, where there is nothing to find."""
    rng, rows = np.random.default_rng(0), []
    model = crowdfeel.train(noise(100, rng), "ridge", calibrate=False)
    for size, folds in [(3, 0), (4, 0), (8, 0), (20, 0), (20, 20), (20, 5), (40, 5)]:
        found = []
        for _ in range(NOISE_SETS):
            if folds:
                compared = crowdfeel.compare(noise(size, rng), "ridge", folds=folds, curve=False)
                estimates = compared.standings[0].entries["ridge"].estimates
            else:
                estimates = crowdfeel.evaluate(model, noise(size, rng)).estimates
            found.append(
                {m: low > 0 or high < 0 for m, (low, high) in estimates.intervals().items()}
            )
        title = f"compare, {size} items in {folds} folds" if folds else f"evaluate, {size} items"
        rows.append(
            [title, *pd.DataFrame(found)[["kendall", "pearson"]].mean().map("{:.1%}".format)]
        )
    print_table(["Pure noise", "Kendall", "Pearson"], rows)


def faces_to_video(data, options):
    """Nobody has rated the video. Its actress cries in the first 6 s and laughs from 13 s on."""
    faces = crowdfeel.read_votes(data / "ferplus" / "test.parquet").take(np.arange(FACES))
    model = crowdfeel.train(faces, **options)
    frames = model.predict(data / "videos" / "expressions.mp4", uncertainty=True)
    columns = [label + end for label in ("sadness", "happiness") for end in ("", "_low", "_high")]
    print(f"{frames['unfamiliar'].sum()} of {len(frames)} frames are marked.\n")
    print_table(["time", *columns], frames[["time", *columns]].to_numpy()[1::2])


def picking(data, options, name, count):
    """Each run picks from its own draw of the training folds, so that runs differ."""
    recipe, rng = Recipe(**options), np.random.default_rng(0)
    examples = recipe.examples(votes(data, name))
    runs = []
    for training, test in fold_splits(data, name, examples.dataset) * POOLS_PER_FOLD:
        pool = rng.permutation(training)[: round(POOL_SHARE * len(training))]
        at_random, picked = pool[:count], pool[most_informative(examples.pooled[pool], count)]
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


def suggestions(data, options):
    counts = {"flickr_ldl": 100, "abstract_paintings": 50}
    print_table(
        ["KL over 15 runs", "linear, random", "auto, random", "auto, suggested", "Gain"],
        [picking(data, options, name, count) for name, count in counts.items()],
    )


def main():
    every = (shifts, faces_to_video, coverage, false_findings, suggestions)
    parts = {part.__name__: part for part in every}
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--precision", default=EXACT["precision"])
    given = parser.parse_args()
    for name in given.only or parts:
        parts[name](given.data, {"precision": given.precision})


if __name__ == "__main__":
    main()
