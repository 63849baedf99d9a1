"""How a trained model does on judged items that it has not seen."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from crowdfeel.analysis.verdict import (
    Verdict,
    baseline_predictions,
    has_scale,
    judge,
    off_the_scale,
    with_exceptions,
)
from crowdfeel.arrays import Floats, Ints
from crowdfeel.data.dataset import Judged, Rankings, Votes, qualities_of
from crowdfeel.data.splits import group_codes
from crowdfeel.data.subgroups import is_of_raters, subgroups
from crowdfeel.errors import InputError
from crowdfeel.learning.held_out import has_input
from crowdfeel.learning.qualities import examples_of
from crowdfeel.learning.record import LearningCurve
from crowdfeel.metrics.ceiling import ceiling
from crowdfeel.metrics.distribution import Convention
from crowdfeel.metrics.estimates import Estimates, jackknife
from crowdfeel.metrics.scoring import conventions, estimate, flat_groups, leading_metric
from crowdfeel.model.model import Model, check_model
from crowdfeel.model.rereading import note_differences
from crowdfeel.progress import log
from crowdfeel.vectors.examples import Examples, group_fingerprints


@dataclass(frozen=True)
class Subgroup:
    """How a model does on the items, or for the raters, that share one value of a column.

    Attributes:
        bias: By how much one score is predicted too high on average, under the name ``bias``.
            No metric of order shows that.
        coverage: The share of true values inside the model's 90% intervals.
    """

    items: int
    estimates: Estimates
    bias: Estimates | None
    coverage: float | None

    def to_dict(self) -> dict[str, Any]:
        parts = list(filter(None, [self.estimates, self.bias]))
        return {
            "items": self.items,
            "metrics": {name: value for part in parts for name, value in part.values.items()},
            "intervals": {name: ends for part in parts for name, ends in part.intervals().items()},
            "coverage": self.coverage,
        }


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model's metrics, between those of knowing nothing and of knowing everything.

    Attributes:
        dataset: The items that were scored.
        predictions: What the model said of them.
        estimates: The model's metrics and their intervals.
        verdict: Whether it does better than all the baselines.
        baseline: The metrics of always answering with the training mean.
        constant: Those of the best constant answer for these very items, which is their own mean.
        time_alone: Those of looking at nothing but the clock, where the items have times.
        ceiling: The best metrics that these noisy judgements allow, where they can tell.
        coverage: The share of true values inside the model's 90% intervals.
        trained_on: How many of the given items the model was trained on.
        includes_trained: Whether those are among the scored items, and so flatter the figures.
        shared_groups: How many of the scored groups have the name of a training group.
        unfamiliar: How many of the scored items are unlike its training items.
        left_out: How many of the given items could not be read, or have no face or features.
        qualities: The evaluation of each of several scores that the judgements have. The figures
            here are then the means over them, and ``predictions`` has a column for each.
        by: The column whose values make the ``subgroups``.
    """

    model: Model
    dataset: Judged
    predictions: Floats
    estimates: Estimates
    verdict: Verdict
    baseline: dict[str, float]
    constant: dict[str, float]
    time_alone: dict[str, float] | None
    ceiling: dict[str, float] | None
    coverage: float | None
    trained_on: int
    includes_trained: bool
    shared_groups: int
    unfamiliar: int
    convention: Convention
    left_out: int = 0
    qualities: dict[str, "Evaluation"] = field(default_factory=dict)
    by: str | None = None
    subgroups: dict[str, Subgroup] = field(default_factory=dict)

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.3f}" for name, value in self.metrics.items())
        figures += f", as means over {', '.join(self.qualities)}" * (len(self.qualities) > 1)
        return f"<Evaluation on {len(self.dataset):,} items: {figures}>\n{self.headline}"

    @property
    def headline(self) -> str:
        """The share of unfamiliar items and the verdict, with which every display opens."""
        count = f"{self.unfamiliar_share:.0%} ({self.unfamiliar:,} of {len(self.dataset):,})"
        return f"Unfamiliar items, unlike those in training: {count}.\n{self.verdict}"

    @property
    def unfamiliar_share(self) -> float:
        return self.unfamiliar / len(self.dataset)

    @property
    def baselines(self) -> dict[str, dict[str, float]]:
        """The metrics that a table shows beside the model's. Constants are alike to a ranker."""
        of_votes = {"constant": self.constant} if isinstance(self.dataset, Votes) else {}
        timed = {"time": self.time_alone} if self.time_alone else {}
        return {"mean": self.baseline, **of_votes, **timed}

    @property
    def metrics(self) -> dict[str, float]:
        return self.estimates.values

    @property
    def learning_curve(self) -> LearningCurve | None:
        """The curve that was measured when the model was trained."""
        return self.model.training.learning_curve

    def to_dict(self) -> dict[str, Any]:
        """Return what ``--json`` prints."""
        return {
            "unfamiliar_share": self.unfamiliar_share,
            "verdict": asdict(self.verdict),
            "metrics": self.metrics,
            "intervals": self.estimates.intervals(),
            "baseline": self.baseline,
            "constant": self.constant,
            "time_alone": self.time_alone,
            "ceiling": self.ceiling,
            "coverage": self.coverage,
            "learning_curve": self.learning_curve and asdict(self.learning_curve),
            "method": self.model.training.method,
            "items": len(self.dataset),
            "trained_on": self.trained_on,
            "includes_trained": self.includes_trained,
            "shared_groups": self.shared_groups,
            "unfamiliar": self.unfamiliar,
            "flat_groups": flat_groups(self.dataset),
            "conventions": conventions(self.dataset, self.convention),
            "left_out": self.left_out,
            "qualities": {name: own.to_dict() for name, own in self.qualities.items()},
            "by": self.by,
            "subgroups": {name: own.to_dict() for name, own in self.subgroups.items()},
        }


