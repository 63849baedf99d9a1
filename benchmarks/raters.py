"""A new OASIS rater, learned from a few ratings: as scores, and as votes for the scale's points.

A quarter of the raters at a time are new. The model learns from the others' ratings of folds 1
to 4 alone. It then gets some of a new rater's ratings of those folds, and predicts their fold 0.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import crowdfeel
from benchmarks.datasets import EXACT, arguments, fold_splits, oasis, print_table
from crowdfeel.data.dataset import Judgements, Votes
from crowdfeel.learning.recipe import Recipe

PARTS = 4
POINTS = np.arange(1, 8)
GIVEN = (5, 20, 80)


def read_ratings(data, scale, items):
    ratings = crowdfeel.read_rankings(
        data / "oasis" / f"{scale}_ratings.csv", score="rating", rater="rater"
    )
    single = ratings.raters
    rows = pd.Index(items).get_indexer(ratings.items)[single.rows]
    return pd.DataFrame({"row": rows, "rater": single.raters, "rating": single.values})


def trained(examples, ratings, rows):
    """Return auto for scores and auto for votes, both learned from these ratings of the rows."""
    counts = pd.crosstab(ratings.row, ratings.rating).reindex(columns=POINTS, fill_value=0)
    counts, dataset = counts.to_numpy(float), examples.dataset
    single = Judgements(ratings.row.to_numpy(), ratings.rater.to_numpy(), ratings.rating.to_numpy())
    scores = replace(dataset, scores=counts @ POINTS / counts.sum(axis=1), raters=single)
    votes = Votes(
        items=dataset.items,
        groups=dataset.groups,
        labels=tuple(map(str, POINTS)),
        counts=counts,
        raters=replace(single, values=single.values - 1),
    )
    return [
        Recipe().learner("auto", each).fit(replace(examples, dataset=each).take(rows))[0]
        for each in (scores, votes)
    ]


def errors_of(ranker, voter, vectors, given, tested):
    """Return each way's squared error, or its log loss, for every tested rating of one rater."""
    new, truth = vectors[tested.row], tested.rating.to_numpy()
    chosen = np.arange(len(truth)), truth.astype(int) - 1
    crowd = ranker.predict(new)
    found = {
        ("RMSE", "the crowd's score", 0): (crowd - truth) ** 2,
        ("Log loss", "the crowd's votes", 0): -np.log(voter.predict(new)[chosen]),
    }
    for count in GIVEN:
        seen, values = vectors[given.row[:count]], given.rating.to_numpy()[:count]
        offset = np.mean(values - ranker.predict(seen))
        scores = ranker.adapt(seen, values, "new").predict(new, "new")
        shares = voter.adapt(seen, values - 1, "new").predict(new, "new")
        found["RMSE", "that plus the rater's offset", count] = (crowd + offset - truth) ** 2
        found["RMSE", "`adapt` on scores", count] = (scores - truth) ** 2
        found["RMSE", "`adapt` on votes, their mean", count] = (shares @ POINTS - truth) ** 2
        found["Log loss", "`adapt` on votes", count] = -np.log(shares[chosen])
    return pd.DataFrame(found)


def measured(data, scale):
    examples, rng = Recipe(**EXACT).examples(oasis(data, scale)), np.random.default_rng(0)
    training, test = fold_splits(data, "oasis", examples.dataset)[0]
    ratings = read_ratings(data, scale, examples.dataset.items).sample(frac=1, random_state=rng)
    part_of = pd.factorize(ratings.rater)[0] % PARTS
    errors = []
    for part in range(PARTS):
        models = trained(examples, ratings[part_of != part], training)
        for _, own in ratings[part_of == part].groupby("rater"):
            tested = own.row.isin(test)
            if tested.any() and not tested.all():
                errors.append(errors_of(*models, examples.vectors, own[~tested], own[tested]))
    means = pd.concat(errors).mean()
    return means.where(means.index.get_level_values(0) != "RMSE", np.sqrt(means))


def main():
    data = arguments(__doc__).parse_args().data
    table = pd.DataFrame({scale: measured(data, scale) for scale in ("valence", "arousal")})
    for metric in ("RMSE", "Log loss"):
        ways = table.loc[metric].groupby(level=0, sort=False)
        rows = [[way, key[1], *row] for way, part in ways for key, row in part.iterrows()]
        print_table([metric, "Ratings given", *table.columns], rows)


if __name__ == "__main__":
    main()
