"""From a data set to a model that knows how good it is."""

import json
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any, Unpack

import numpy as np

from crowdfeel.data.dataset import Judged, Quality, Rankings, Votes, check_judged
from crowdfeel.data.duplicates import are_distinctive
from crowdfeel.data.layout import Layout
from crowdfeel.data.splits import hold_out, validation_splits
from crowdfeel.errors import InputError
from crowdfeel.kernels.auto import Auto
from crowdfeel.learning.held_out import HeldOut, held_out_run
from crowdfeel.learning.learner import Fitted, Learner
from crowdfeel.learning.learning_curve import learning_curve
from crowdfeel.learning.qualities import Rankers
from crowdfeel.learning.recipe import FILLED_IN, Recipe, TrainingOptions, clock_learner
from crowdfeel.learning.record import Figures, Outcome, Training
from crowdfeel.media.copies import signatures_of
from crowdfeel.methods.presets import find_preset
from crowdfeel.methods.registry import Method
from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.scoring import as_loss, leading_metric
from crowdfeel.model.calibration import KINDS, fit_familiarity, fit_intervals, fit_mean_intervals
from crowdfeel.model.contents import Prior, SeenItems
from crowdfeel.model.gaps import gap_error
from crowdfeel.model.grounding import fit_grounds, with_importance
from crowdfeel.model.histograms import scale_points
from crowdfeel.model.model import Model
from crowdfeel.model.sketches import fit_sketches
from crowdfeel.model.uncertainty import Intervals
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
    scale: bool | None = None,
    **options: Unpack[TrainingOptions],
) -> Model:
    """Learn from what `read_votes` or `read_rankings` returned.

    Args:
        method: A method's name, or an estimator. By default ``auto``, or the preset's.
        calibrate: Also test the method on held-out items, which gives the model its intervals and
            its learning curve. That takes a few more fits or, when fine-tuning, some of the items.
        scale: Whether the labels of votes are the points of a rating scale, whose ``mean`` and
            ``spread`` are then predicted too. By default numbers at equal steps are.
        options: See `crowdfeel.learning.recipe.Recipe`.
    """
    check_judged(dataset)
    recipe = Recipe(**options)
    method = find_preset(recipe.preset).method if method is None else method
    learner = replace(recipe.learner(method, dataset), scale=scale)
    recipe.check_settings([learner])
    learner.check(dataset)
    if recipe.tunes and learner.tuning is None:
        raise InputError(
            f"{learner.estimator.name} is no neural method, so it cannot be fine-tuned."
        )
    _note_unused(learner, dataset)
    _check_scale(dataset, scale)
    examples = recipe.examples(dataset)
    if len(examples) < len(dataset):  # A quality's pictures may all be among those left out.
        learner.check(examples.dataset)
    return build_model(learner, examples, calibrate)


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
    if dataset.panels and not hasattr(estimator, "adapt"):
        log.info(f"{estimator.name} learns the crowd alone. auto also learns each rater.")
    if getattr(dataset, "privileged", None) is not None and not estimator.takes_privileged:
        log.warning(f"{estimator.name} makes no use of --privileged. affranknet and auto do.")


def _check_scale(dataset: Judged, scale: bool | None) -> None:
    if not isinstance(dataset, Votes):
        if scale:
            raise InputError("--scale is for votes. Name the column with --labels, or drop it.")
    elif points := scale_points(dataset.labels, scale):
        low, high = (dataset.labels[points.index(end(points))] for end in (min, max))
        log.info(
            f"The labels are a scale from {low!r} to {high!r}, with a mean and a spread."
            + " If they are codes of classes, add --no-scale." * (scale is None)
        )


