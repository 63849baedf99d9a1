"""How a trained model does on judged items that it has not seen."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from crowdfeel.analysis.verdict import Verdict, baseline_predictions, judge, off_the_scale
from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Judged, Rankings, Votes
from crowdfeel.errors import InputError
from crowdfeel.learning.held_out import has_input
from crowdfeel.learning.record import LearningCurve
from crowdfeel.metrics.ceiling import ceiling
from crowdfeel.metrics.distribution import Convention
from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.scoring import conventions, estimate, flat_groups, leading_metric
from crowdfeel.model.model import Model, check_model
from crowdfeel.model.rereading import note_differences
from crowdfeel.progress import log
from crowdfeel.vectors.examples import Examples, group_fingerprints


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

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.3f}" for name, value in self.metrics.items())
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
        }


def evaluate(
    model: Model,
    dataset: Judged,
    *,
    convention: Convention = "paper",
    include_trained: bool = False,
    skip_unreadable: bool = False,
) -> Evaluation:
    """Score a model on judged items.

    Args:
        convention: Whether Clark and Canberra are divided as in the SAMNet ``paper``, or left as
            in ``geng``.
        include_trained: Also score the items that the model was trained on, which flatters it.
        skip_unreadable: Leave missing and unreadable pictures out, instead of stopping.
    """
    check_model(model)
    if isinstance(dataset, Rankings) and model.training.within_groups:
        if dataset.groups is None:
            raise InputError("This model orders items inside their groups. Name them with --group.")
        dataset = replace(dataset, within_groups=True)
    examples = model.examples(dataset, skip_unreadable)
    note_differences(model.training, dataset)
    answered = has_input(examples.dataset)
    if not answered.any():
        raise InputError("None of these rows has a value for any of the model's features.")
    if not answered.all():
        log.warning(f"Left out {(~answered).sum():,} rows that have no value for any feature.")
        examples = examples.take(np.flatnonzero(answered))
    stills = dataset.has_stills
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
    scored = examples.dataset
    if shared := np.isin(group_fingerprints(scored), model.seen.groups).sum():
        log.warning(
            f"The model was trained on {shared:,} of these groups, to judge by their names. "
            "It may do worse on new groups than these figures say."
        )
    predictions, doubt = model.predict_vectors(examples.vectors)
    truth = scored.shares if isinstance(scored, Votes) else scored.scores
    coverage = None
    if model.intervals and truth is not None:
        low, high = model.intervals.bounds(predictions, doubt)
        coverage = float(((low <= truth) & (truth <= high)).mean())
    estimates, best = estimate(scored, predictions, examples.groups, convention), ceiling(scored)
    baselines = {
        name: estimate(scored, said, examples.groups, convention)
        for name, said in baseline_predictions(model, examples).items()
    }
    verdict = judge(estimates, baselines, leading_metric(scored), best)
    caveats = off_the_scale(model, examples, predictions), _unknown_copies(model, examples)
    for caveat in filter(None, caveats):
        verdict = replace(verdict, text=f"{verdict} {caveat}")
    figures = {name: baseline.values for name, baseline in baselines.items()}
    return Evaluation(
        model=model,
        dataset=scored,
        predictions=predictions,
        estimates=estimates,
        verdict=verdict,
        baseline=figures.get("mean", figures["constant"]),
        constant=figures["constant"],
        time_alone=figures.get("time"),
        ceiling=best,
        coverage=coverage,
        trained_on=int(seen.sum()),
        includes_trained=bool(include_trained and seen.any()),
        shared_groups=int(shared),
        unfamiliar=int((doubt > 0).sum()),
        convention=convention,
    )


def _unknown_copies(model: Model, examples: Examples) -> str | None:
    if examples.thumbnails is not None and model.seen.signatures is None:
        return (
            "This model is a public copy or was trained without thumbnails, so it misses some "
            "resized and cropped copies of its training pictures, which may flatter the figures. "
            "A model that you train from the pictures knows them."
        )
    return examples.caveat
