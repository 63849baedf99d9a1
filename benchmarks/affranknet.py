"""Every ranker on OASIS, out of fold, with the images of a theme kept together.

python -m benchmarks.affranknet DATA_FOLDER
"""

import crowdfeel
from benchmarks import datasets
from benchmarks.standings import POOLED, paired_gap, with_margin

RANKERS = {
    "ridge": ("ridge", {}),
    "ranksvm": ("ranksvm", {}),
    "ranksvm, rbf": ("ranksvm", {"kernel": "rbf"}),
    "rankboost": ("rankboost", {}),
    "ranknet": ("ranknet", POOLED),
    "affranknet": ("affranknet", POOLED),
}


def rows(data):
    folds = datasets.fold_file(data, "oasis")
    for scale in ("valence", "arousal"):
        rankings = datasets.oasis(data, scale)
        comparison = crowdfeel.compare(
            rankings, RANKERS, folds=folds, curve=False, **datasets.EXACT
        )
        entries = comparison.standings[0].entries
        for title in RANKERS:
            entry = entries[title]
            lead = paired_gap(entry, entries["ridge"], "pearson")
            yield [scale, title, with_margin(entry, "pearson"), with_margin(entry, "kendall"), lead]


def main():
    data = datasets.arguments(__doc__.splitlines()[0]).parse_args().data
    datasets.print_table(["Scale", "Method", "Pearson", "Kendall", "r over ridge"], rows(data))


if __name__ == "__main__":
    main()
