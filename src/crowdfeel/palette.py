"""One colour per emotion, the same everywhere."""

from collections.abc import Sequence
from itertools import cycle

from crowdfeel.data.labels import canonical

# Paul Tol's "muted" scheme, whose colours stay apart for colour-blind readers, and a grey.
EMOTION_COLOURS = {
    "amusement": "#DDCC77",
    "awe": "#88CCEE",
    "contentment": "#44AA99",
    "excitement": "#CC6677",
    "anger": "#882255",
    "disgust": "#999933",
    "fear": "#AA4499",
    "sadness": "#332288",
    "happiness": "#117733",
    "neutral": "#999999",
}
# No more colours stay apart, so two emotions of faces borrow from two that faces are not asked for.
BORROWED = {"surprise": "awe", "contempt": "amusement"}

SCORE_COLOUR = "#4477AA"
METHOD_COLOURS = (SCORE_COLOUR, "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377")
"""Tol's "bright" scheme, so that a method is not taken for an emotion."""

INK = "#1F1E24"
GREY = "#8B8894"


def colours(labels: Sequence[str]) -> list[str]:
    """Give each known emotion its own colour, and the other labels the colours left over."""
    names = [canonical(label) for label in labels]
    borrowed = {name: EMOTION_COLOURS[own] for name, own in BORROWED.items() if own not in names}
    unclaimed = EMOTION_COLOURS | borrowed
    known = [unclaimed.pop(name, None) for name in names]
    palette = [*EMOTION_COLOURS.values(), SCORE_COLOUR]
    spare = cycle([*(colour for colour in palette if colour not in known), *palette])
    return [colour or next(spare) for colour in known]


def output_colours(outputs: Sequence[str] | None) -> list[str]:
    """Return the colours of a model's labels or scores, or that of a ranker's one score."""
    return colours(outputs) if outputs and len(outputs) > 1 else [SCORE_COLOUR]
