"""What a reader understood, in a few lines."""

import pandas as pd

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judged, Rankings, Votes
from crowdfeel.errors import first_few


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
