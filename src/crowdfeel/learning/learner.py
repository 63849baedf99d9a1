"""One method, set up to be fitted on any part of a data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Votes
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.runtime import discard_graph
from crowdfeel.errors import InputError
from crowdfeel.finetune.encoder import TunedEncoder
from crowdfeel.finetune.processes import is_only_process
from crowdfeel.finetune.tuning import Tuning
from crowdfeel.kernels.auto import Auto
from crowdfeel.methods.prior import prior_parameters
from crowdfeel.progress import collected_notes
from crowdfeel.training.estimator import Estimator
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.vectors.examples import Examples


@dataclass(frozen=True)
class Learner:
    """An estimator that is not yet fitted, and what it needs besides the examples.

    Attributes:
        tuning: How to train the encoder too, or None to leave it frozen.
        descriptions: The user's phrases for the text prior.
        wants_text: Whether to give the estimator text vectors, if it takes any.
        seed: Decides which items are held out.
        preset: The name of the preset that it follows.
    """

    estimator: Estimator
    tuning: Tuning | None = None
    descriptions: Mapping[str, Sequence[str]] | None = None
    wants_text: bool = True
    seed: int = 0
    preset: str | None = None

    def as_seen(self, examples: Examples) -> Examples:
        """Leave the inner views out, unless the estimator has the parameter ``views``."""
        takes_views = "views" in self.estimator.get_params(deep=False) and not self.tuning
        return examples if takes_views else examples.pooled_only()

    def fit(self, examples: Examples) -> tuple[Estimator, Encoder | None]:
        """Return a fitted copy of the estimator, and the encoder whose vectors it takes."""
        examples = self.as_seen(examples)
        estimator = clone(self.estimator).set_params(**self._encoder_parameters(examples))
        fit = partial(estimator.fit, examples.vectors, **_judgements(examples))
        if self.tuning is None:
            fit()
            return estimator, examples.encoder
        encoder, pictures = examples.encoder, examples.dataset.pictures
        assert isinstance(estimator, NeuralEstimator) and encoder and pictures
        from crowdfeel.finetune.tuner import finetune  # It imports torch.

        return estimator, finetune(estimator, fit, encoder, pictures, self.tuning)

    def predict_held_out(
        self, examples: Examples, training: Ints, test: Ints, groups: Ints | None = None
    ) -> Floats:
        """Learn from some rows as `train` would if it were given no more, and predict others.

        Args:
            groups: `groups_among` the training rows, if they are at hand.
        """
        groups = groups_among(examples, training) if groups is None else groups
        examples = self.as_seen(examples)
        part = replace(examples.take(training), known_groups=groups)
        if part.dataset.times is not None and groups.max() == 0:
            part = part.take(np.argsort(part.dataset.times, kind="stable"))
        if isinstance(self.estimator, Auto):
            # It fits the raters last, which takes long and leaves the crowd's answer as it is.
            part = replace(part, dataset=replace(part.dataset, raters=None))
        estimator, encoder = self.fit(part)
        vectors = examples.take(test).seen_by(encoder).vectors
        if isinstance(encoder, TunedEncoder):
            encoder.checkpoint.remove()
            if is_only_process():
                discard_graph(encoder.spec)
        predictions = estimator.predict(vectors)
        if predictions.ndim == 2 and not _are_shares(predictions):
            raise InputError(f"{estimator.name} predicts shares below 0, or that do not sum to 1.")
        return predictions

    def _encoder_parameters(self, examples: Examples) -> dict[str, Any]:
        names = self.estimator.get_params(deep=False)
        if examples.encoder is None:
            return {}
        found: dict[str, Any] = {"views": examples.encoder.views}
        if self.wants_text and "label_vectors" in names:
            found |= prior_parameters(examples.encoder, examples.dataset, self.descriptions)
        return {name: value for name, value in found.items() if name in names}


def groups_among(examples: Examples, rows: Ints) -> Ints:
    """Return the groups that these rows have by themselves. They decide a method's inner folds."""
    part = examples.take(rows)
    if examples.known_groups is not None:
        return part.groups
    with collected_notes():  # They have been made of all the rows already.
        return replace(part, known_groups=None).groups


def _are_shares(values: Floats) -> bool:
    return bool((values >= 0).all()) and np.allclose(values.sum(axis=1), 1, atol=1e-3)


def _judgements(examples: Examples) -> dict[str, Any]:
    """Return the arguments of an estimator's ``fit``, all but ``X``."""
    dataset = examples.dataset
    if isinstance(dataset, Votes):
        return {"y": dataset.counts, "groups": examples.groups, "raters": dataset.raters}
    pairs = dataset.pairs
    if pairs is not None and dataset.ties is not None:
        pairs = np.concatenate([pairs, dataset.ties, dataset.ties[:, ::-1]])
    if pairs is not None and len(pairs) == 0:
        raise InputError(
            f"There is no pair among {len(dataset):,} training items. Give more pairs."
        )
    return {
        "y": dataset.scores,
        # Groups that say what is comparable must not be joined through their duplicates.
        "groups": dataset.groups if dataset.within_groups else examples.groups,
        "pairs": pairs,
        "privileged": dataset.privileged,
        "raters": dataset.raters,
    }
