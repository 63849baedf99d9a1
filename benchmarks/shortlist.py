"""Whether a shortlist's chances, and the leads that it calls clear, hold on unseen items.

Each set's five fixed folds are predicted in turn. The model of pairs learns from people's single
choices, and is held against the single choices between two items of the fold.
"""

import numpy as np
import pandas as pd

import crowdfeel
from benchmarks.datasets import arguments, print_table
from crowdfeel.report.predicted import Predicted
from crowdfeel.report.shortlist import SURE, chances_ahead


def chances_of(model, test):
    """Return, for each judged pair, the model's chance of the order that people chose."""
    predicted = Predicted.of(model, test)
    table, gap_errors = predicted.standings(*predicted.scales)
    chances = np.array([chances_ahead(table, row, gap_errors) for row in range(len(table))])
    if test.pairs is None:
        return chances[test.scores[:, None] > test.scores]
    return chances[tuple(test.pairs.T)]


def held_out_chances(judged, folds):
    fold_of = folds.set_index("item")["fold"][judged.items].to_numpy()
    for fold in np.unique(fold_of):
        train, test = (
            judged.take(np.flatnonzero(side)) for side in (fold_of != fold, fold_of == fold)
        )
        yield from chances_of(crowdfeel.train(train), test)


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
        chances = np.array([*held_out_chances(judged, pd.read_csv(data / name / "folds.csv"))])
        rows.append([f"{name}, {options.get('score', 'single choices')}", *figures(chances)])
    print_table(["Data", "Pairs", "Mean chance", "Right", "Called clear", "Of those, right"], rows)


if __name__ == "__main__":
    main()
