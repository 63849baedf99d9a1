"""How a trained model does on judged items that it has not seen."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Judged, Rankings, Votes
from crowdfeel.errors import InputError
from crowdfeel.metrics.ceiling import ceiling
from crowdfeel.metrics.distribution import Convention
from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.scoring import conventions, estimate, flat_groups, measure
from crowdfeel.model.examples import group_fingerprints
from crowdfeel.model.learning_curve import LearningCurve
from crowdfeel.model.model import Model, check_model
from crowdfeel.model.rereading import note_differences
from crowdfeel.progress import log


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model's metrics, between those of knowing nothing and of knowing everything.

    Attributes:
        dataset: The items that were scored.
        predictions: What the model said of them.
        estimates: The model's metrics and their intervals.
        baseline: The metrics of always answering with the training mean.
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
    baseline: dict[str, float]
    ceiling: dict[str, float] | None
    coverage: float | None
    trained_on: int
    includes_trained: bool
    shared_groups: int
    unfamiliar: int
    convention: Convention

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.3f}" for name, value in self.metrics.items())
        return f"<Evaluation on {len(self.dataset):,} items: {figures}>"

    @property
    def metrics(self) -> dict[str, float]:
        return self.estimates.values

    @property
    def learning_curve(self) -> LearningCurve | None:
        """The curve that was measured when the model was trained."""
        curve = self.model.summary.get("learning_curve")
        return curve and LearningCurve(**curve)

    def to_dict(self) -> dict[str, Any]:
        """Return what ``--json`` prints."""
        return {
            "metrics": self.metrics,
            "intervals": self.estimates.intervals(),
            "baseline": self.baseline,
            "ceiling": self.ceiling,
            "coverage": self.coverage,
            "learning_curve": self.model.summary.get("learning_curve"),
            "method": self.model.estimator.name,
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
    if isinstance(dataset, Rankings) and model.summary["within_groups"]:
        if dataset.groups is None:
            raise InputError("This model orders items inside their groups. Name them with --group.")
        dataset = replace(dataset, within_groups=True)
    examples = model.examples(dataset, skip_unreadable)
    note_differences(model, dataset)
    seen = model.has_seen(examples.fingerprints, examples.vectors)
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
    if shared := np.isin(group_fingerprints(scored), model.groups).sum():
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
    return Evaluation(
        model=model,
        dataset=scored,
        predictions=predictions,
        estimates=estimate(scored, predictions, examples.groups, convention),
        baseline=measure(scored, model.prior.predict_mean(len(scored)), convention),
        ceiling=ceiling(scored),
        coverage=coverage,
        trained_on=int(seen.sum()),
        includes_trained=bool(include_trained and seen.any()),
        shared_groups=int(shared),
        unfamiliar=int((doubt > 0).sum()),
        convention=convention,
    )
