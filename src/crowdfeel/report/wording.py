"""Data sets, models and learning curves in a few plain sentences."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judged, Rankings, Votes
from crowdfeel.errors import first_few
from crowdfeel.model.learning_curve import LearningCurve

if TYPE_CHECKING:
    from crowdfeel.model.model import Model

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


def describe_dataset(dataset: Judged) -> str:
    """Say what a reader understood, so that a misreading shows before the long work."""
    features = dataset.features
    kind = "pictures" if features is None else f"rows of {features.shape[1]:,} features"
    facts = {"Items": f"{len(dataset):,} {kind}"}
    if features is not None:
        facts["Features"] = first_few(list(features.columns))
    facts |= _of_votes(dataset) if isinstance(dataset, Votes) else _of_rankings(dataset)
    if dataset.groups is not None:
        within = ", compared only inside each" if getattr(dataset, "within_groups", False) else ""
        facts["Groups"] = f"{len(pd.unique(dataset.groups)):,}{within}"
    if dataset.raters:
        facts["Raters"] = f"{len(pd.unique(dataset.raters.raters)):,}"
    if dataset.left_out:
        facts["Left out"] = first_few(dataset.left_out, 8)
    return "\n".join(f"{name + ':':<11} {fact}" for name, fact in facts.items())


def describe_model(model: "Model") -> str:
    """Say what was trained, and how it did on the items that were held out."""
    summary = model.summary
    tuned = "fine-tuning " if summary["tuning"] else ""
    encoder = f", {tuned or 'with '}{summary['encoder']}" if model.encoder else ""
    lines = [f"Trained {summary['method']} on {summary['items']:,} items{encoder}."]
    margin = getattr(model.estimator, "margin_", None)
    if margin is not None and not summary["pairs"]:
        lines.append(f"Two items made a pair where their scores differ by more than {margin:.3g}.")
    if held_out := summary.get("held_out"):
        shown = ("kl", "accuracy", "pearson", "kendall", "pair_accuracy")
        figures = [
            f"{METRIC_NAMES[metric]} {value:.3f}"
            for metric, value in held_out["metrics"].items()
            if metric in shown and np.isfinite(value)
        ]
        if figures:
            lines.append(f"On {held_out['items']:,} held-out items: {', '.join(figures)}.")
    if curve := summary.get("learning_curve"):
        lines.append(describe_curve(LearningCurve(**curve)))
    return "\n".join(lines)


def describe_curve(curve: LearningCurve) -> str:
    values = " / ".join(f"{value:.3f}" for value in curve.values)
    items = " / ".join(f"{count:,}" for count in curve.items)
    verdict = (
        "more labelled items would help"
        if curve.still_rising
        else "the last doubling brought no clear gain"
    )
    return f"{METRIC_NAMES[curve.metric]} was {values} from {items} training items: {verdict}."


def _of_votes(votes: Votes) -> dict[str, str]:
    voters = votes.voters
    return {
        "Labels": first_few(votes.labels, 12),
        "Votes": "shares only" if voters is None else f"{_span(voters)} per item",
    }


def _of_rankings(rankings: Rankings) -> dict[str, str]:
    facts = {}
    if rankings.scores is not None:
        facts["Scores"] = f"{rankings.quality or 'traced'}, {_span(rankings.scores)}"
    if rankings.pairs is not None:
        ties = 0 if rankings.ties is None else len(rankings.ties)
        facts["Pairs"] = f"{len(rankings.pairs):,}" + (f", and {ties:,} ties" if ties else "")
    if rankings.privileged is not None:
        facts["Privileged"] = first_few(list(rankings.privileged.columns))
    return facts


def _span(values: Floats | Ints) -> str:
    low, high = values.min(), values.max()
    return f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
