"""Both papers' networks at their own size and with none of our additions, on the fixed folds.

python -m benchmarks.as_printed DATA_FOLDER
"""

import crowdfeel
from benchmarks import datasets
from benchmarks.ranking_protocol import PRESET, on_the_papers_scale
from benchmarks.standings import paired_gap, with_margin
from crowdfeel.distribution import SAMNet
from crowdfeel.methods.presets import find_preset

# The paper's rate and schedule are for fine-tuning, and leave a head on frozen vectors untrained.
FROZEN = {"learning_rate": 3e-4, "decay_every": None, "batch_size": 64, "validation_share": 0.1}


def printed_samnet():
    settings = find_preset("samnet-paper").settings | FROZEN
    return "samnet", {key: settings[key] for key in SAMNet().get_params() if key in settings}


def row(title, dataset, folds, baseline, printed, metric):
    methods = {"baseline": (baseline, {}), "printed": printed}
    comparison = crowdfeel.compare(dataset, methods, folds=folds, curve=False, **datasets.EXACT)
    plain, paper = (comparison.standings[0].entries[name] for name in methods)
    figures = (with_margin(entry, metric) for entry in (plain, paper))
    return [title, metric, *figures, paired_gap(paper, plain, metric)]


def rows(data):
    affranknet = "affranknet", find_preset(PRESET).settings
    for scale in ("valence", "arousal"):
        rankings = on_the_papers_scale(datasets.oasis(data, scale), 1, 7)
        folds = datasets.fold_file(data, "oasis")
        yield row(f"oasis {scale}", rankings, folds, "ridge", affranknet, "pearson")
    for name in datasets.VOTE_FILES:
        votes, folds = datasets.votes(data, name), datasets.fold_file(data, name)
        yield row(name, votes, folds, "linear", printed_samnet(), "kl")


def main():
    data = datasets.arguments(__doc__.splitlines()[0]).parse_args().data
    datasets.print_table(["Data", "Metric", "`ridge` or `linear`", "As printed", "Gap"], rows(data))


if __name__ == "__main__":
    main()
