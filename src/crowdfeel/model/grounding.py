"""Fitting what `grounds` holds: what goes with the judgements more than chance would."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeAlias

import numpy as np
from scipy import sparse, stats

from crowdfeel.arrays import Flags, Floats, Ints
from crowdfeel.data.dataset import Judged, Quality, Votes
from crowdfeel.data.splits import Split, group_codes, stretches
from crowdfeel.encoders.vocabulary import PHRASES, phrase_vectors
from crowdfeel.learning.learner import Fitted
from crowdfeel.metrics.estimates import CONFIDENCE, STRETCHES
from crowdfeel.model.calibration import LEAST_ITEMS
from crowdfeel.model.grounds import Grounds, Reason
from crowdfeel.model.histograms import WithMoments
from crowdfeel.model.model import Model
from crowdfeel.model.phrases import Phrasebook
from crowdfeel.vectors.examples import Examples

Fold: TypeAlias = tuple[Callable[[Floats], Floats], Ints]
"""A fitted model's ``predict``, and rows that it has not seen."""

MOST_ITEMS = 2000

FALSE_LINK = 0.01
"""How often judgements that have nothing to do with their items may pass for linked."""

ROUNDING = 1e-10

LEAST_SHOWING = 3
MOST_AT_AN_END = 10
SYNONYMS = 0.8
"""Two phrases whose likenesses correlate more than this say the same of these pictures."""

LEVELS = 8
LEAST_IN_A_LEVEL = 3
SHUFFLED_ROWS = 50_000
LEAST_TESTED_ROWS = 200
MOST_SHUFFLES = 5
MOST_COLUMNS = SHUFFLED_ROWS // LEAST_TESTED_ROWS
"""In training, a wider table would take too long to test column by column."""


class Sample:
    """Enough judged items to sum up. Their judgements and answers are centred in each pool."""

    def __init__(self, model: Model, examples: Examples) -> None:
        rows = np.sort(np.random.default_rng(0).permutation(len(examples))[:MOST_ITEMS])
        self.vectors, self.groups = examples.vectors[rows], examples.groups[rows]
        self.pools = _pools(examples.dataset)[rows]
        self.judged = _centred(_judged(model, examples.dataset)[rows], self.pools)
        self.answers = _centred(model.column_predictor(self.vectors), self.pools)


def fit_grounds(model: Model, examples: Examples) -> Grounds:
    """Sum up the items that the model has just learned from."""
    sample, usual = Sample(model, examples), model.familiarity
    X = sample.vectors
    places = (usual.scaler(model.pooled(X)) - usual.centre) @ usual.axes.T
    level = FALSE_LINK / len(model.columns)
    grounds = Grounds(_least(_by_chance(places, sample)[1]) < level, sample.answers.std(axis=0))
    if model.encoder is None:
        return replace(grounds, levels=_levels(X, usual.scaler.low, usual.scaler.high))
    inner = X[:, model.encoder.pooled_width :]
    if inner.size and len(X) >= LEAST_ITEMS:
        grounds = replace(grounds, inner_slopes=_slopes(places, inner))
    if (vectors := phrase_vectors(model.encoder, compute=False)) is None:
        return grounds
    ends, chance = phrases_of_ends(model, Phrasebook(vectors, usual), sample)
    return replace(grounds, is_linked=grounds.is_linked | (chance < level), drivers=ends)


def with_importance(
    model: Model, examples: Examples, fitted: Sequence[Fitted], splits: Sequence[Split]
) -> Model:
    """Add each column's importance, from the estimators that were fitted for these splits."""
    if not (model.grounds and model.features) or len(model.features) > MOST_COLUMNS:
        return model
    folds = [(each.predict, test) for each, (_, test) in zip(fitted, splits, strict=True)]
    drivers = column_importance(model, examples, folds)
    return replace(model, grounds=replace(model.grounds, drivers=drivers))


