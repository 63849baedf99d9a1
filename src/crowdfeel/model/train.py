"""From a data set to a model that knows how good it is."""

from contextlib import suppress
from dataclasses import asdict, replace
from importlib.metadata import version
from typing import Any, Unpack

import numpy as np

from crowdfeel.data.dataset import Judged, Votes, check_judged
from crowdfeel.data.duplicates import are_distinctive
from crowdfeel.data.splits import hold_out, validation_splits
from crowdfeel.errors import InputError
from crowdfeel.media.copies import signatures_of
from crowdfeel.metrics.scoring import as_loss, leading_metric
from crowdfeel.model.baseline import Prior
from crowdfeel.model.examples import Examples, group_fingerprints, has_clock, row_fingerprints
from crowdfeel.model.familiarity import KINDS, Familiarity
from crowdfeel.model.held_out import HeldOut, predict_splits
from crowdfeel.model.intervals import Intervals
from crowdfeel.model.learner import Learner
from crowdfeel.model.learning_curve import LearningCurve, learning_curve
from crowdfeel.model.methods import Method
from crowdfeel.model.model import Model
from crowdfeel.model.presets import find_preset
from crowdfeel.model.recipe import Recipe, TrainingOptions, clock_learner
from crowdfeel.progress import log

LEAST_CHECKED_ITEMS = 15
ENOUGH_HELD_OUT = 300
ENOUGH_GROUPS = 20


def train(
    dataset: Judged,
    method: Method | None = None,
    *,
    calibrate: bool = True,
    **options: Unpack[TrainingOptions],
) -> Model:
    """Learn from what `read_votes` or `read_rankings` returned.

    Args:
        method: A method's name, or an estimator. By default ``auto``, or the preset's.
        calibrate: Also test the method on held-out items, which gives the model its intervals and
            its learning curve. That takes a few more fits or, when fine-tuning, some of the items.
        options: See `crowdfeel.model.recipe.Recipe`.
    """
    check_judged(dataset)
    recipe = Recipe(**options)
    learner = recipe.learner(method or find_preset(recipe.preset).method, dataset)
    recipe.check_settings([learner])
    if recipe.tunes and learner.tuning is None:
        raise InputError(
            f"{learner.estimator.name} is no neural method, so it cannot be fine-tuned."
        )
    _note_unused(learner, dataset)
    return build_model(learner, recipe.examples(dataset), recipe, calibrate)


def build_model(
    learner: Learner, examples: Examples, recipe: Recipe, calibrate: bool = True
) -> Model:
    """Fit the method and all that a model holds around it."""
    calibrate = calibrate and len(examples) >= LEAST_CHECKED_ITEMS
    if calibrate and learner.tuning:
        return _tuned_and_checked(learner, examples, recipe)
    model = _fitted(learner, examples, recipe)
    if calibrate:
        _cross_check(model, learner, examples, recipe)
    return model


def _note_unused(learner: Learner, dataset: Judged) -> None:
    estimator = learner.estimator
    if dataset.raters and not hasattr(estimator, "adapt"):
        log.info(f"{estimator.name} learns the crowd alone. auto also learns each rater.")
    if getattr(dataset, "privileged", None) is not None and not estimator.takes_privileged:
        log.warning(f"{estimator.name} makes no use of --privileged. affranknet and auto do.")


def _fitted(learner: Learner, examples: Examples, recipe: Recipe) -> Model:
    summary = _summary(learner, examples, recipe)
    estimator, encoder = learner.fit(examples)
    examples = examples.seen_by(encoder)
    dataset, vectors = examples.dataset, examples.vectors
    if isinstance(dataset, Votes):
        targets = dataset.shares
    else:
        targets = estimator.predict(vectors) if dataset.scores is None else dataset.scores
    # A tuned encoder's vectors have drifted away from the text's.
    kind_vectors = None if learner.tuning or not encoder else encoder.embed_text(KINDS)
    fingerprints = examples.fingerprints
    if encoder is None:
        fingerprints = row_fingerprints(vectors[are_distinctive(vectors)], estimator.shift_)
    return Model(
        estimator=estimator,
        encoder=encoder,
        labels=dataset.labels if isinstance(dataset, Votes) else None,
        features=None if dataset.features is None else tuple(dataset.features.columns),
        prior=Prior().fit(targets),
        familiarity=Familiarity(kind_vectors=kind_vectors).fit(vectors, examples.groups),
        fingerprints=np.unique(fingerprints),
        signatures=None if examples.thumbnails is None else signatures_of(examples.thumbnails),
        groups=group_fingerprints(dataset),
        summary=summary,
    )


