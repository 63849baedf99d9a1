"""From a data set to a model that knows how good it is."""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, Unpack

import numpy as np

from crowdfeel.data.dataset import Judged, Votes, check_judged
from crowdfeel.data.duplicates import are_distinctive
from crowdfeel.data.layout import Layout
from crowdfeel.data.splits import hold_out, validation_splits
from crowdfeel.errors import InputError
from crowdfeel.kernels.auto import Auto
from crowdfeel.learning.held_out import HeldOut, held_out_run
from crowdfeel.learning.learner import Learner
from crowdfeel.learning.learning_curve import learning_curve
from crowdfeel.learning.recipe import FILLED_IN, Recipe, TrainingOptions, clock_learner
from crowdfeel.learning.record import Figures, Training
from crowdfeel.media.copies import signatures_of
from crowdfeel.methods.presets import find_preset
from crowdfeel.methods.registry import Method
from crowdfeel.metrics.scoring import as_loss, leading_metric
from crowdfeel.model.calibration import KINDS, fit_familiarity, fit_intervals
from crowdfeel.model.contents import Prior, SeenItems
from crowdfeel.model.model import Model
from crowdfeel.model.sketches import fit_sketches
from crowdfeel.progress import log
from crowdfeel.training.estimator import Estimator
from crowdfeel.vectors.examples import Examples, group_fingerprints, has_clock, row_fingerprints
from crowdfeel.version import __version__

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
        options: See `crowdfeel.learning.recipe.Recipe`.
    """
    check_judged(dataset)
    recipe = Recipe(**options)
    method = find_preset(recipe.preset).method if method is None else method
    learner = recipe.learner(method, dataset)
    recipe.check_settings([learner])
    if recipe.tunes and learner.tuning is None:
        raise InputError(
            f"{learner.estimator.name} is no neural method, so it cannot be fine-tuned."
        )
    _note_unused(learner, dataset)
    return build_model(learner, recipe.examples(dataset), calibrate)


def build_model(learner: Learner, examples: Examples, calibrate: bool = True) -> Model:
    """Fit the method and all that a model holds around it."""
    if not calibrate or len(examples) < LEAST_CHECKED_ITEMS:
        return _fitted(learner, examples)
    return (_tuned_and_checked if learner.tuning else _cross_checked)(learner, examples)


def _note_unused(learner: Learner, dataset: Judged) -> None:
    estimator = learner.estimator
    if estimator.runs_own_code():
        log.warning(
            f"A model of {estimator.name} can predict and be evaluated in this process. "
            "It can be neither saved nor exported: for that, train a built-in method."
        )
    if dataset.raters and not hasattr(estimator, "adapt"):
        log.info(f"{estimator.name} learns the crowd alone. auto also learns each rater.")
    if getattr(dataset, "privileged", None) is not None and not estimator.takes_privileged:
        log.warning(f"{estimator.name} makes no use of --privileged. affranknet and auto do.")


def _fitted(learner: Learner, examples: Examples) -> Model:
    examples = learner.as_seen(examples)
    estimator, encoder = learner.fit(examples)
    training, predictor = _training(learner, estimator, examples), estimator.as_predictor()
    examples = examples.seen_by(encoder)
    dataset, vectors = examples.dataset, examples.vectors
    if isinstance(dataset, Votes):
        targets = dataset.shares
    else:
        targets = predictor(vectors) if dataset.scores is None else dataset.scores[:, None]
    targets = targets.astype(float)
    # A tuned encoder's vectors have drifted away from the text's.
    kind_vectors = None if learner.tuning or not encoder else encoder.embed_text(KINDS)
    fingerprints = examples.fingerprints
    if encoder is None:
        fingerprints = row_fingerprints(vectors[are_distinctive(vectors)], estimator.rounding_)
    return Model(
        encoder=encoder,
        estimator=estimator,
        labels=tuple(dataset.labels) if isinstance(dataset, Votes) else None,
        scores=None if isinstance(dataset, Votes) else ("score",),
        features=None if dataset.features is None else tuple(dataset.features.columns),
        training=training,
        predictor=predictor,
        raters=estimator.raters_,
        prior=Prior(targets.mean(axis=0), np.array([targets.min(axis=0), targets.max(axis=0)])),
        familiarity=fit_familiarity(examples.pooled, examples.groups, kind_vectors),
        seen=SeenItems(
            np.unique(fingerprints),
            group_fingerprints(dataset),
            estimator.rounding_,
            None if examples.thumbnails is None else signatures_of(examples.thumbnails),
            fit_sketches(examples.pooled) if dataset.has_stills else None,
        ),
    )


def _tuned_and_checked(learner: Learner, examples: Examples) -> Model:
    """Fine-tuning is too slow to repeat, so the one model is tested on items kept from it."""
    preset, share = find_preset(learner.preset), min(0.1, ENOUGH_HELD_OUT / len(examples))
    if preset.finetune:
        share = 1 - preset.training_shares[-1]
    training, test = hold_out(examples.groups, share, np.random.default_rng(learner.seed))
    log.info(f"Keeping {len(test):,} items out of training, to test the model on.")
    model = _fitted(learner, examples.take(training))
    tested = examples.take(test).seen_by(model.encoder)
    predictions = model.predict_vectors(tested.vectors)[0]
    baseline = HeldOut(tested, np.broadcast_to(model.prior.mean, predictions.shape))
    return _checked(model, examples.dataset, HeldOut(tested, predictions), baseline)


def _cross_checked(learner: Learner, examples: Examples) -> Model:
    examples = learner.as_seen(examples)
    model, dataset = _fitted(learner, examples), examples.dataset
    rows_per_group = len(examples) / (examples.groups.max() + 1)
    enough = max(ENOUGH_HELD_OUT, round(ENOUGH_GROUPS * rows_per_group))
    splits = validation_splits(examples.groups, learner.seed, enough)
    try:
        held_out = held_out_run(learner, examples, splits)
    except InputError as error:
        log.warning(f"The model has no intervals, as it could not be tested. {error}")
        return model
    curve = learning_curve(learner, examples, splits, held_out.estimates())
    model = replace(model, training=replace(model.training, learning_curve=curve))
    baseline, timed = held_out_run(Recipe().learner("mean", dataset), examples, splits), None
    if has_clock(dataset):
        with suppress(InputError):  # Too few moments to learn from.
            timed = held_out_run(clock_learner(dataset), examples.clock(), splits)
    return _checked(model, dataset, held_out, baseline, timed)


def _checked(
    model: Model, whole: Judged, held_out: HeldOut, baseline: HeldOut, timed: HeldOut | None = None
) -> Model:
    """Add the intervals and the figures that the held-out items give."""
    dataset, vectors, intervals = held_out.examples.dataset, held_out.examples.pooled, None
    if isinstance(dataset, Votes) or dataset.scores is not None:
        predictions, means = held_out.predictions, baseline.predictions
        intervals = fit_intervals(vectors, dataset, predictions, means, whole)
    metric, estimates = leading_metric(dataset), held_out.estimates()

    def leading(run: HeldOut) -> dict[str, float]:
        # A correlation with one answer for all is undefined, and stands for none.
        return {metric: float(np.nan_to_num(run.metrics()[metric]))}

    knowing_nothing = leading(baseline)
    gain = as_loss(metric, knowing_nothing[metric] - estimates.values[metric])
    gaps = estimates.replicates - baseline.estimates().replicates.fillna(0)
    figures = Figures(
        items=len(dataset),
        metrics=estimates.values,
        baseline=knowing_nothing,
        beats_baseline=bool(gain > replace(estimates, replicates=gaps).margin(metric)),
        time_alone=leading(timed) if timed else {},
    )
    return replace(model, intervals=intervals, training=replace(model.training, held_out=figures))


def _training(learner: Learner, estimator: Estimator, examples: Examples) -> Training:
    dataset, settings = examples.dataset, estimator.get_params(deep=False)
    return Training(
        crowdfeel=__version__,
        method=estimator.name,
        encoder=examples.encoder.spec.name if examples.encoder else None,
        items=len(dataset),
        quality=getattr(dataset, "quality", None),
        pairs=len(pairs) if (pairs := getattr(dataset, "pairs", None)) is not None else None,
        within_groups=bool(getattr(dataset, "within_groups", False)),
        layout=Layout(**dataset.layout.to_dict()),
        seed=learner.seed,
        preset=learner.preset,
        settings={name: _plain(own) for name, own in settings.items() if name not in FILLED_IN},
        chosen=estimator.chosen_settings(),
        blend=estimator.blend_.shares_ if isinstance(estimator, Auto) else {},
        tuning=asdict(learner.tuning) if learner.tuning else None,
    )


def _plain(setting: object) -> Any:
    """Return a setting as JSON data, since a method of the user's may take anything."""
    return json.loads(
        json.dumps(setting, default=lambda odd: getattr(odd, "tolist", odd.__repr__)())
    )
