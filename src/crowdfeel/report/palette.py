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
SCORE_COLOUR = "#4477AA"


def colours(labels: Sequence[str]) -> list[str]:
    """Give each known emotion its own colour, and the other labels the colours left over."""
    known = [EMOTION_COLOURS.get(canonical(label)) for label in labels]
    palette = EMOTION_COLOURS.values()
    spare = cycle([*(colour for colour in palette if colour not in known), SCORE_COLOUR, *palette])
    return [colour or next(spare) for colour in known]
