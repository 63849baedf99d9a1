"""Whether a model does better than the answers that need no look at the items."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Judged, Rankings, Votes
from crowdfeel.data.splits import inner_splits
from crowdfeel.distribution.base import mean_shares
from crowdfeel.errors import InputError, first_few
from crowdfeel.learning.held_out import held_out_run
from crowdfeel.learning.qualities import examples_of
from crowdfeel.learning.recipe import clock_learner
from crowdfeel.metrics.estimates import Estimates, jackknife
from crowdfeel.metrics.glossary import METRIC_NAMES, in_plain_words
from crowdfeel.metrics.scoring import as_loss, leading_metric, measure
from crowdfeel.model.model import Model
from crowdfeel.vectors.examples import Examples, has_clock

Outcome: TypeAlias = Literal["better", "unclear", "worse"]

BASELINES = {
    "constant": "the best constant answer for these items",
    "time": "time alone",
    "uniform": "a uniform guess",
    "mean": "the training mean",
}

_EXCEPTIONS = {
    "worse": "it falls behind a baseline",
    "unclear": "these items show no gain",
    "better": "it is ahead of the baselines",
}


@dataclass(frozen=True)
class Verdict:
    """How a model stands against every baseline, by paired 95% intervals of one metric.

    Attributes:
        outcome: ``better`` than all of them, ``worse`` than any, or else ``unclear``.
        text: The verdict in words.
        against: Each baseline's ``value``, and the ``outcome`` against it alone.
        share_of_the_way: From the strongest baseline to the ceiling, if the model is better.
        off_the_scale: The part of the text that says that the scores miss as values, if they do.
    """

    outcome: Outcome
    text: str
    metric: str
    against: dict[str, dict[str, float | Outcome]]
    share_of_the_way: float | None = None
    off_the_scale: str | None = None

    def __str__(self) -> str:
        return self.text


def baseline_predictions(model: Model, examples: Examples) -> dict[str, Floats]:
    """Return what each of `BASELINES` that applies says of these items."""
    dataset, size = examples.dataset, len(examples)
    if isinstance(dataset, Rankings) and dataset.qualities:
        said: dict[str, Floats] = {}
        for column, quality in enumerate(dataset.qualities):
            if len(rows := dataset.rows_of(quality)):
                for name, own in baseline_predictions(
                    model, examples_of(examples, quality)
                ).items():
                    said.setdefault(name, np.zeros((size, len(dataset.qualities))))
                    said[name][rows, column] = own
        return said
    metric, timed = leading_metric(dataset), {}
    if has_clock(dataset) and (curves := _curves_of_time(examples)):
        timed["time"] = min(curves, key=lambda c: as_loss(metric, measure(dataset, c)[metric]))
    if isinstance(dataset, Votes):
        answers = {
            "constant": dataset.shares.mean(axis=0),  # No other has a lower KL.
            "uniform": np.full(len(dataset.labels), 1 / len(dataset.labels)),
            "mean": mean_shares(model.training.items * model.prior.mean[None]),
        }
        return {name: np.tile(answer, (size, 1)) for name, answer in answers.items()} | timed
    return {"constant": np.zeros(size), **timed}


def _curves_of_time(examples: Examples) -> list[Floats]:
    """Return a cross-validated curve and, for a ranker, later is higher and later is lower."""
    clock, dataset = examples.clock(), examples.dataset
    candidates = [] if isinstance(dataset, Votes) else [clock.vectors[:, 0], -clock.vectors[:, 0]]
    if len(splits := inner_splits(clock.groups, np.random.default_rng(0))) > 1:
        with suppress(InputError):  # Too few moments to learn from.
            candidates.append(held_out_run(clock_learner(dataset), clock, splits).scored)
    return candidates


def judge(
    estimates: Estimates,
    baselines: Mapping[str, Estimates],
    metric: str,
    ceiling: Mapping[str, float] | None,
) -> Verdict:
    """Credit a model only with what it gains over the strongest baseline."""
    name, value = METRIC_NAMES[metric], estimates.values[metric]
    values = {title: baseline.values[metric] for title, baseline in baselines.items()}
    outcomes = {title: _outcome(estimates.minus(baselines[title]), metric) for title in baselines}
    against: dict[str, dict[str, float | Outcome]] = {
        title: {"value": values[title], "outcome": outcomes[title]} for title in baselines
    }
    if np.isnan(value):
        text = f"{name} is undefined on these items, so they cannot tell how good the model is."
        return Verdict("unclear", text, metric, against)
    outcome = min(outcomes.values(), key=["worse", "unclear", "better"].index)
    strongest_first = sorted(values, key=lambda title: as_loss(metric, values[title]))
    deciding = [title for title in strongest_first if outcomes[title] == outcome]
    named = [_named(title, metric, values[title]) for title in deciding]
    said = {
        "worse": f"does worse than {' and than '.join(named)}",
        "unclear": f"cannot be told apart from {named[0]}",
        "better": f"does better than {named[0]}",
    }[outcome]
    text, share = f"The model {said}.", None
    figure = f"{name} {value:z.3f}" + ", where lower is better" * (metric == "kl")
    text += f" It {in_plain_words(estimates.values)} ({figure})."
    if outcome == "better":
        start = values[deciding[0]]
        gain = as_loss(metric, start - value)
        room = as_loss(metric, start - (ceiling or {}).get(metric, np.nan))
        if room > gain:
            share = gain / room
            text += f" That is {share:.0%} of the way to the best that these judgements allow."
        if "time" in deciding[1:]:
            text += f" Time alone gives {name} {values['time']:z.3f}."
    return Verdict(outcome, text, metric, against, share)


def with_exceptions(verdict: Verdict, by_quality: Mapping[str, Verdict]) -> Verdict:
    """Name the qualities for which a verdict on the mean of several does not hold."""
    if len(by_quality) == 1:
        ((name, only),) = by_quality.items()
        return replace(only, text=f"These judgements are of {name!r} alone. {only}")
    text = verdict.text.replace("The model", f"On average over {len(by_quality)} scores, the model")
    for outcome, said in _EXCEPTIONS.items():
        names = [name for name, own in by_quality.items() if own.outcome == outcome]
        if names and outcome != verdict.outcome:
            text += f" For {first_few(names, 12)} alone, {said}."
    return replace(verdict, text=text)


def _named(baseline: str, metric: str, value: float) -> str:
    if baseline == "constant" and metric != "kl":
        return "guessing"
    return f"{BASELINES[baseline]} ({METRIC_NAMES[metric]} {value:z.3f})"


def has_scale(model: Model, dataset: Judged) -> bool:
    """Tell whether a model's scores stand for these judgements' values, beyond their order."""
    is_rated = isinstance(dataset, Rankings) and dataset.scores is not None
    return is_rated and not (getattr(dataset, "within_groups", False) or model.training.pairs)


def off_the_scale(model: Model, examples: Examples, predictions: Floats) -> str | None:
    """Say if scores miss by clearly more than a constant does, which no metric of order shows."""
    dataset = examples.dataset
    if not has_scale(model, dataset):
        return None
    assert isinstance(dataset, Rankings) and dataset.scores is not None
    own, constant = ((dataset.scores - said) ** 2 for said in (predictions, dataset.scores.mean()))
    gain = jackknife(lambda rows: {"gain": (constant - own)[rows].mean()}, examples.groups)
    if _outcome(gain, "gain") != "worse":
        return None
    return (
        f"As values, its scores miss by more than the best constant does: {own.mean() ** 0.5:.3g} "
        f"against {constant.mean() ** 0.5:.3g} (root mean square)."
    )


def _outcome(differences: Estimates, metric: str) -> Outcome:
    gain, margin = -as_loss(metric, differences.values[metric]), differences.margin(metric)
    if not abs(gain) > margin or np.isclose(gain, 0):
        return "unclear"
    return "better" if gain > 0 else "worse"