def _tuned_and_checked(learner: Learner, examples: Examples, recipe: Recipe) -> Model:
    """Fine-tuning is too slow to repeat, so the one model is tested on items kept from it."""
    preset, share = find_preset(recipe.preset), min(0.1, ENOUGH_HELD_OUT / len(examples))
    if preset.finetune:
        share = 1 - preset.training_shares[-1]
    training, test = hold_out(examples.groups, share, np.random.default_rng(recipe.seed))
    log.info(f"Keeping {len(test):,} items out of training, to test the model on.")
    model = _fitted(learner, examples.take(training), recipe)
    tested = examples.take(test).seen_by(model.encoder)
    baseline = HeldOut(tested, model.prior.predict_mean(len(tested)))
    held_out = HeldOut(tested, model.estimator.predict(tested.vectors))
    _record(model, examples.dataset, held_out, baseline, None)
    return model


def _cross_check(model: Model, learner: Learner, examples: Examples, recipe: Recipe) -> None:
    rows_per_group = len(examples) / (examples.groups.max() + 1)
    enough = max(ENOUGH_HELD_OUT, round(ENOUGH_GROUPS * rows_per_group))
    splits = validation_splits(examples.groups, recipe.seed, enough)
    try:
        predictions = predict_splits(learner, examples, splits)
    except InputError as error:
        log.warning(f"The model has no intervals, as it could not be tested. {error}")
        return
    curve = learning_curve(learner, examples, splits, predictions, recipe.seed)
    means = predict_splits(Recipe().learner("mean", examples.dataset), examples, splits)
    held_out, baseline = (HeldOut.pooled(examples, splits, each) for each in (predictions, means))
    _record(model, examples.dataset, held_out, baseline, curve)
    if has_clock(examples.dataset):
        with suppress(InputError):  # Too few moments to learn from.
            timed = predict_splits(clock_learner(examples.dataset), examples.clock(), splits)
            metric = leading_metric(examples.dataset)
            value = HeldOut.pooled(examples, splits, timed).metrics()[metric]
            model.summary["held_out"]["time_alone"] = {metric: float(np.nan_to_num(value))}


def _record(
    model: Model, whole: Judged, held_out: HeldOut, baseline: HeldOut, curve: LearningCurve | None
) -> None:
    dataset, vectors = held_out.examples.dataset, held_out.examples.vectors
    if isinstance(dataset, Votes) or dataset.scores is not None:
        predictions, means = held_out.predictions, baseline.predictions
        model.intervals = Intervals().fit(vectors, dataset, predictions, means, whole)
    metric, estimates = leading_metric(dataset), held_out.estimates()
    # A correlation with one answer for all is undefined, and stands for none.
    knowing_nothing = float(np.nan_to_num(baseline.metrics()[metric]))
    gain = as_loss(metric, knowing_nothing - estimates.values[metric])
    gaps = estimates.replicates - baseline.estimates().replicates.fillna(0)
    model.summary["held_out"] = {
        "items": len(dataset),
        "metrics": estimates.values,
        "baseline": {metric: knowing_nothing},
        "beats_baseline": bool(gain > replace(estimates, replicates=gaps).margin(metric)),
    }
    model.summary["learning_curve"] = curve and asdict(curve)


def _summary(learner: Learner, examples: Examples, recipe: Recipe) -> dict[str, Any]:
    dataset = examples.dataset
    return {
        "crowdfeel": version("crowdfeel"),
        "method": learner.estimator.name,
        "encoder": examples.encoder and examples.encoder.spec.name,
        "items": len(dataset),
        "quality": getattr(dataset, "quality", None),
        "pairs": len(pairs) if (pairs := getattr(dataset, "pairs", None)) is not None else None,
        "within_groups": getattr(dataset, "within_groups", False),
        "layout": dataset.layout.to_dict(),
        "seed": recipe.seed,
        "preset": recipe.preset,
        "tuning": learner.tuning and asdict(learner.tuning),
    }