def _fitted(learner: Learner, examples: Examples) -> Model:
    examples = learner.as_seen(examples)
    estimator, encoder = learner.fit(examples)
    training, predictor = _training(learner, estimator, examples), estimator.as_predictor()
    examples = examples.seen_by(encoder)
    if _ignores_inner_views(estimator):  # So the model also takes a file of pooled vectors.
        examples = examples.pooled_only()
        encoder = examples.encoder
    dataset, vectors = examples.dataset, examples.vectors
    if isinstance(dataset, Votes):
        targets = dataset.shares
    else:
        targets = predictor(vectors) if dataset.scores is None else dataset.scores
    targets = targets.astype(float).reshape(len(dataset), -1)
    ends = np.array([np.nanmin(targets, axis=0), np.nanmax(targets, axis=0)])
    rankers = estimator.rankers if isinstance(estimator, Rankers) else {}
    # A tuned encoder's vectors have drifted away from the text's.
    kind_vectors = None if learner.tuning or not encoder else encoder.embed_text(KINDS)
    fingerprints = examples.fingerprints
    if encoder is None:
        fingerprints = row_fingerprints(vectors[are_distinctive(vectors)], estimator.rounding_)
    model = Model(
        encoder=encoder,
        estimator=estimator,
        labels=tuple(dataset.labels) if isinstance(dataset, Votes) else None,
        scores=None if isinstance(dataset, Votes) else tuple(dataset.qualities or ["score"]),
        points=scale_points(dataset.labels, learner.scale) if isinstance(dataset, Votes) else None,
        features=None if dataset.features is None else tuple(dataset.features.columns),
        training=training,
        predictor=predictor,
        raters=None if isinstance(estimator, Rankers) else estimator.raters_,
        raters_by_quality={name: own.raters_ for name, own in rankers.items() if own.raters_},
        prior=Prior(np.nanmean(targets, axis=0), ends),
        familiarity=fit_familiarity(examples.pooled, examples.groups, kind_vectors),
        seen=SeenItems(
            np.unique(fingerprints),
            group_fingerprints(dataset),
            estimator.rounding_,
            None if examples.thumbnails is None else signatures_of(examples.thumbnails),
            fit_sketches(examples.pooled) if dataset.has_stills else None,
        ),
    )
    return replace(model, grounds=fit_grounds(model, examples))


def _ignores_inner_views(fitted: Fitted) -> bool:
    """Such a network begins by choosing the pooled columns, which come first in any row."""
    each = fitted.rankers.values() if isinstance(fitted, Rankers) else [fitted]
    return all(getattr(own, "inner_share_", None) == 0 and not own.runs_own_code() for own in each)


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
    held_out = HeldOut(tested, predictions)
    return _checked(model, examples.dataset, held_out.estimates(), held_out, baseline)


def _cross_checked(learner: Learner, examples: Examples) -> Model:
    examples = learner.as_seen(examples)
    model, dataset = _fitted(learner, examples), examples.dataset
    rows_per_group = len(examples) / (examples.groups.max() + 1)
    enough = max(ENOUGH_HELD_OUT, round(ENOUGH_GROUPS * rows_per_group))
    if isinstance(dataset, Rankings) and dataset.qualities:  # The rarest needs as many.
        enough = enough * len(dataset) // min(map(_judged_items, dataset.qualities.values()))
    splits = validation_splits(examples.groups, learner.seed, enough)
    fitted: list[Fitted] = []
    try:
        held_out = held_out_run(learner, examples, splits, keep=fitted if model.features else None)
    except InputError as error:
        log.warning(f"The model has no intervals, as it could not be tested. {error}")
        return model
    model = with_importance(model, examples, fitted, splits)
    estimates = held_out.estimates()
    curve = learning_curve(learner, examples, splits, estimates)
    model = replace(model, training=replace(model.training, learning_curve=curve))
    baseline, timed = held_out_run(Recipe().learner("mean", dataset), examples, splits), None
    if has_clock(dataset):
        with suppress(InputError):  # Too few moments to learn from.
            timed = held_out_run(clock_learner(dataset), examples.clock(), splits)
    return _checked(model, dataset, estimates, held_out, baseline, timed)


def _judged_items(quality: Quality) -> int:
    if quality.scores is not None:
        return max(int(np.isfinite(quality.scores).sum()), 1)
    assert quality.pairs is not None
    return max(len(np.unique(quality.pairs)), 1)


