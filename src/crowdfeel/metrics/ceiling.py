"""How well any model could do, given that the judgements themselves are a noisy sample."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import betainc, betaln, chdtri, digamma, gammaln

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Judged, Rankings, Votes
from crowdfeel.metrics.scoring import measure

SIMULATED_ITEMS = 20_000
MOST_PANELS = 30

WIDEST_INTERVAL = 0.1
"""A ceiling of pair accuracy whose 95% interval is wider than this is not given."""


def ceiling(dataset: Judged) -> dict[str, float] | None:
    """Estimate the metrics of a model that knows what the whole population thinks.

    Returns None where the data cannot tell: for shares without counts, for single votes, for
    scores without their single ratings, and for pairs of which too few were judged again.
    """
    if isinstance(dataset, Rankings) and dataset.qualities:
        each = [ceiling(own) for own in map(dataset.only, dataset.qualities) if len(own)]
        return pd.DataFrame(each).mean().to_dict() if all(each) else None
    rng = np.random.default_rng(0)
    panels = int(np.clip(SIMULATED_ITEMS // len(dataset), 1, MOST_PANELS))
    if isinstance(dataset, Votes):
        runs = _panels_of_voters(dataset, panels, rng)
    elif dataset.pairs is None:
        of_panels = _panels_of_tickers if dataset.layout.ticks else _panels_of_raters
        runs = of_panels(dataset, panels, rng)
    else:
        runs = _repeated_pairs(dataset)
    return pd.DataFrame(runs).mean().to_dict() if runs else None


def fit_dirichlet(counts: Floats) -> Floats:
    """Return the Dirichlet under which these counts, as multinomial draws, are likeliest."""
    totals = counts.sum(axis=1)

    def loss(logs: Floats) -> tuple[float, Floats]:
        alpha = np.exp(logs)
        whole = alpha.sum()
        likelihood = (gammaln(counts + alpha) - gammaln(alpha)).sum(axis=1)
        likelihood += gammaln(whole) - gammaln(totals + whole)
        slope = (digamma(counts + alpha) - digamma(alpha)).mean(axis=0)
        slope += (digamma(whole) - digamma(totals + whole)).mean()
        return -likelihood.mean(), -slope * alpha

    start = np.zeros(counts.shape[1])
    return np.exp(minimize(loss, start, jac=True, bounds=[(-7, 9)] * len(start)).x)


def _panels_of_voters(
    votes: Votes, panels: int, rng: np.random.Generator
) -> list[dict[str, float]]:
    """Draw each item's true shares from their posterior, and a new panel's votes from those."""
    voters = votes.voters
    if voters is None or voters.max() < 2:
        return []
    posterior = votes.counts + fit_dirichlet(votes.counts)
    runs = []
    for _ in range(panels):
        truth = rng.gamma(posterior)
        truth /= truth.sum(axis=1, keepdims=True)
        panel = replace(votes, counts=rng.multinomial(voters, truth).astype(float))
        figures = measure(panel, truth)
        # These reward exact zeros, so a worse model can do better on them than the truth.
        runs.append({name: figures[name] for name in figures if name not in ("clark", "canberra")})
    return runs


def _panels_of_raters(
    rankings: Rankings, panels: int, rng: np.random.Generator
) -> list[dict[str, float]]:
    """Draw each item's true score from its posterior, and a new panel's mean rating from that."""
    scores, ratings = rankings.scores, rankings.raters
    if scores is None or ratings is None:
        return []
    by_item = pd.Series(ratings.values).groupby(ratings.rows)
    spread = by_item.var().mean()
    if not spread > 0:
        return []
    noise = spread / by_item.size().reindex(range(len(scores)), fill_value=1).to_numpy()
    centre = scores.mean()
    if rankings.within_groups:
        centre = pd.Series(scores).groupby(rankings.groups).transform("mean").to_numpy()
    signal = max(np.mean((scores - centre) ** 2) - noise.mean(), 0)
    trust = signal / (signal + noise)
    runs = []
    for _ in range(panels):
        truth = rng.normal(centre + trust * (scores - centre), np.sqrt(trust * noise))
        runs.append(measure(replace(rankings, scores=rng.normal(truth, np.sqrt(noise))), truth))
    return runs


def _panels_of_tickers(
    rankings: Rankings, panels: int, rng: np.random.Generator
) -> list[dict[str, float]]:
    """Do as for votes with the two labels ticked and not, since such shares often tie."""
    if (ticks := rankings.raters) is None or (people := np.bincount(ticks.rows)).max() < 2:
        return []
    ticked = np.bincount(ticks.rows, ticks.values)
    counts = np.column_stack([ticked, people - ticked])
    yes, no = (counts + fit_dirichlet(counts)).T
    truths = rng.beta(yes, no, (panels, len(people)))
    return [measure(replace(rankings, scores=rng.binomial(people, p) / people), p) for p in truths]


def _repeated_pairs(rankings: Rankings) -> list[dict[str, float]]:
    """Expect the accuracy of one who knows each pair's true chance, and backs its likelier side.

    The chances come from a symmetric beta distribution. Only repeats show how wide that is, so
    there is no answer unless all the widths that they allow give about the same one.
    """
    assert rankings.pairs is not None
    first, second = np.sort(rankings.pairs, axis=1).T
    by_pair = pd.Series(rankings.pairs[:, 0] == first).groupby([first, second])
    if len(rankings.pairs) == 0 or by_pair.size().max() < 2:
        return []
    tallies = np.column_stack([by_pair.sum(), by_pair.size() - by_pair.sum()])
    distinct, pairs = np.unique(tallies, axis=0, return_counts=True)
    wins, losses = distinct.T
    # The square of a lean is the correlation of two judgements of one pair.
    leans = np.linspace(0.001, 0.999, 500)[:, None]
    alpha = (1 / leans**2 - 1) / 2
    likelihood = (betaln(alpha + wins, alpha + losses) - betaln(alpha, alpha)) @ pairs
    is_below_half = betainc(alpha + wins, alpha + losses, 0.5)
    accuracy = (wins + is_below_half * (losses - wins)) @ pairs / len(rankings.pairs)
    allowed = accuracy[2 * (likelihood.max() - likelihood) < chdtri(1, 0.05)]
    if np.ptp(allowed) > WIDEST_INTERVAL:
        return []
    return [{"pair_accuracy": accuracy[likelihood.argmax()]}]
