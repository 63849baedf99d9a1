"""One method, set up to be fitted on any part of a data set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias, cast

import numpy as np
from sklearn.base import clone

from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judged, Rankings, Votes, qualities_of
from crowdfeel.encoders.encoder import Encoder
from crowdfeel.encoders.runtime import discard_graph
from crowdfeel.errors import InputError, first_few
from crowdfeel.finetune.encoder import TunedEncoder
from crowdfeel.finetune.processes import is_only_process
from crowdfeel.finetune.tuning import Tuning
from crowdfeel.kernels.auto import Auto
from crowdfeel.learning.qualities import (
    Rankers,
    check_quality_names,
    descriptions_by_quality,
    examples_of,
    from_0_to_1,
    has_order,
    one_answer,
    without_vectors,
)
from crowdfeel.methods.prior import Descriptions, prior_parameters_of_each
from crowdfeel.predictors import Columns, Join, chain
from crowdfeel.progress import collected_notes
from crowdfeel.ranking.base import Ranker
from crowdfeel.ranking.several import fit_together
from crowdfeel.training.estimator import Estimator
from crowdfeel.training.neural import NeuralEstimator
from crowdfeel.training.precision import fit_rounding
from crowdfeel.vectors.examples import Examples

Fitted: TypeAlias = Estimator | Rankers


@dataclass(frozen=True)
class Learner:
    """An estimator that is not yet fitted, and what it needs besides the examples.

    Attributes:
        tuning: How to train the encoder too, or None to leave it frozen.
        descriptions: The user's phrases for the text prior.
        wants_text: Whether to give the estimator text vectors, if it takes any.
        seed: Decides which items are held out.
        preset: The name of the preset that it follows.
        scale: Whether the labels are the points of a scale, or None to tell by their names.
    """

    estimator: Estimator
    tuning: Tuning | None = None
    descriptions: Mapping[str, Sequence[str]] | None = None
    wants_text: bool = True
    seed: int = 0
    preset: str | None = None
    scale: bool | None = None

    def check(self, dataset: Judged) -> None:
        """Refuse, before the long work, qualities that cannot be learned as asked."""
        if not (isinstance(dataset, Rankings) and (names := list(dataset.qualities))):
            return
        check_quality_names(names)
        descriptions_by_quality(self.descriptions, names)
        if self.tuning:
            remedy = "Add --votes counts" if dataset.layout.ticks else "Choose one with --score"
            raise InputError(
                f"Fine-tuning learns one quality, and these are {first_few(names)}. {remedy}, "
                "or drop --finetune."
            )
        if lost := [name for name in names if not len(dataset.rows_of(name))]:
            raise InputError(
                f"None of the items that were judged for {first_few(lost)} could be used. Leave "
                "that out of --score, or with --where."
            )
        flat = [name for name in names if not has_order(dataset.only(name))]
        if flat and not dataset.layout.ticks:  # A label that nobody ticked has the share 0.
            raise InputError(
                f"All the items that were judged for {first_few(flat)} have one score, so there "
                "is no order to learn. Leave that out of --score, or with --where."
            )

    def as_seen(self, examples: Examples) -> Examples:
        """Leave the inner views out, unless the estimator has the parameter ``views``."""
        takes_views = "views" in self.estimator.get_params(deep=False) and not self.tuning
        return examples if takes_views else examples.pooled_only()

    def fit(self, examples: Examples) -> tuple[Fitted, Encoder | None]:
        """Return a fitted copy of the estimator, and the encoder whose vectors it takes."""
        examples = self.as_seen(examples)
        if qualities_of(examples.dataset):
            return self._fit_each(examples), examples.encoder
        (estimator,) = self._estimators(examples.encoder, [examples.dataset])
        fit = partial(estimator.fit, examples.vectors, **_judgements(examples))
        if self.tuning is None:
            fit()
            return estimator, examples.encoder
        encoder, pictures = examples.encoder, examples.dataset.pictures
        assert isinstance(estimator, NeuralEstimator) and encoder and pictures
        from crowdfeel.finetune.tuner import finetune  # It imports torch.

        return estimator, finetune(estimator, fit, encoder, pictures, self.tuning)

    def predict_held_out(
        self,
        examples: Examples,
        training: Ints,
        test: Ints,
        groups: Ints | None = None,
        keep: list[Fitted] | None = None,
    ) -> Floats:
        """Learn from some rows as `train` would if it were given no more, and predict others.

        Args:
            groups: `groups_among` the training rows, if they are at hand.
            keep: Receives the fitted estimator.
        """
        groups = groups_among(examples, training) if groups is None else groups
        examples = self.as_seen(examples)
        part = replace(examples.take(training), known_groups=groups)
        if part.dataset.times is not None and groups.max() == 0:
            part = part.take(np.argsort(part.dataset.times, kind="stable"))
        if isinstance(self.estimator, Auto):
            # It fits the raters last, which takes long and leaves the crowd's answer as it is.
            part = replace(part, dataset=_without_raters(part.dataset))
        estimator, encoder = self.fit(part)
        if keep is not None:
            keep.append(estimator)
        vectors = examples.take(test).seen_by(encoder).vectors
        if isinstance(encoder, TunedEncoder):
            encoder.checkpoint.remove()
            if is_only_process():
                discard_graph(encoder.spec)
        predictions = estimator.predict(vectors)
        if isinstance(part.dataset, Votes) and not _are_shares(predictions):
            name = self.estimator.name
            raise InputError(f"{name} predicts shares below 0, or that do not sum to 1.")
        return predictions

    def _fit_each(self, examples: Examples) -> Rankers:
        dataset, X = examples.dataset, examples.vectors
        assert isinstance(dataset, Rankings) and self.tuning is None
        blind = without_vectors(examples)
        parts = {name: examples_of(blind, name) for name in dataset.qualities}
        own = {name: cast(Rankings, part.dataset) for name, part in parts.items()}
        rankers = dict(zip(own, self._estimators(examples.encoder, [*own.values()]), strict=True))
        # A rare quality may have no order among a split's training items, which stops no other.
        ordered = {name: cast(Ranker, rankers[name]) for name in own if has_order(own[name])}
        if not ordered:
            raise InputError(f"None of the qualities has an order among {len(dataset):,} items.")
        predictor = fit_together(
            list(ordered.values()),
            X,
            [dataset.rows_of(name) for name in ordered],
            [_judgements(parts[name]) for name in ordered],
        )
        if flat := [name for name in own if name not in ordered]:
            joined = Join((predictor, *(one_answer(own[name]) for name in flat)))
            places = map([*ordered, *flat].index, own)
            predictor = chain(joined, Join(tuple(Columns(k, k + 1) for k in places)))
        if dataset.layout.ticks:
            predictor = from_0_to_1(predictor, len(own))
        return Rankers(ordered, predictor, fit_rounding(X))

    def _estimators(self, encoder: Encoder | None, datasets: Sequence[Judged]) -> list[Estimator]:
        """Return a copy for each quality's data set, with the parameters that the encoder gives."""
        names = self.estimator.get_params(deep=False)
        found: list[dict[str, Any]] = [{} for _ in datasets]
        if encoder and self.wants_text and "label_vectors" in names:
            found = prior_parameters_of_each(encoder, datasets, self._descriptions_of(datasets))
        shared = {"views": encoder.views} if encoder else {}
        return [
            clone(self.estimator).set_params(
                **{k: v for k, v in (shared | own).items() if k in names}
            )
            for own in found
        ]

    def _descriptions_of(self, datasets: Sequence[Judged]) -> list[Descriptions]:
        if isinstance(datasets[0], Votes):
            return [self.descriptions or {}]
        qualities = [cast(Rankings, dataset).quality or "score" for dataset in datasets]
        return list(descriptions_by_quality(self.descriptions, qualities).values())


def groups_among(examples: Examples, rows: Ints) -> Ints:
    """Return the groups that these rows have by themselves. They decide a method's inner folds."""
    part = examples.take(rows)
    if examples.known_groups is not None:
        return part.groups
    with collected_notes():  # They have been made of all the rows already.
        return replace(part, known_groups=None).groups


def _without_raters(dataset: Judged) -> Judged:
    if isinstance(dataset, Rankings) and dataset.qualities:
        anonymous = {name: replace(own, raters=None) for name, own in dataset.qualities.items()}
        return dataset.with_qualities(anonymous)
    return replace(dataset, raters=None)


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