def _checked(model: Model, whole: Judged, estimates: Estimates, *runs: HeldOut | None) -> Model:
    """Add the intervals and the figures that the held-out items give.

    Args:
        runs: Of the method, of one answer for all and, if there is one, of time alone.
    """
    held_out, *baselines = filter(None, runs)
    training = replace(model.training, held_out=_figures(estimates, held_out, *baselines))
    if model.points and isinstance(votes := held_out.examples.dataset, Votes):
        said = held_out.predictions, baselines[0].predictions
        of_mean = fit_mean_intervals(votes, np.array(model.points), *said)
        model = replace(model, mean_intervals=of_mean)
    if not (isinstance(whole, Rankings) and whole.qualities):
        return replace(
            model, training=training, intervals=_intervals(whole, held_out, baselines[0])
        )
    outcomes, intervals = dict(training.qualities), dict.fromkeys(whole.qualities)
    for name in whole.qualities:
        own, *rivals = (run.only(name) for run in (held_out, *baselines))
        if len(own.examples) < LEAST_CHECKED_ITEMS or np.isnan(own.predictions).any():
            log.warning(f"{name!r} has no intervals, as too few items were judged for it.")
            continue
        outcomes[name] = replace(outcomes[name], held_out=_figures(own.estimates(), own, *rivals))
        intervals[name] = _intervals(whole.only(name), own, rivals[0])
    joined = Intervals.side_by_side(list(intervals.values()))
    return replace(model, training=replace(training, qualities=outcomes), intervals=joined)


def _intervals(whole: Judged, held_out: HeldOut, baseline: HeldOut) -> Intervals | None:
    dataset, vectors = held_out.examples.dataset, held_out.examples.pooled
    if isinstance(dataset, Rankings) and dataset.scores is None:
        return None
    found = fit_intervals(vectors, dataset, held_out.predictions, baseline.predictions, whole)
    if whole.layout.ticks:
        return replace(found, ends=np.array([[0.0], [1.0]]), are_closed=np.ones((2, 1), bool))
    return found


def _figures(
    estimates: Estimates, held_out: HeldOut, baseline: HeldOut, timed: HeldOut | None = None
) -> Figures:
    metric = leading_metric(dataset := held_out.examples.dataset)
    pairs = None
    if isinstance(dataset, Rankings) and dataset.scores is None and not dataset.qualities:
        pairs = dataset.pairs

    def leading(run: HeldOut) -> dict[str, float]:
        # A correlation with one answer for all is undefined, and stands for none.
        return {metric: float(np.nan_to_num(run.metrics()[metric]))}

    knowing_nothing = leading(baseline)
    gain = as_loss(metric, knowing_nothing[metric] - estimates.values[metric])
    gaps = estimates.replicates
    if np.ptp(baseline.scored) or isinstance(held_out.examples.dataset, Votes):
        gaps = gaps - baseline.estimates().replicates.fillna(0)
    return Figures(
        items=len(held_out.examples),
        metrics=estimates.values,
        baseline=knowing_nothing,
        beats_baseline=bool(gain > replace(estimates, replicates=gaps).margin(metric)),
        time_alone=leading(timed) if timed else {},
        gap_error=None if pairs is None else gap_error(held_out.predictions, pairs),
    )


def _training(learner: Learner, fitted: Estimator | Rankers, examples: Examples) -> Training:
    dataset, outcomes = examples.dataset, {}
    if isinstance(fitted, Rankers) and isinstance(dataset, Rankings):
        outcomes = {q: _outcome(dataset.only(q), fitted.rankers.get(q)) for q in dataset.qualities}
    estimator = None if isinstance(fitted, Rankers) else fitted
    settings = (estimator or learner.estimator).get_params(deep=False)
    return Training(
        crowdfeel=__version__,
        method=learner.estimator.name,
        encoder=examples.encoder.name if examples.encoder else None,
        quality=getattr(dataset, "quality", None),
        qualities=outcomes,
        within_groups=bool(getattr(dataset, "within_groups", False)),
        layout=Layout(**dataset.layout.to_dict()),
        seed=learner.seed,
        preset=learner.preset,
        settings={name: _plain(own) for name, own in settings.items() if name not in FILLED_IN},
        tuning=asdict(learner.tuning) if learner.tuning else None,
        **vars(_outcome(dataset, estimator)),
    )


def _outcome(dataset: Judged, estimator: Estimator | None) -> Outcome:
    return Outcome(
        items=len(dataset),
        pairs=len(pairs) if (pairs := getattr(dataset, "pairs", None)) is not None else None,
        chosen=estimator.chosen_settings() if estimator else {},
        blend=estimator.blend_.shares_ if isinstance(estimator, Auto) else {},
    )


def _plain(setting: object) -> Any:
    """Return a setting as JSON data, since a method of the user's may take anything."""
    return json.loads(
        json.dumps(setting, default=lambda odd: getattr(odd, "tolist", odd.__repr__)())
    )
