"""SAMNet beside the linear probe: on images, on few images, and on feature tables.

python -m benchmarks.samnet DATA_FOLDER
"""

import crowdfeel
from benchmarks import datasets
from benchmarks.standings import POOLED, with_margin

FEATURE_SETS = ("SJAFFE", "emotion6")
SMALL_SIZES = (50, 200)
METHODS = {"linear": ("linear", {}), "samnet": ("samnet", POOLED)}
WITHOUT_PRIOR = {"samnet without text": ("samnet", POOLED | {"text_prior": False})}


def row(title, votes, methods, **options):
    comparison = crowdfeel.compare(votes, methods, against="linear", curve=False, **options)
    (standings,) = comparison.standings
    kl = {name: with_margin(entry, "kl") for name, entry in standings.entries.items()}
    p_value = standings.table.loc["samnet", "p_value"]
    return [
        title,
        *(kl.get(name, "") for name in ("mean", *METHODS, *WITHOUT_PRIOR)),
        f"{p_value:.2g}",
    ]


def rows(data):
    both = METHODS | WITHOUT_PRIOR
    for name in datasets.VOTE_FILES:
        folds = datasets.fold_file(data, name)
        yield row(name, datasets.votes(data, name), both, folds=folds, **datasets.EXACT)
    flickr = datasets.votes(data, "flickr_ldl")
    for size in SMALL_SIZES:
        share = {"training_shares": [size / len(flickr)], "repeats": 5}
        yield row(f"flickr_ldl, {size} images", flickr, both, **share, **datasets.EXACT)
    for name in FEATURE_SETS:
        yield row(name, crowdfeel.read_votes(data / "ldl_features" / f"{name}.mat"), METHODS)


def main():
    data = datasets.arguments(__doc__.splitlines()[0]).parse_args().data
    header = ["KL on", "mean", *METHODS, *WITHOUT_PRIOR, "p, samnet against linear"]
    datasets.print_table(header, rows(data))


if __name__ == "__main__":
    main()
