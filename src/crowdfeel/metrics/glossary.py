"""What each metric is called, and what it means in plain words."""

import math
from collections.abc import Mapping

METRIC_NAMES = {
    "chebyshev": "Chebyshev",
    "clark": "Clark",
    "canberra": "Canberra",
    "kl": "KL",
    "cosine": "Cosine",
    "intersection": "Intersection",
    "accuracy": "Accuracy",
    "pearson": "Pearson",
    "kendall": "Kendall",
    "spearman": "Spearman",
    "pair_accuracy": "Pair accuracy",
}

MEANINGS = {
    "kl": "How surprising the real votes are to someone who believed the prediction. 0 is a "
    "perfect match.",
    "chebyshev": "The largest miss on any one label. 0.2 means 20 percentage points.",
    "clark": "The misses relative to the size of each share, so rare labels weigh heavily.",
    "canberra": "Like Clark, but the relative misses are added up instead of squared.",
    "cosine": "How alike the predicted and the real bars are in shape. 1 is the same shape.",
    "intersection": "The share of the votes that the prediction puts on the right label.",
    "accuracy": "How often the predicted favourite is the label that got the most votes.",
    "pearson": "How closely the predicted scores follow the real ones along a straight line. "
    "1 is perfectly, and 0 is not at all.",
    "kendall": "The share of pairs of items in the right order, less the share in the wrong order.",
    "spearman": "How well the predicted ranks follow the real ones. 1 is the very same order.",
    "pair_accuracy": "How often the item that people put higher gets the higher score. Guessing "
    "gives 0.5.",
}


def in_plain_words(metrics: Mapping[str, float]) -> str | None:
    """Say what a predictor with these metrics does, to a reader who knows none of them.

    >>> in_plain_words({"kendall": 0.56, "pair_accuracy": 0.78})
    'puts 78 of 100 pairs in the right order, where guessing gives 50'
    """
    if math.isfinite(right := metrics.get("pair_accuracy", math.nan)):
        return f"puts {100 * right:.0f} of 100 pairs in the right order, where guessing gives 50"
    if math.isfinite(right := metrics.get("accuracy", math.nan)):
        return f"picks the crowd's favourite label for {100 * right:.0f} of 100 items"
    return None


def listed_figures(metrics: Mapping[str, float]) -> str:
    """Write the metrics that a specialist looks for first."""
    shown = [name for name in ("kl", "pearson", "kendall") if name in metrics]
    known = (name for name in shown if math.isfinite(metrics[name]))
    return ", ".join(f"{METRIC_NAMES[name]} {metrics[name]:z.3f}" for name in known)
