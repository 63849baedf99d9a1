"""Labels and qualities are matched by name, never by position."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded
from crowdfeel.progress import log

if TYPE_CHECKING:  # Colouring a photo's bars needs no pandas.
    from crowdfeel.data.dataset import Rankings, Votes

_ALIASES = {
    "amusement": ("amused", "amusing"),
    "anger": ("angry",),
    "awe": ("awed",),
    "contempt": ("contemptuous",),
    "contentment": ("content", "contented"),
    "disgust": ("disgusted", "disgusting"),
    "excitement": ("excited", "exciting"),
    "fear": ("afraid", "fearful", "scared"),
    "happiness": ("happy", "joy", "joyful"),
    "neutral": ("neutrality",),
    "sadness": ("sad",),
    "surprise": ("surprised", "surprising"),
}
BASIC_EMOTIONS = frozenset(_ALIASES)
_CANONICAL = {alias: label for label, aliases in _ALIASES.items() for alias in aliases}


def canonical(label: str) -> str:
    """Return the one name for all spellings of a label: ``Sad`` and ``sad (%)`` are sadness."""
    name = re.sub(r" ?[(\[]?%[)\]]?$", "", folded(label)) or folded(label)
    return _CANONICAL.get(name, name)


def bind(votes: "Votes", labels: Sequence[str]) -> "Votes":
    """Return the votes with a model's ``labels`` as their columns, in that order.

    A label that the votes do not mention gets none, since a long table shows only the labels that
    were chosen. Votes for a label that the model lacks are an error.
    """
    by_alias = {canonical(label): place for place, label in enumerate(labels)}
    by_name = {folded(label): place for place, label in enumerate(labels)}
    places = np.array(
        [by_name.get(folded(label), by_alias.get(canonical(label), -1)) for label in votes.labels]
    )
    is_known = places >= 0
    if len(strangers := np.flatnonzero(~is_known & votes.counts.any(axis=0))):
        raise InputError(
            f"The votes are for {first_few([votes.labels[k] for k in strangers])}, which the model "
            f"does not know. Its labels are {first_few(labels, 20)}. "
            "Rename the columns, or choose among them with --labels."
        )
    if unchosen := [label for place, label in enumerate(labels) if place not in places]:
        log.warning("The votes do not mention %s. Took that as no votes.", first_few(unchosen))
    counts = np.zeros((len(votes), len(labels)))
    np.add.at(counts.T, places[is_known], votes.counts.T[is_known])
    raters = votes.raters and replace(
        votes.raters, values=places[votes.raters.values.astype(int)].astype(float)
    )
    return replace(votes, labels=tuple(labels), counts=counts, raters=raters)


def matched_qualities(wanted: Sequence[str], given: Sequence[str]) -> dict[str, str]:
    """Pair names one to one: by their spelling, and the rest where an alias leaves no doubt."""
    found: dict[str, str] = {}
    for form in (str, folded, canonical):
        ours = _only_with(form, [name for name in wanted if name not in found])
        theirs = _only_with(form, [name for name in given if name not in found.values()])
        found |= {name: theirs[key] for key, name in ours.items() if key in theirs}
    return {name: found[name] for name in wanted if name in found}


def _only_with(form: Callable[[str], str], names: Sequence[str]) -> dict[str, str]:
    """Return each name by its form, unless another has that too."""
    counts = Counter(map(form, names))
    return {form(name): name for name in names if counts[form(name)] == 1}


def bind_qualities(rankings: "Rankings", several: Sequence[str], one: str | None) -> "Rankings":
    """Return the judgements that a model has scores for, by its names and in its order.

    Args:
        several: The model's qualities, if it has several. The result then has `qualities` too,
            be it only one.
        one: Otherwise, what its one score is of, if that is known.
    """
    if not (several or rankings.qualities):
        return rankings
    given = rankings.qualities or {rankings.quality or "": rankings.order}
    wanted = several or ([one] if one else [])
    if not (own := matched_qualities(wanted, list(given))):
        judged = first_few(list(filter(None, given)), 20) or "one quality without a name"
        raise InputError(
            f"These judgements are of {judged}, and the model predicts "
            f"{first_few(wanted, 20) or 'one score'}. Choose with --score or --where, or call "
            "the columns or questions as the model does."
        )
    if others := [name for name in given if name not in own.values()]:
        log.warning("Left out %s, which the model does not predict.", first_few(others))
    if not several:
        return rankings.only(*own.values())
    bound = rankings.with_qualities({name: given[theirs] for name, theirs in own.items()})
    judged_rows = np.unique(np.concatenate(list(map(bound.rows_of, own))))
    return bound if len(judged_rows) == len(bound) else bound.take(judged_rows)
