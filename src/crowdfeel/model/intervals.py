"""How far to trust a prediction, learned from the errors on held-out items."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.special import gammainc, ndtri

from crowdfeel.arrays import Floats
from crowdfeel.data.dataset import Judged, Rankings, Votes
from crowdfeel.ranking.ridge import RidgeRanker
from crowdfeel.training.estimator import Estimator, parameters

ENDS = ("_low", "_high")
"""What follows an output's name in the columns of its interval."""

BY_CHANCE = 0.001
"""How rarely noise alone may crowd scores together as tightly as the end of a scale does."""


@parameters
class Intervals(Estimator):
    """Conformal intervals for what a panel like those in training would say of a new item.

    A score's interval has a fixed width. A share's is wider where a panel's share varies more,
    in proportion to sqrt(p (1 - p)).

    The held-out errors do not vouch for an unfamiliar item. Its answer may also be off by as much
    as one that ignores the item, so the two widths add up, as those of independent errors do.

    Parameters:
        coverage: The share of true values that should fall inside.
    """

    coverage: float = 0.9

    def fit(
        self, X: Floats, held_out: Judged, predictions: Floats, means: Floats, whole: Judged
    ) -> Self:
        """Learn from items that the model behind ``predictions`` did not see.

        Args:
            means: What the mean of that model's training items predicts for them.
            whole: All the judged items, which show the ends of the scale.
        """
        truth = held_out.shares if isinstance(held_out, Votes) else held_out.scores
        assert truth is not None
        self.width_, self.blind_width_ = (self._width(truth, p) for p in (predictions, means))
        self.discord_, self.spread_ = None, None
        self.ends_, self.are_closed_ = [0.0, 1.0], [True, True]
        if isinstance(held_out, Votes):
            self.discord_ = _discord_ratio(held_out, predictions)
        else:
            assert isinstance(whole, Rankings) and whole.scores is not None
            self.spread_ = _fit_spread(X, held_out)
            given = np.sort(whole.raters.values if whole.raters else whole.scores)
            noise = self.width_ / ndtri((1 + self.coverage) / 2)
            self.ends_ = [float(given[0]), float(given[-1])]
            self.are_closed_ = [_crowd_at_top(-given, noise), _crowd_at_top(given, noise)]
        return self

    def bounds(self, predictions: Floats, doubt: Floats) -> tuple[Floats, Floats]:
        """Return the low and high ends, given each item's `Familiarity.doubt`."""
        reach = (np.hypot(self.width_, doubt * self.blind_width_) * _scale(predictions).T).T
        least, most = -self._limit(0, -predictions, doubt), self._limit(1, predictions, doubt)
        centres = predictions.clip(least, most)
        return np.maximum(centres - reach, least), np.minimum(centres + reach, most)

    def disagreement(self, X: Floats, predictions: Floats) -> Floats | None:
        """Return the chance that two voters differ, or the standard deviation of the ratings.

        The latter is None for a model that was not trained on single ratings.
        """
        if self.discord_ is not None:
            return np.minimum(self.discord_ * _discord(predictions), 1)
        if self.spread_ is None:
            return None
        return np.maximum(self.spread_.predict(X), 0) if len(X) else np.empty(0)

    def _limit(self, side: int, predictions: Floats, doubt: Floats) -> Floats | float:
        """Return the top of the scale. The bottom, ``side`` 0, is the top of the negated scale.

        Of n scores and a new one, the new one is the highest once in n + 1, whatever their scale.
        So even an end that is not closed holds, but for items that themselves lie beyond it.
        """
        end = self.ends_[1] if side else -self.ends_[0]
        if self.are_closed_[side]:
            return end
        # Scales end at round numbers, which their highest scores may not have reached.
        unit = 10 ** (np.ceil(np.log10(np.ptp(self.ends_))) - 1)
        further = end + np.maximum(doubt - 1, 0) * self.blind_width_
        return np.where(predictions > end, np.inf, unit * np.ceil(further / unit))

    def _width(self, truth: Floats, predictions: Floats) -> float:
        errors = np.abs(truth - predictions) / _scale(predictions)
        level = min(self.coverage * (1 + 1 / errors.size), 1)
        return float(np.quantile(errors, level, method="inverted_cdf"))


def _crowd_at_top(scores: Floats, noise: float) -> bool:
    """Tell whether the highest scores lie closer together than the model's errors would allow.

    Where nothing stops the scores, they thin out no faster than that noise alone would. Each gap
    between the highest, over that expected of noise, is then about exponential with a mean of 1
    or more (Renyi), and a sum of them has a gamma distribution.
    """
    step = np.diff(np.unique(scores)).min(initial=np.ptp(scores))
    # Ties that come of rounding are no crowd.
    unrounded = scores - step * np.random.default_rng(0).random(len(scores))
    top = np.sort(unrounded)[::-1][: 1 + round(len(scores) ** 0.5)]
    of_noise = -noise * ndtri((np.arange(len(top)) + 0.5) / len(scores))
    gaps = np.diff(top) / np.diff(of_noise) if noise else np.inf
    return bool(gammainc(np.arange(1, len(top)), np.cumsum(gaps)).min() < BY_CHANCE)


def _scale(predictions: Floats) -> Floats:
    if predictions.ndim == 1:
        return np.ones_like(predictions)
    return np.sqrt(np.maximum(predictions * (1 - predictions), 1e-4))


def _discord(shares: Floats) -> Floats:
    """The chance that two draws differ. Predicted shares overstate it, as they hedge."""
    return 1 - (shares**2).sum(axis=1)


def _discord_ratio(votes: Votes, predictions: Floats) -> float:
    """Compare how often two different voters disagreed with what the predictions imply."""
    observed, implied = _discord(votes.shares), _discord(predictions)
    if (voters := votes.voters) is not None:
        implied = implied * (1 - 1 / voters)  # Two draws from a panel may be the same voter.
    return float(observed.sum() / implied.sum()) if implied.any() else 1.0


def _fit_spread(X: Floats, rankings: Rankings) -> RidgeRanker | None:
    if rankings.raters is None:
        return None
    spreads = pd.Series(rankings.raters.values).groupby(rankings.raters.rows).std().dropna()
    if spreads.nunique() < 2:
        return None
    return RidgeRanker().fit(X[spreads.index], spreads)
