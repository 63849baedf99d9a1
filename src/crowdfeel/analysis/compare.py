"""Any methods, on the same splits, under the same metrics."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any, Unpack

import numpy as np

from crowdfeel.analysis.comparison import TIME_ALONE, Comparison, Entry, Standings
from crowdfeel.analysis.protocols import Folds, Protocol, cross_validation, hold_outs
from crowdfeel.arrays import Ints
from crowdfeel.data.dataset import Judged, Votes, check_judged, qualities_of
from crowdfeel.data.subgroups import Part, subgroups
from crowdfeel.errors import InputError, NotApplicableError, counted
from crowdfeel.learning.held_out import HeldOut, held_out_run
from crowdfeel.learning.learner import Learner, groups_among
from crowdfeel.learning.learning_curve import learning_curve
from crowdfeel.learning.recipe import Recipe, TrainingOptions, clock_learner
from crowdfeel.methods.presets import Contenders, Settings, find_preset
from crowdfeel.methods.registry import Method, method_names
from crowdfeel.metrics.ceiling import ceiling
from crowdfeel.metrics.distribution import Convention, check_convention
from crowdfeel.metrics.estimates import Estimates
from crowdfeel.metrics.scoring import leading_metric, measure
from crowdfeel.progress import log, track
from crowdfeel.training.estimator import Estimator
from crowdfeel.training.external import name_of
from crowdfeel.vectors.examples import Examples, has_clock

LONGEST_TITLE = 40


def compare(
    dataset: Judged,
    methods: Method | Sequence[Method] | Contenders | None = None,
    *,
    folds: Folds | None = None,
    training_shares: float | Sequence[float] = (),
    repeats: int | None = None,
    against: str | None = None,
    convention: Convention = "paper",
    curve: bool = True,
    by: str | None = None,
    **options: Unpack[TrainingOptions],
) -> Comparison:
    """Test methods on items that they did not learn from. The pictures are embedded once.

    ``mean`` always takes part and so, where the items have times, does time alone.

    Args:
        methods: Names or estimators, or ``all``, or titles that map to one and its settings.
            An estimator is one of ours, or any scikit-learn regressor or classifier.
        folds: How many, by default 5, or a table of ``item`` and ``fold``.
        training_shares: Instead of folds, train on these shares of the items and test the rest.
        repeats: Draw the splits this many times, and average the figures.
        against: The method that the others are tested against. By default the best.
        convention: Whether Clark and Canberra are divided as in the SAMNet ``paper``, or left as
            in ``geng``.
        curve: Also measure the best method's learning curve, if it has frozen vectors and folds.
        by: Also give results for each value of this column, which describes the items or,
            where they are known, their raters.
        options: See `crowdfeel.learning.recipe.Recipe`.
    """
    check_judged(dataset)
    check_convention(convention)
    recipe = Recipe(**options)
    preset = find_preset(recipe.preset)
    wanted_shares = np.atleast_1d(training_shares).tolist()
    if folds is not None and wanted_shares:
        raise InputError("Choose either --folds or --training-shares.")
    if repeats is not None and repeats < 1:
        raise InputError(f"There must be at least 1 repeat, not {repeats}.")
    if hasattr(methods, "fit"):
        methods = [methods]
    contenders = _contenders(methods or preset.contenders or (), dataset, recipe)
    learners = _learners(recipe, dataset, contenders)
    if against is not None and against not in learners:
        raise InputError(f"{against!r} is not among the methods, which are {', '.join(learners)}.")
    if by is not None:
        subgroups(dataset, by)  # A wrong column should show before the long work.
    examples = recipe.examples(dataset)
    if folds is None and (shares := sorted(wanted_shares or preset.training_shares)):
        protocols = hold_outs(examples, shares, repeats or preset.repeats, recipe.seed)
    else:
        count_or_file = 5 if folds is None else folds
        protocols = [cross_validation(examples, count_or_file, repeats or 1, recipe.seed)]
    if examples.caveat:
        protocols = [
            replace(each, caveat=f"{each.caveat or ''} {examples.caveat}".strip())
            for each in protocols
        ]
    standings = [
        _standings(learners, examples, protocol, convention, against or preset.against, by)
        for protocol in protocols
    ]
    last, best_curve = standings[-1], None
    if curve and (best := last.best_model) and not (last.protocol.training_share or recipe.tunes):
        learner, whole = replace(learners[best], seed=recipe.seed), last.entries[best].first_repeat
        assert whole is not None
        best_curve = learning_curve(learner, examples, last.protocol.repeats[0], whole)
    specs = examples.encoder.specs if examples.encoder else ()
    setup = {
        "encoder": examples.encoder and examples.encoder.spec.to_json(),
        "further_encoders": [spec.to_json() for spec in specs[1:]],
        "seed": recipe.seed,
        "preset": recipe.preset,
        "settings": _settings(recipe, contenders),
    }
    kept, left_out = examples.dataset, len(dataset) - len(examples)
    return Comparison(kept, standings, ceiling(kept), best_curve, convention, setup, by, left_out)


def _contenders(
    methods: Sequence[Method] | Contenders, dataset: Judged, recipe: Recipe
) -> dict[str, tuple[Method, Settings]]:
    """Give each method a title and its own settings."""
    if isinstance(methods, Mapping):
        return {t: own if isinstance(own, tuple) else (own, {}) for t, own in methods.items()}
    typed = methods.split(",") if isinstance(methods, str) else methods
    chosen = [method.strip().lower() if isinstance(method, str) else method for method in typed]
    if "all" in chosen:
        chosen = [*method_names(dataset), *(m for m in chosen if not isinstance(m, str))]
    elif not chosen:
        chosen = ["linear", "samnet"] if isinstance(dataset, Votes) else ["ridge", "affranknet"]
        chosen += [] if recipe.tunes else ["auto"]
    titled: dict[str, tuple[Method, Settings]] = {}
    for method in chosen:
        title = stem = _title(method)
        for number in count(2):
            if title not in titled or isinstance(method, str):
                break
            title = f"{stem} {number}"
        titled[title] = (method, {})
    return titled


def _title(method: Method) -> str:
    written = _written(method)
    is_ours = isinstance(method, str | Estimator)
    return written if is_ours or len(written) <= LONGEST_TITLE else name_of(method)


def _written(method: Method) -> str:
    return " ".join(str(method).split())


def _learners(
    recipe: Recipe, dataset: Judged, contenders: Mapping[str, tuple[Method, Settings]]
) -> dict[str, Learner]:
    learners = {"mean": recipe.learner("mean", dataset)}
    if has_clock(dataset):
        learners[TIME_ALONE] = clock_learner(dataset)
    for title, (method, own) in contenders.items():
        if title != TIME_ALONE or title not in learners:
            learners[title] = recipe.learner(method, dataset, own)
    recipe.check_settings(list(learners.values()))
    for learner in learners.values():
        learner.check(dataset)
    return learners


def _settings(recipe: Recipe, contenders: Mapping[str, tuple[Method, Settings]]) -> dict[str, Any]:
    """Return all that departs from the defaults. A row's own settings start with its title."""
    settings = dict(recipe.settings)
    for title, (method, own) in contenders.items():
        named = {} if _written(method) == title else {"method": _written(method)}
        settings |= {f"{title}.{key}": value for key, value in {**named, **own}.items()}
    return settings


