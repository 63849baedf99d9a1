"""What the encoder's text tower knows of the labels before any judgement is seen."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, Protocol

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Rankings, Votes
from crowdfeel.data.labels import canonical
from crowdfeel.errors import InputError, first_few
from crowdfeel.methods.descriptions import CONCEPTS, EMOTIONS, SCALES, TEMPLATES
from crowdfeel.names import words

Descriptions = Mapping[str, Sequence[str]]

MOST_PHRASES = 80
"""Beside the concepts. The text tower is slow, so many labels keep only their first phrases."""

FEW_DESCRIPTIONS = 6


class TextEncoder(Protocol):
    def embed_text(self, texts: Sequence[str]) -> Floats | None: ...


def prior_parameters(
    encoder: TextEncoder, dataset: Votes | Rankings, descriptions: Descriptions | None = None
) -> dict[str, Any]:
    """Return the estimator's parameters that come from text, or none without a text tower.

    ``label_vectors`` has a unit row for each label, or for a ranker two rows: the low end of
    the scale and the high end. ``phrase_vectors`` lists the vectors that each row is the mean of.
    ``concept_vectors`` is the same for every data set.

    Args:
        descriptions: The user's own phrases, by label. For a ranker, by ``low`` and ``high``.
    """
    return prior_parameters_of_each(encoder, [dataset], [descriptions or {}])[0]


def prior_parameters_of_each(
    encoder: TextEncoder, datasets: Sequence[Votes | Rankings], descriptions: Sequence[Descriptions]
) -> list[dict[str, Any]]:
    """Return the `prior_parameters` of several data sets, from one pass of the text tower."""
    each = [_phrases_by_label(*own) for own in zip(datasets, descriptions, strict=True)]
    distinct = list(dict.fromkeys(chain(CONCEPTS, *chain(*each))))
    if (vectors := encoder.embed_text(distinct)) is None:
        return [{} for _ in each]
    priors: list[dict[str, Any]] = [{"concept_vectors": vectors[: len(CONCEPTS)]} for _ in each]
    for found, phrases in zip(priors, each, strict=True):
        if all(phrases):
            found["phrase_vectors"] = [vectors[list(map(distinct.index, own))] for own in phrases]
            sums = np.array([own.sum(axis=0) for own in found["phrase_vectors"]])
            found["label_vectors"] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return priors


def built_in_phrases() -> list[str]:
    """Return all that the prior can ask the encoder for, given labels and scales that it knows."""
    described = chain(EMOTIONS.values(), *SCALES.values())
    return list(dict.fromkeys(chain(CONCEPTS, *map(_worded, described))))


def _phrases_by_label(dataset: Votes | Rankings, descriptions: Descriptions) -> list[list[str]]:
    if isinstance(dataset, Votes):
        built_in = {label: _of_label(label) for label in dataset.labels}
    else:
        built_in = dict(zip(("low", "high"), _of_scale(dataset.quality), strict=True))
    described = _overridden(built_in, descriptions)
    return [_affordable(_worded(own), len(described)) for own in described]


def _of_label(label: str) -> Sequence[str]:
    return EMOTIONS.get(canonical(label), (" ".join(words(label)) or label,))


def _of_scale(quality: str | None) -> tuple[Sequence[str], Sequence[str]]:
    """Describe the two ends of a scale that is named like ``arousal`` or ``mean_valence``."""
    parts = words(quality or "")
    for word in parts:
        if word in SCALES:
            return SCALES[word]
        if canonical(word) in EMOTIONS:
            return EMOTIONS["neutral"], EMOTIONS[canonical(word)]
    return EMOTIONS["neutral"], (" ".join(parts),) if parts else ()


def _overridden(built_in: Descriptions, descriptions: Descriptions) -> list[Sequence[str]]:
    known = {canonical(label) for label in built_in}
    if unknown := [label for label in descriptions if canonical(label) not in known]:
        raise InputError(
            f"There are descriptions of {first_few(unknown)}, but what can be described is "
            f"{first_few(list(built_in), 20)}."
        )
    own = {
        canonical(label): [phrases] if isinstance(phrases, str) else phrases
        for label, phrases in descriptions.items()
    }
    return [own.get(canonical(label)) or phrases for label, phrases in built_in.items()]


def _worded(descriptions: Sequence[str]) -> list[str]:
    templates = TEMPLATES if len(descriptions) < FEW_DESCRIPTIONS else TEMPLATES[:1]
    return [template.format(text) for template in templates for text in descriptions]


def _affordable(phrases: list[str], labels: int) -> list[str]:
    further = [phrase for phrase in phrases if phrase not in CONCEPTS]
    dropped = set(further[max(MOST_PHRASES // labels, 1) :])
    return [phrase for phrase in phrases if phrase not in dropped]