def evaluate(
    model: Model,
    dataset: Judged,
    *,
    convention: Convention = "paper",
    include_trained: bool = False,
    skip_unreadable: bool = False,
    by: str | None = None,
) -> Evaluation:
    """Score a model on judged items.

    Args:
        convention: Whether Clark and Canberra are divided as in the SAMNet ``paper``, or left as
            in ``geng``.
        include_trained: Also score the items that the model was trained on, which flatters it.
        skip_unreadable: Leave missing and unreadable pictures out, instead of stopping.
        by: Also give results for each value of this column, which describes the items,
            their raters or the pairs.
    """
    check_model(model)
    if isinstance(dataset, Rankings) and model.training.within_groups:
        if dataset.groups is None:
            raise InputError("This model orders items inside their groups. Name them with --group.")
        dataset = replace(dataset, within_groups=True)
    dataset = model.bound(dataset)
    if by is not None:
        subgroups(dataset, by)  # A wrong column should show before the long work.
    examples = model.examples(dataset, skip_unreadable)
    note_differences(model.training, dataset)
    answered = has_input(examples.dataset)
    if not answered.any():
        raise InputError("None of these rows has a value for any of the model's features.")
    if not answered.all():
        log.warning(f"Left out {(~answered).sum():,} rows that have no value for any feature.")
        examples = examples.take(np.flatnonzero(answered))
    stills, usable = dataset.has_stills, examples.dataset
    seen = model.has_seen(examples.fingerprints, examples.vectors, examples.thumbnails, stills)
    if seen.all() and not include_trained:
        raise InputError(
            f"The model was trained on all {len(seen):,} of these items, so they cannot tell how "
            "good it is. Give it other items, run `crowdfeel compare` to cross-validate, or add "
            "--include-trained to see how well it fits its training items."
        )
    if seen.any():
        fate = "flatter the figures" if include_trained else "are left out of the figures"
        log.warning(f"The model was trained on {seen.sum():,} of these items. They {fate}.")
        if not include_trained:
            examples = examples.take(np.flatnonzero(~seen))

    def counts(scored: Judged, quality: str | None) -> dict[str, Any]:
        given, rows = (_rows_judged(each, quality) for each in (dataset, usable))
        return {
            "trained_on": int(seen[rows].sum()),
            "includes_trained": bool(include_trained and seen[rows].any()),
            "shared_groups": int(np.isin(group_fingerprints(scored), model.seen.groups).sum()),
            "left_out": len(given) - len(rows),
        }

    if shared := counts(examples.dataset, None)["shared_groups"]:
        log.warning(
            f"The model was trained on {shared:,} of these groups, to judge by their names. "
            "It may do worse on new groups than these figures say."
        )
    evaluation = _scored(model, examples, _answers(model, examples), convention, by, counts)
    if caveat := _unknown_copies(model, examples):
        verdict = replace(evaluation.verdict, text=f"{evaluation.verdict} {caveat}")
        return replace(evaluation, verdict=verdict)
    return evaluation


def _rows_judged(dataset: Judged, quality: str | None) -> Ints:
    if quality and isinstance(dataset, Rankings):
        return dataset.rows_of(quality)
    return np.arange(len(dataset))


