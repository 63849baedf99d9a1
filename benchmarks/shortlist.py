"""Whether a shortlist's chances, and the leads that it calls clear, hold on unseen items.

Each set's five fixed folds are predicted in turn. The model of pairs learns from people's single
choices, and is held against the authors' fit of all the comparisons.
"""

import numpy as np
import pandas as pd

import crowdfeel
from benchmarks.datasets import arguments, print_table
from crowdfeel.report.predicted import Predicted
from crowdfeel.report.shortlist import LENGTH, SURE, chances_ahead


def chances_of(model, test, truth):
    """Return the model's chance of the crowd's order: of all pairs, and of the shortlist's own."""
    predicted = Predicted.of(model, test)
    table = predicted.standings(*predicted.scales)
    chances = np.array([chances_ahead(*predicted.scales, table, row) for row in range(len(table))])
    order, neighbours = np.argsort(-table["score"].to_numpy()), np.zeros(chances.shape, bool)
    neighbours[order[:LENGTH], order[1 : LENGTH + 1]] = True
    is_above = truth[:, None] > truth
    return chances[is_above], chances[is_above & (neighbours | neighbours.T)]


def held_out_chances(judged, truth, folds):
    fold_of = folds.set_index("item")["fold"][judged.items].to_numpy()
    for fold in np.unique(fold_of):
        train, test = (np.flatnonzero(side) for side in (fold_of != fold, fold_of == fold))
        yield chances_of(crowdfeel.train(judged.take(train)), judged.take(test), truth[test])


def figures(chances):
    said, right = np.maximum(chances, 1 - chances), chances > 0.5
    is_clear = said >= SURE
    borne_out = f"{right[is_clear].mean():.1%}" if is_clear.any() else ""
    return [
        f"{len(said):,}",
        *(f"{share.mean():.1%}" for share in (said, right, is_clear)),
        borne_out,
    ]


def main():
    data, rows = arguments(__doc__).parse_args().data, []
    sets = [
        ("website_ratings", "means.csv", {"score": "appeal"}),
        ("oasis", "means.csv", {"score": "valence"}),
        ("oasis", "means.csv", {"score": "arousal"}),
        ("website_pairs", "images", {"pairs": data / "website_pairs" / "votes.csv"}),
    ]
    for name, source, options in sets:
        judged = crowdfeel.read_rankings(data / name / source, **options)
        truth, folds = judged.scores, pd.read_csv(data / name / "folds.csv")
        if truth is None:
            truth = pd.read_csv(data / name / "scores.csv", index_col=0)["appeal"][judged.items]
        found = zip(*held_out_chances(judged, np.asarray(truth), folds), strict=True)
        for which, chances in zip(("all", "listed neighbours"), found, strict=True):
            title = f"{name}, {options.get('score', 'single choices')}"
            rows.append([title, which, *figures(np.concatenate(chances))])
    print_table(
        ["Data", "Pairs", "Count", "Mean chance", "Right", "Called clear", "Of those, right"], rows
    )


if __name__ == "__main__":
    main()