def phrases_of_ends(
    model: Model, book: Phrasebook, sample: Sample
) -> tuple[tuple[Reason, ...], Floats]:
    """Return what each output's high and low ends show, and the chance of its strongest link.

    A phrase counts if several pictures show it, and likeness to it goes with the judgements. Its
    effect is how far the answers for those pictures lie from the mean answer.
    """
    pooled = model.pooled(sample.vectors)
    shown = np.zeros((len(pooled), len(PHRASES)), bool)
    for row, phrase, *_ in book.parts(pooled):
        shown[row, phrase] = True
    phrases = np.flatnonzero(shown.sum(axis=0) >= LEAST_SHOWING)
    shown, (links, chances) = shown[:, phrases], _by_chance(book.excess(pooled)[:, phrases], sample)
    lifts = shown.T @ sample.answers / shown.sum(axis=0)[:, None]
    counts = (chances * len(phrases) < 1 - CONFIDENCE) & (links * lifts > 0)
    # A phrase that few pictures show stands for less of an end.
    weights = lifts * np.sqrt(shown.sum(axis=0))[:, None] * counts
    correlations, ends = book.correlations[np.ix_(phrases, phrases)], []
    for column, output in enumerate(model.columns):
        for side in (weights[:, column], -weights[:, column]):
            kept: list[int] = []
            for place in np.argsort(-side)[: (side > 0).sum()]:
                if len(kept) < MOST_AT_AN_END and (correlations[place, kept] < SYNONYMS).all():
                    kept.append(place)
            ends += [Reason(output, PHRASES[phrases[k]], float(lifts[k, column])) for k in kept]
    return tuple(ends), _least(chances)


