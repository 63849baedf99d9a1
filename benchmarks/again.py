"""Arousal in AGAIN's games from telemetry: auto beside ridge, XGBoost, LightGBM and time alone.

Needs xgboost. Each of the boosted trees picks its depth and its number of trees on three inner
folds by player, by the very metric that is reported.
"""

import lightgbm
import numpy as np
import pandas as pd
import xgboost

from benchmarks.datasets import arguments, game, print_table
from crowdfeel.data.splits import group_codes, inner_splits
from crowdfeel.metrics.ranking import kendall
from crowdfeel.metrics.scoring import estimate
from crowdfeel.ranking import AutoRanker, RidgeRanker
from crowdfeel.ranking.pools import centred

DEPTHS = (2, 4)
TREES = (10, 25, 50, 100, 200)
SHARED = {"learning_rate": 0.1, "colsample_bytree": 0.5, "seed": 0}
GRADES = 16


def xgboost_ranker(X, y, players, depth, trees):
    order = np.argsort(players, kind="stable")
    rows = xgboost.DMatrix(X[order], y[order], qid=players[order])
    pairs = {"lambdarank_pair_method": "mean", "lambdarank_num_pair_per_sample": 4}
    settings = SHARED | pairs | {"objective": "rank:pairwise", "max_depth": depth}
    booster = xgboost.train(settings, rows, trees)
    return lambda new, count: booster.predict(xgboost.DMatrix(new), iteration_range=(0, count))


def lightgbm_ranker(X, y, players, depth, trees):
    """Every pair counts and gains are linear, as Kendall's tau cares for more than the top."""
    order, sizes = np.argsort(players, kind="stable"), np.unique(players, return_counts=True)[1]
    grades = (pd.Series(y).groupby(players).rank(pct=True).to_numpy() * (GRADES - 1)).round()
    settings = {
        "objective": "lambdarank",
        "label_gain": list(range(GRADES)),
        "lambdarank_truncation_level": int(sizes.max()),
    }
    return _lightgbm(settings, lightgbm.Dataset(X[order], grades[order], group=sizes), depth, trees)


def lightgbm_regression(X, y, players, depth, trees):
    return _lightgbm({}, lightgbm.Dataset(X, centred(y, players)), depth, trees)


def _lightgbm(settings, rows, depth, trees):
    booster = lightgbm.train(SHARED | settings | {"max_depth": depth, "verbose": -1}, rows, trees)
    return lambda new, count: booster.predict(new, num_iteration=count)


def tuned(peer):
    def predict(X, y, players, new):
        merit = dict.fromkeys(((depth, count) for depth in DEPTHS for count in TREES), 0.0)
        for kept, held in inner_splits(players, np.random.default_rng(0), 3):
            members = pd.Series(held).groupby(players[held]).indices.values()
            for depth in DEPTHS:
                model = peer(X[kept], y[kept], players[kept], depth, max(TREES))
                for count in TREES:
                    scores = model(X[held], count)
                    merit[depth, count] += np.nansum(
                        [kendall(y[held[m]], scores[m]) for m in members]
                    )
        depth, count = max(merit, key=merit.get)
        return peer(X, y, players, depth, count)(new, count)

    return predict


def ours(ranker):
    return lambda X, y, players, new: (
        ranker(within_groups=True).fit(X, y, groups=players).predict(new)
    )


METHODS = {
    "time alone": lambda X, y, players, new: new[:, 0],
    "`ridge`": ours(RidgeRanker),
    "XGBoost, `rank:pairwise`": tuned(xgboost_ranker),
    "LightGBM, `lambdarank`": tuned(lightgbm_ranker),
    "LightGBM, regression": tuned(lightgbm_regression),
    "`auto`": ours(AutoRanker),
}


def column(played):
    """Return each method's mean Kendall within a player, and its paired test against auto."""
    X, y = played.features.to_numpy(), played.scores
    players = group_codes(played.groups, len(played))
    found = {}
    for title, method in METHODS.items():
        scores = np.empty(len(y))
        for kept, held in inner_splits(players, np.random.default_rng(0)):
            scores[held] = method(X[kept], y[kept], group_codes(players[kept], len(kept)), X[held])
        found[title] = estimate(played, scores, players)
    auto = found["`auto`"]
    return [
        f"{each.values['kendall']:.3f} "
        + (
            f"± {each.margin('kendall'):.3f}"
            if each is auto
            else f"(p = {each.p_value(auto, 'kendall'):.2g})"
        )
        for each in found.values()
    ]


def main():
    data, games = arguments(__doc__).parse_args().data, ("fps", "solid")
    columns = [column(game(data, name)) for name in games]
    print_table(["Method", *games], zip(METHODS, *columns, strict=True))


if __name__ == "__main__":
    main()
