"""How far people agree with each other and with themselves, and how fast they answer."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

import numpy as np

from crowdfeel.arrays import Floats, Ints
from crowdfeel.study.design import FIRST, SECOND, TIE, Answer, Design
from crowdfeel.study.storage import ANSWERED, SKIPPED, Study, Task

LEAST_SHARED = 5
"""On fewer judgements in common than this, no agreement is given."""


@dataclass
class RaterStatistics:
    """One person's part in a study.

    Attributes:
        seconds: The median time to an answer.
        repeats: How many items they answered twice.
        alike: How many of those got nearly the same answer.
        agreement: With the others who count: 0 is chance, and 1 is perfect.
    """

    answers: int = 0
    skips: int = 0
    seconds: float | None = None
    repeats: int = 0
    alike: int = 0
    agreement: float | None = None


@dataclass
class OnQuestion:
    """How far people agree on one question, where enough of them have judged the same items.

    Attributes:
        value: Krippendorff's alpha. For pairs, the share of choices that follow the other
            people's order, less the share that goes against it.
        reliability: The share of the variance of the items' averages that is not noise. The
            seconds of a trace depend on each other, and pairs have no averages, so they have none.
        if_doubled: The same, with twice as many people.
    """

    value: float | None = None
    reliability: float | None = None
    if_doubled: float | None = None


@dataclass
class Agreement:
    """What a study's answers say of its people.

    Attributes:
        questions: In the order of the design.
        people: By their ids.
    """

    questions: list[OnQuestion]
    people: list[RaterStatistics]


def agreement_in(study: Study) -> Agreement:
    own = defaultdict(list)
    for task in study.tasks:
        own[task.person].append(task)
    people = [_statistics(study, own[person.id]) for person in study.people]
    tasks = [task for task in study.tasks if task.state == ANSWERED and task.repeat_of is None]
    if not tasks:
        return Agreement([OnQuestion() for _ in study.design.questions], people)
    measure = _of_pairs if study.design.kind == "pairs" else _of_single_items
    questions, by_person = measure(study, tasks)
    for person, value in by_person.items():
        people[person].agreement = value
    return Agreement(questions, people)


def krippendorff_alpha(units: Ints, values: Floats) -> float | None:
    """Return alpha by squared distance, which for rows of one 1 among 0s is the nominal one.

    Args:
        units: What each row of ``values`` is a judgement of.
    """
    is_paired = np.bincount(units)[units] > 1
    units, values = units[is_paired], values[is_paired]
    if len(units) < 2 * LEAST_SHARED or not (expected := values.var(axis=0, ddof=1).sum()):
        return None
    sizes = np.bincount(units)[units, None]
    gaps = values - _sums(units, values)[units] / sizes
    return float(1 - (gaps**2 * sizes / (sizes - 1)).sum() / len(units) / expected)


def agreement_on(units: Ints, values: Floats) -> OnQuestion:
    """Return alpha, and by the Spearman-Brown formula how reliable the units' averages are."""
    if (alpha := krippendorff_alpha(units, values)) is None or alpha <= 0:
        return OnQuestion(alpha)
    noise = (1 - alpha) * float(np.mean(1 / np.unique(units, return_counts=True)[1]))
    return OnQuestion(alpha, alpha / (alpha + noise), alpha / (alpha + noise / 2))


def _statistics(study: Study, tasks: list[Task]) -> RaterStatistics:
    answered = [task for task in tasks if task.state == ANSWERED]
    twice = [(study.tasks[t.repeat_of], t) for t in answered if t.repeat_of is not None]
    alike = [
        _are_alike(study.design, first.answer or [], again.answer or [])
        for first, again in twice
        if first.state == ANSWERED
    ]
    seconds = [task.seconds for task in answered if task.seconds is not None]
    skips = sum(task.state == SKIPPED for task in tasks)
    return RaterStatistics(
        len(answered), skips, median(seconds) if seconds else None, len(alike), sum(alike)
    )


def _are_alike(design: Design, first: Answer, again: Answer) -> bool:
    if design.kind == "pairs":  # A repeat shows the two the other way round.
        return first + again in ([FIRST, SECOND], [SECOND, FIRST], [TIE, TIE])
    if design.kind == "scale":
        gap = np.abs(np.subtract(first, again)).mean()
        return bool(gap <= (design.scale[1] - design.scale[0]) / 4)
    if design.kind == "trace":
        seconds = min(first[-1][0], again[-1][0])
        return bool(np.mean(_levels(first, seconds) * _levels(again, seconds)) > 0.5)
    return 2 * len({*first} & {*again}) >= len({*first, *again})