def _seen_by(title: str, examples: Examples) -> Examples:
    return examples.clock() if title == TIME_ALONE and has_clock(examples.dataset) else examples


def _standings(
    learners: Mapping[str, Learner],
    examples: Examples,
    protocol: Protocol,
    convention: Convention,
    against: str | None,
    by: str | None,
) -> Standings:
    _check_testable(examples, protocol)
    entries, failures = {}, {}
    groups = [[groups_among(examples, rows) for rows, _ in splits] for splits in protocol.repeats]
    known: dict[tuple[int, str | None], dict[str, Part]] = {}

    def by_subgroup(run: HeldOut, repeat: int, quality: str | None) -> dict[str, HeldOut]:
        # All the methods are tested on the same judgements, so those are parted once.
        if by is not None and (repeat, quality) not in known:
            known[repeat, quality] = subgroups(run.examples.dataset, by)
        return {name: run.of_part(own) for name, own in known.get((repeat, quality), {}).items()}

    for title, learner in track(learners.items(), "Comparing"):
        try:
            entries[title] = _entry(
                learner, _seen_by(title, examples), protocol, groups, convention, by_subgroup
            )
        except InputError as error:
            log.warning(f"Skipping {title}. {error}")
            failures[title] = error
    faults = [error for error in failures.values() if not isinstance(error, NotApplicableError)]
    if faults and not entries.keys() - {"mean", TIME_ALONE}:
        raise faults[0]
    skipped = {title: str(error) for title, error in failures.items()}
    return Standings(protocol, entries, skipped, leading_metric(examples.dataset), against)