def column_importance(
    model: Model, examples: Examples, folds: Sequence[Fold]
) -> tuple[Reason, ...]:
    """Shuffle each column among held-out rows, and return how much the correlation falls.

    That is the correlation of the answers with the judgements inside each fold, and inside each
    group where only that is comparable.
    """
    rng, columns = np.random.default_rng(0), model.features or ()
    wanted = max(SHUFFLED_ROWS // len(columns), LEAST_TESTED_ROWS)
    given = sum(len(test) for _, test in folds)
    shuffles = int(np.clip(wanted // given, 1, MOST_SHUFFLES))
    judged, all_pools = _judged(model, examples.dataset), _pools(examples.dataset)
    tested, falls = [], []
    for predict, test in folds:
        test = np.sort(rng.permutation(test)[: -(-len(test) * wanted // given)])
        X, pools = examples.vectors[test], all_pools[test]
        truth = _standardised(_centred(judged[test], pools))
        answers = partial(_scored, model, predict, np.isnan(judged[test]), pools)
        whole, fall = answers(X), np.zeros((len(columns), *truth.shape))
        for column in np.repeat(range(len(columns)), shuffles):
            shuffled, order = X.copy(), np.lexsort((rng.random(len(X)), pools))
            shuffled[np.argsort(pools, kind="stable"), column] = X[order, column]
            fall[column] += truth * (whole - answers(shuffled))
        tested.append(test)
        falls.append(fall / shuffles)
    by_row, members = np.concatenate(falls, axis=1), _members(examples.groups[np.hstack(tested)])
    reach = stats.t.ppf((1 + CONFIDENCE) / 2, max(members.shape[0] - 1, 1))
    found = []
    for place, output in enumerate(model.columns):
        own = by_row[:, :, place].T
        means, margins = own.mean(axis=0), reach * _standard_errors(own, members)
        found += [
            Reason(output, columns[k], float(means[k]), float(margins[k]))
            for k in np.argsort(-means, kind="stable")
        ]
    return tuple(found)


def _scored(
    model: Model, predict: Callable[[Floats], Floats], unjudged: Flags, pools: Ints, X: Floats
) -> Floats:
    """Return answers whose mean product with standardised judgements is their correlation."""
    answers = _as_columns(model, predict(X).reshape(len(X), -1))
    return _standardised(_centred(np.where(unjudged, np.nan, answers), pools))


def _judged(model: Model, dataset: Judged) -> Floats:
    """Return what people said of each of the model's columns, or NaN."""
    if isinstance(dataset, Votes):
        return _as_columns(model, dataset.shares)
    orders = [dataset.qualities.get(name, Quality()) for name in model.qualities] or [dataset.order]
    return np.column_stack([_values(order, len(dataset)) for order in orders])


def _values(order: Quality, items: int) -> Floats:
    """Return the scores, or else each item's wins less its losses, as a share of its pairs."""
    if order.scores is not None or order.pairs is None:
        return np.full(items, np.nan) if order.scores is None else order.scores
    wins, losses = (np.bincount(side, minlength=items) for side in order.pairs.T)
    return (wins - losses) / np.where(wins + losses, wins + losses, np.nan)


def _as_columns(model: Model, values: Floats) -> Floats:
    return WithMoments(np.array(model.points, float))(values) if model.points else values


def _by_chance(columns: Floats, sample: Sample) -> tuple[Floats, Floats]:
    """Return the correlation of each column with each output, and how often chance gives as much.

    The error is the largest of three: that of shuffled items, that of shuffled groups, and the
    slope's by a jackknife over the groups, which keeps one odd item from passing for a link.
    """
    columns = _standardised(_centred(columns, sample.pools))
    judged, members = _standardised(sample.judged), _members(sample.groups)
    links, squares = columns.T @ judged / len(judged), members @ columns**2
    others = np.maximum(len(judged) - squares, ROUNDING)
    errors = np.empty_like(links)
    for place, own in enumerate(judged.T):
        shifts = (members @ (columns * own[:, None]) - links[:, place] * squares) / others
        errors[:, place] = np.sqrt((shifts**2).sum(axis=0))
    sums = (np.linalg.norm(members @ each, axis=0) for each in (columns, judged))
    if_shuffled = np.outer(*sums) / np.linalg.norm(members.sum(axis=1)) / len(judged)
    strengths = np.abs(links) / np.maximum(errors, if_shuffled).clip(len(judged) ** -0.5)
    # A column that one group has to itself cannot be tested without it.
    strengths[others.min(axis=0) < 1] = 0
    return links, 2 * stats.t.sf(strengths, max(members.shape[0] - 1, 1))


def _least(chances: Floats) -> Floats:
    """Return for each output how often chance gives its best of so many links (Bonferroni)."""
    return (chances * len(chances)).min(axis=0, initial=1)


def _members(groups: Ints) -> sparse.csr_array:
    """Return which rows each independent group has. A single group is cut into stretches."""
    return _membership(groups if np.ptp(groups) else stretches(len(groups), STRETCHES))


def _membership(groups: Ints) -> sparse.csr_array:
    rows = np.arange(len(groups))
    return sparse.csr_array((np.ones(len(rows)), (group_codes(groups, len(rows)), rows)))


def _standard_errors(values: Floats, members: sparse.csr_array) -> Floats:
    """Return that of each column's mean, where only the groups are independent."""
    sums, count = members @ (values - values.mean(axis=0)), members.shape[0]
    return np.sqrt((sums**2).sum(axis=0) * count / max(count - 1, 1)) / len(values)


def _pools(dataset: Judged) -> Ints:
    """Number the sets of items that are comparable."""
    return group_codes(dataset.groups, len(dataset)) * getattr(dataset, "within_groups", False)


def _centred(values: Floats, pools: Ints) -> Floats:
    """Take each pool's mean away, at which an unknown value is taken to lie."""
    members, known = _membership(pools), np.isfinite(values)
    values = np.where(known, values, 0).astype(float)
    means = members @ values / np.maximum(members @ known, 1)
    return (values - members.T @ means) * known


def _standardised(centred: Floats) -> Floats:
    deviations = centred.std(axis=0)
    return centred / np.where(deviations > ROUNDING, deviations, np.inf)


def _slopes(places: Floats, inner: Floats) -> Floats:
    """Regress on the places, from the gap between the two halves of the items along each axis.

    Least squares would give an outlier an axis to itself, and so keep its vector.
    """
    halves = np.sign(places - np.median(places, axis=0))
    halves -= halves.mean(axis=0)
    return np.linalg.lstsq(halves.T @ places, halves.T @ inner, rcond=1e-4)[0].astype(np.float32)


def _levels(X: Floats, low: Floats, high: Floats) -> Floats:
    """Slice each column by itself, so that no row can be put together again."""
    levels = np.zeros((LEVELS, X.shape[1]))
    for place, column in enumerate(X.T):
        known = np.sort(column[np.isfinite(column)].clip(low[place], high[place])).astype(float)
        count = LEVELS if len(known) >= LEVELS * LEAST_IN_A_LEVEL else 1
        if len(known):
            levels[:, place] = np.repeat(known, count).reshape(count, -1).mean(axis=1)
    return levels
