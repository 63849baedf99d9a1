"""Labels are matched by name, never by position."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from crowdfeel.errors import InputError, first_few
from crowdfeel.names import folded
from crowdfeel.progress import log

if TYPE_CHECKING:  # Colouring a photo's bars needs no pandas.
    from crowdfeel.data.dataset import Votes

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