def _check_testable(examples: Examples, protocol: Protocol) -> None:
    """Refuse hold-outs whose test items have no order, on which every figure is undefined."""
    if isinstance(examples.dataset, Votes) or protocol.training_share is None:
        return
    for ((_, test),) in protocol.repeats:
        tested = examples.dataset.take(test)
        nothing = np.zeros((len(test), len(tested.qualities)) if tested.qualities else len(test))
        if not np.isnan(measure(tested, nothing)[leading_metric(tested)]):
            return
    raise InputError(
        f"With {protocol.description}, a test has {counted(len(test), 'item')}, and no two that "
        "the judgements put in order. Train on a smaller share, or give --folds a number."
    )


def _entry(
    learner: Learner,
    examples: Examples,
    protocol: Protocol,
    training_groups: list[list[Ints]],
    convention: Convention,
    by_subgroup: Callable[[HeldOut, int, str | None], dict[str, HeldOut]],
) -> Entry:
    began, repeats = time.perf_counter(), zip(protocol.repeats, training_groups, strict=True)
    runs = [held_out_run(learner, examples, splits, groups) for splits, groups in repeats]
    seconds = time.perf_counter() - began
    are_samples = bool(protocol.training_share) and len(runs) > 1

    def scored(runs: Collection[HeldOut]) -> Entry:
        each = [] if are_samples else [run.estimates(convention) for run in runs]
        metrics = [run.metrics(convention) for run in runs if are_samples]
        return Entry(
            Estimates.of_repeats(metrics) if are_samples else Estimates.averaged(each),
            [list(run.by_split) for run in runs],
            seconds,
            learner.tuning is not None,
            each[0] if each else None,
            round(np.mean([len(run.examples) for run in runs])),
        )

    def with_subgroups(runs: dict[int, HeldOut], quality: str | None = None) -> Entry:
        parts = _gathered(by_subgroup(run, repeat, quality) for repeat, run in runs.items())
        found = {name: scored(own.values()) for name, own in parts.items()}
        return replace(scored(runs.values()), subgroups=found)

    names = qualities_of(examples.dataset)
    qualities = _gathered({name: run.only(name) for name in names} for run in runs)
    return replace(
        with_subgroups(dict(enumerate(runs))),
        qualities={name: with_subgroups(own, name) for name, own in qualities.items()},
    )


def _gathered(repeats: Iterable[Mapping[str, HeldOut]]) -> dict[str, dict[int, HeldOut]]:
    """Return each part of the test items, by the number of each repeat that tested any of it."""
    runs: dict[str, dict[int, HeldOut]] = {}
    for repeat, parts in enumerate(repeats):
        for name, run in parts.items():
            if len(run.examples):
                runs.setdefault(name, {})[repeat] = run
    return runs