@dataclass(frozen=True)
class _Answers:
    """What the model and each baseline say of some items, and the ends of the model's intervals."""

    predictions: Floats
    doubt: Floats
    bounds: tuple[Floats, ...]
    baselines: dict[str, Floats]

    def at(self, rows: Ints, *column: int) -> "_Answers":
        place: Any = (rows, *column)
        return _Answers(
            self.predictions[place],
            self.doubt[rows],
            tuple(end[place] for end in self.bounds),
            {name: said[place] for name, said in self.baselines.items()},
        )

    def coverage(self, dataset: Judged) -> float | None:
        truth = dataset.shares if isinstance(dataset, Votes) else dataset.scores
        if truth is None or not self.bounds:
            return None
        low, high = self.bounds
        is_inside = ((low <= truth) & (truth <= high))[~np.isnan(truth + low)]
        return float(is_inside.mean()) if is_inside.size else None


def _answers(model: Model, examples: Examples) -> _Answers:
    predictions, doubt = model.predict_vectors(examples.vectors)
    values = [predictions, *(model.intervals.bounds(predictions, doubt) if model.intervals else ())]
    if judged := qualities_of(examples.dataset):
        values = [own[:, list(map(model.qualities.index, judged))] for own in values]
    return _Answers(values[0], doubt, tuple(values[1:]), baseline_predictions(model, examples))


def _scored(
    model: Model,
    examples: Examples,
    answers: _Answers,
    convention: Convention,
    by: str | None,
    counts: Callable[[Judged, str | None], dict[str, Any]],
    quality: str | None = None,
) -> Evaluation:
    dataset, predictions, qualities = examples.dataset, answers.predictions, {}
    for column, name in enumerate(qualities_of(dataset)):
        assert isinstance(dataset, Rankings)
        if len(rows := dataset.rows_of(name)):
            own = model.only(name), examples_of(examples, name), answers.at(rows, column)
            qualities[name] = _scored(*own, convention, by, counts, name)
    estimates, best = estimate(dataset, predictions, examples.groups, convention), ceiling(dataset)
    baselines = {
        name: estimate(dataset, said, examples.groups, convention)
        for name, said in answers.baselines.items()
    }
    verdict = judge(estimates, baselines, leading_metric(dataset), best)
    if qualities:
        verdict = with_exceptions(verdict, {name: own.verdict for name, own in qualities.items()})
    elif caveat := off_the_scale(model, examples, predictions):
        verdict = replace(verdict, text=f"{verdict} {caveat}", off_the_scale=caveat)
    figures = {name: baseline.values for name, baseline in baselines.items()}
    return Evaluation(
        model=model,
        dataset=dataset,
        predictions=predictions,
        estimates=estimates,
        verdict=verdict,
        baseline=figures.get("mean", figures["constant"]),
        constant=figures["constant"],
        time_alone=figures.get("time"),
        ceiling=best,
        coverage=answers.coverage(dataset),
        unfamiliar=int((answers.doubt > 0).sum()),
        convention=convention,
        qualities=qualities,
        by=by,
        subgroups={} if by is None else _subgroups(model, examples, answers, convention, by),
        **counts(dataset, quality),
    )


def _subgroups(
    model: Model, examples: Examples, answers: _Answers, convention: Convention, by: str
) -> dict[str, Subgroup]:
    if is_of_raters(examples.dataset, by):  # The intervals are for the whole panel.
        answers = replace(answers, bounds=())
    found = {}
    for name, (rows, dataset) in subgroups(examples.dataset, by).items():
        own, groups, bias = answers.at(rows), group_codes(examples.groups[rows], len(rows)), None
        if own.predictions.ndim == 1 and has_scale(model, dataset):
            assert isinstance(dataset, Rankings) and dataset.scores is not None
            bias = _mean_of(own.predictions - dataset.scores, groups)
        estimates = estimate(dataset, own.predictions, groups, convention)
        found[name] = Subgroup(len(dataset), estimates, bias, own.coverage(dataset))
    return found


def _mean_of(misses: Floats, groups: Ints) -> Estimates:
    return jackknife(lambda rows: {"bias": misses[rows].mean()}, groups)


def _unknown_copies(model: Model, examples: Examples) -> str | None:
    if examples.thumbnails is not None and model.seen.signatures is None:
        return (
            "This model is a public copy or was trained without thumbnails, so it misses some "
            "resized and cropped copies of its training pictures, which may flatter the figures. "
            "A model that you train from the pictures knows them."
        )
    return examples.caveat
