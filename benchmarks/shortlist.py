"""How often a lead that a shortlist calls clear is borne out, on items that the model did not see.

Each set's five fixed folds are predicted in turn. The model of pairs learns from people's single
choices, and is held against the single choices between two items of the fold.
"""

import numpy as np
import pandas as pd

import crowdfeel
from benchmarks.datasets import arguments, print_table
from crowdfeel.report import shortlist
from crowdfeel.report.predicted import Predicted


def leads(model, test):
    """Return whether each item is clearly ahead of each other one."""
    predicted = Predicted.of(model, test)
    (scale,) = predicted.scales
    table, gap_errors = predicted.standings(scale)
    rows = range(len(table))
    chances = np.array([shortlist.chances_ahead(table, row, gap_errors) for row in rows])
    return chances >= shortlist.SURE


def borne_out(judged, folds):
    """Return the judged pairs, those called clear, and those of them that people bore out."""
    totals, fold_of = np.zeros(3, int), folds.set_index("item")["fold"][judged.items].to_numpy()
    for fold in np.unique(fold_of):
        test = judged.take(np.flatnonzero(fold_of == fold))
        is_clear = leads(crowdfeel.train(judged.take(np.flatnonzero(fold_of != fold))), test)
        higher, lower = (
            np.nonzero(test.scores[:, None] > test.scores) if test.pairs is None else test.pairs.T
        )
        right, wrong = is_clear[higher, lower].sum(), is_clear[lower, higher].sum()
        totals += len(higher), right + wrong, right
    return totals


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
        pairs, clear, right = borne_out(judged, pd.read_csv(data / name / "folds.csv"))
        title = f"{name}, {options.get('score', 'single choices')}"
        rows.append([title, f"{pairs:,}", f"{clear / pairs:.0%}", f"{right / clear:.1%}"])
    print_table(["Data", "Pairs", "Called clear", "Of those, borne out"], rows)


if __name__ == "__main__":
    main()
