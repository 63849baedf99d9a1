"""What the benchmarks of the SAMNet paper's tables share: their options and their columns."""

import crowdfeel
from benchmarks import datasets

MEASURES = {
    "chebyshev": "Chebyshev",
    "clark": "Clark",
    "canberra": "Canberra",
    "cosine": "Cosine",
    "intersection": "Intersection",
    "accuracy": "Accuracy",
}

POOLED = {"inner_share": 0.0}
"""Keeps a network to the pooled vector, which is all that the baselines see."""


def arguments(description):
    parser = datasets.arguments(description)
    parser.add_argument("--votes", default="flickr_ldl", help="a folder in DATA, like twitter_ldl")
    parser.add_argument("--preset", help="samnet-paper fine-tunes as the paper does")
    return parser


def compared(options, methods):
    """Compare on the set's fixed folds if it has any, or on the preset's own split."""
    folds = datasets.fold_file(options.data, options.votes)
    comparison = crowdfeel.compare(
        crowdfeel.read_votes(options.data / options.votes / "ground_truth.txt"),
        methods,
        folds=folds if folds.exists() and not options.preset else None,
        preset=options.preset,
        curve=False,
        settings=POOLED,
        **datasets.EXACT,
    )
    return comparison.standings[0]


def with_margin(entry, metric):
    """Write a metric with half the width of its 95% interval."""
    return f"{entry.estimates.values[metric]:.3f} ± {entry.estimates.margin(metric):.3f}"


def paired_gap(entry, reference, metric="kl"):
    """Write how far a metric lies above the reference's, with the gap's own interval and test."""
    if entry is reference:
        return ""
    ours, theirs = entry.estimates, reference.estimates
    gap, p_value = ours.minus(theirs), ours.p_value(theirs, metric)
    test = "p < 0.001" if p_value < 0.001 else f"p = {p_value:.2g}"
    return f"{gap.values[metric]:+.3f} ± {gap.margin(metric):.3f} ({test})"


def cells(entry, reference):
    """Return the cells under KL, its gap to the reference, and `MEASURES`."""
    others = (entry.estimates.values[measure] for measure in MEASURES)
    return [with_margin(entry, "kl"), paired_gap(entry, reference), *others]