def _of_single_items(study: Study, tasks: list[Task]) -> tuple[list[OnQuestion], dict[int, float]]:
    """Return the agreement, and each person's correlation with the mean of the others."""
    parts = [_values(study, task) for task in tasks]
    sizes, values = list(map(len, parts)), np.concatenate(parts)
    people = np.repeat([task.person for task in tasks], sizes)
    counts = np.repeat(list(map(study.is_counted, tasks)), sizes)
    moments = np.arange(len(values)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    units = np.repeat([task.item for task in tasks], sizes) * max(sizes) + moments
    units = np.unique(units, return_inverse=True)[1]
    others = np.bincount(units, counts)[units] - counts
    means = _sums(units, values * counts[:, None])[units] - values * counts[:, None]
    means /= np.maximum(others, 1)[:, None]
    by_person = {}
    for rows in _rows_of_each(people, np.flatnonzero(others)):
        own, rest = (each[rows] - each[rows].mean(axis=0) for each in (values, means))
        spread = np.sqrt((own**2).sum() * (rest**2).sum())
        # One answer to everything has no correlation, and follows nobody.
        by_person[int(people[rows[0]])] = float((own * rest).sum() / spread) if spread else 0.0
    units, values = units[counts], values[counts]
    if study.design.kind == "trace":
        return [OnQuestion(krippendorff_alpha(units, values))], by_person
    each = np.hsplit(values, len(study.design.questions))
    return [agreement_on(units, own) for own in each], by_person


def _of_pairs(study: Study, tasks: list[Task]) -> tuple[list[OnQuestion], dict[int, float]]:
    """Check each choice against the two items' balance of wins in other people's choices."""
    sides, people = np.array([t.items for t in tasks]), np.array([t.person for t in tasks])
    counts = np.array(list(map(study.is_counted, tasks)))
    leans = np.array([{FIRST: 1, SECOND: -1, TIE: 0}[(t.answer or [TIE])[0]] for t in tasks])
    own = np.unique(people[:, None] * len(study.items) + sides, return_inverse=True)[1]

    def of_others(weights: Floats) -> Floats:
        whole, mine = (
            np.bincount(k.ravel(), weights.ravel())[k] for k in (sides, own.reshape(-1, 2))
        )
        return whole - mine

    games = of_others(np.outer(counts, [1, 1]))
    balance = of_others(np.outer(leans * counts, [1, -1])) / (games + 2)
    follows = leans * np.sign(balance[:, 0] - balance[:, 1])
    known = np.flatnonzero((games.min(axis=1) > 0) & (follows != 0))
    by_person = {int(people[r[0]]): float(follows[r].mean()) for r in _rows_of_each(people, known)}
    pooled = follows[known[counts[known]]]
    return [
        OnQuestion(float(pooled.mean()) if len(pooled) >= 2 * LEAST_SHARED else None)
    ], by_person


def _values(study: Study, task: Task) -> Floats:
    """Return an answer as a row of numbers, or a trace as one for each second."""
    design, answer = study.design, task.answer or []
    if design.kind == "trace":
        return _levels(answer, study.items[task.item].seconds or 0)[:, None]
    if design.kind == "choices":
        answer = [place in answer for place in range(len(design.choices))]
    return np.array([answer], float)


def _levels(trace: Answer, seconds: float) -> Floats:
    """Return a trace's standardised level in the middle of each second."""
    times, levels = np.array(trace, float).T
    held = levels[np.searchsorted(times, np.arange(0.5, max(seconds, 1))) - 1]
    return (held - held.mean()) / (held.std() or 1)


def _sums(units: Ints, values: Floats) -> Floats:
    return np.column_stack([np.bincount(units, column) for column in values.T])


def _rows_of_each(people: Ints, rows: Ints) -> list[Ints]:
    """Part rows by person, and drop the people who have too few."""
    rows = rows[np.argsort(people[rows], kind="stable")]
    parts = np.split(rows, np.flatnonzero(np.diff(people[rows])) + 1)
    return [part for part in parts if len(part) >= LEAST_SHARED]
