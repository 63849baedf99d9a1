"""Which phrases a picture shows, and how its vector would differ if it did not show them."""

from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from crowdfeel.arrays import Flags, Floats
from crowdfeel.encoders.vocabulary import LOOKS, PHRASES, TOPICS
from crowdfeel.model.uncertainty import Familiarity

STANDS_OUT = NormalDist().inv_cdf(1 - 1 / len(PHRASES))
"""In deviations of a picture's likeness to all phrases: what one of them reaches by chance."""

LOOK_STANDS_OUT = 2.0
"""The same for the best phrase of a topic among `LOOKS`, which encoders note less than things."""

UNUSUAL = 0.5
"""In deviations among the training items. What they all show alike is a reason for nothing."""

UNUSUAL_LOOK = 1.0
MOST_SHOWN = 8

OF_THE_KIND = 10
"""How many of the phrases that fit the usual picture best stand for what kind of picture it is."""


class Phrasebook:
    """The vocabulary among a model's training pictures, taken to spread as `Familiarity` has it.

    Attributes:
        correlations: Of the likenesses to each two phrases, over those pictures.
    """

    def __init__(self, vectors: Floats, usual: Familiarity) -> None:
        scale, axes = usual.scaler.scale, usual.axes
        self._centre = usual.scaler.mean + scale * usual.centre
        self._texts = vectors - vectors.mean(axis=0)
        # Among web pages, say, all phrases of layout rise together with being a web page at all.
        kind = self._texts[np.argsort(-self._texts @ self._centre)[:OF_THE_KIND]].sum(axis=0)
        self._vectors = self._texts - np.outer(self._texts @ kind, kind) / (kind @ kind)
        scaled = self._vectors * scale
        along = scaled @ axes.T * (usual.variances - usual.other_variance)
        covariances = (along @ axes + usual.other_variance * scaled) * scale
        self._deviations = np.sqrt((covariances * self._vectors).sum(axis=1)) + 1e-12
        self._steps = covariances / self._deviations[:, None]
        self.correlations = self._steps @ self._vectors.T / self._deviations

    def excess(self, pooled: Floats) -> Floats:
        """Return by how many deviations each picture is more like each phrase than is usual."""
        return (pooled - self._centre) @ self._vectors.T / self._deviations

    def _shown(self, pooled: Floats) -> Flags:
        """Tell which phrases fit a picture better than other phrases, and than other pictures."""
        likeness, excess = pooled @ self._texts.T, self.excess(pooled)
        deviation = likeness.std(axis=1, keepdims=True)
        is_shown = (likeness > STANDS_OUT * deviation) & (excess > UNUSUAL)
        may_be_look = (likeness > LOOK_STANDS_OUT * deviation) & (excess > UNUSUAL_LOOK)
        for topic in LOOKS:
            own = np.where(np.isin(PHRASES, TOPICS[topic]), likeness, -np.inf)
            is_shown |= may_be_look & (own == own.max(axis=1, keepdims=True))
        return is_shown

    def parts(self, pooled: Floats) -> Iterator[tuple[int, int, Floats, float]]:
        """Yield a row, a phrase that it shows, the part of its vector that is due to that phrase,
        and that part's length in deviations of the phrase.

        Without the part, the picture is as like the phrase as is usual. The phrase that fits best
        takes its part first, so that "an insect" does not repeat "a cockroach".
        """
        for row, (vector, shown) in enumerate(zip(pooled, self._shown(pooled), strict=True)):
            phrases, rest = np.flatnonzero(shown), vector - self._centre
            for phrase in phrases[np.argsort(-self._texts[phrases] @ vector)][:MOST_SHOWN]:
                text, step = self._vectors[phrase], self._steps[phrase]
                if (excess := rest @ text / self._deviations[phrase]) > UNUSUAL:
                    # What goes with the phrase in training is taken only as far as it is there.
                    part = step * np.clip(rest @ step / (step @ step), 0, excess)
                    part += text * ((rest - part) @ text / (text @ text))
                    rest = rest - part
                    yield row, int(phrase), part, np.sqrt(part @ part / (step @ step))
